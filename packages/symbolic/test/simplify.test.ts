import { dtypes, vectorOf } from "@weft/dtype";
import { simplify } from "@weft/symbolic";
import { buffer, evaluate, fold, load, loop, print, range, store, UOp, verify } from "@weft/uop";
import { describe, expect, test } from "vitest";

const { bool, float32, float64, index, int32, uint8 } = dtypes;
const [n, m] = [UOp.variable("n", 1, 1000), UOp.variable("m", 1, 1000)];
const [a, b, u] = [range("a", 100), range("b", 8), range("u", 4)];
const [i, j] = [range("i", m), range("j", n)];
const x = UOp.variable("x", -1000, 1000);
const f = UOp.variable("f", -Infinity, Infinity, float32);
const w = UOp.variable("w", -(2 ** 31), 2 ** 31 - 1, int32);
const [p, q] = [UOp.variable("p", 0, 1, bool), UOp.variable("q", 0, 1, bool)];
const [yes, no] = [UOp.const(bool, true), UOp.const(bool, false)];
const constant = (value, dtype = index) => UOp.const(dtype, value);
const vector = (...lanes) => UOp.of("VECTOR", vectorOf(lanes[0].dtype, lanes.length), lanes);
const memory = buffer("memory", float32);
const [wide, tile] = [n.add(2), range("tile", n.floorDiv(4))];
const v = UOp.variable("v", -(2 ** 31), 2 ** 31 - 1, int32);
const [row, column] = [UOp.variable("row", 0, 99, int32), UOp.variable("column", 0, 7, int32)];
const bits = UOp.variable("bits", 0, 2 ** 32 - 1, dtypes.uint32);
const lanes = (...values) => vector(...values.map((value) => constant(value)));
const nine = UOp.variable("nine", 9, 10);
const [k, bit, flag] = [UOp.variable("k", 0, 15), range("bit", 2), range("flag", 2)];
const quotients = (node, by, offsets) =>
  offsets.map((offset) => node.add(offset).floorDiv(by)).reduce((l, r) => l.add(r));
const sum = (ranges, term) => fold(ranges, ["sum"], [term])[0];

// biome-ignore format: a row for each case
const goals = {
  "the normal form": [
    ["like terms join", a.add(b).add(a.mul(2)).sub(b), a.mul(3)],
    ["factors distribute, and the constant goes last", b.add(1).add(a.add(2).mul(8)), a.mul(8).add(b).add(17)],
    ["products become monomials", a.mul(4).add(u).mul(n), a.mul(n).mul(4).add(n.mul(u))],
    ["a range of one turn adds nothing", range("once", 1).mul(8).add(b), b],
  ],
  division: [
    ["a row-major index splits back into its row", a.mul(8).add(b).floorDiv(8), a],
    ["and into its column", a.mul(8).add(b).floorMod(8), b],
    ["a flipped column", a.mul(8).add(7).sub(b).floorDiv(8), a],
    ["a numerator within one turn", u.add(9).floorMod(8), u.add(1)],
    ["multiples leave a sum", a.mul(8).add(x).floorDiv(4), a.mul(2).add(x.floorDiv(4))],
    ["a numerator is not made negative", u.add(7).sub(b).floorDiv(4), u.sub(b).add(7).floorDiv(4)],
    ["a flipped numerator turns round", constant(7).sub(b).floorDiv(4), b.floorDiv(4).mul(-1).add(1)],
    ["and so does its remainder", constant(99).sub(a).floorMod(4), a.floorMod(4).mul(-1).add(3)],
    ["a negative divisor", x.floorDiv(-2).floorDiv(3), x.mul(-1).floorDiv(6)],
    ["its quotient and remainder", x.floorDiv(-7).mul(-7).add(x.floorMod(-7)), x],
    ["a number that divides both sides", constant(18).floorDiv(n.mul(6)), constant(3).floorDiv(n)],
    ["a remainder whose quotient is known", u.add(30).floorMod(nine), u.sub(nine.mul(3)).add(30)],
    ["a common factor", a.mul(8).add(b).floorDiv(16), a.floorDiv(2)],
    ["a common factor of a remainder", a.mul(8).add(b).floorMod(16), a.floorMod(2).mul(8).add(b)],
    ["nested quotients", x.floorDiv(2).add(1).floorDiv(3), x.add(2).floorDiv(6)],
    ["nested remainders", x.floorMod(12).add(1).floorMod(4), x.add(1).floorMod(4)],
    ["a digit", x.floorMod(12).floorDiv(4), x.floorDiv(4).floorMod(3)],
    ["a quotient and its remainder", x.floorDiv(5).mul(5).add(x.floorMod(5)), x],
    ["scaled and among other terms", x.floorMod(5).mul(3).add(a).add(x.floorDiv(5).mul(15)), x.mul(3).add(a)],
    ["two digits", x.floorDiv(4).floorMod(3).mul(4).add(x.floorMod(4)), x.floorMod(12)],
    ["a row of variable length", i.mul(n).add(j).floorDiv(n), i],
    ["its column", i.mul(n).add(j).floorMod(n), j],
    ["its flipped column", i.mul(n).add(n.sub(1).sub(j)).floorDiv(n), i],
    ["a padded row of variable length", i.mul(wide).add(j.add(1)).floorMod(wide), j.add(1)],
    ["a variable common factor", a.mul(n).add(j).floorDiv(n.mul(m)), a.floorDiv(m)],
    ["a variable quotient and its remainder", x.floorDiv(wide).mul(wide).add(x.floorMod(wide)), x],
  ],
  "comparisons of quotients": [
    ["below a constant", k.floorDiv(4).lt(3), k.lt(12)],
    ["above one", constant(2).le(a.add(5).floorDiv(7)), constant(8).lt(a)],
    ["below a negative one", x.floorDiv(6).lt(-2), x.lt(-12)],
    ["with a factor", a.floorDiv(5).mul(3).lt(10), a.lt(20)],
    ["with a negative divisor", a.floorDiv(-5).lt(-3), constant(15).lt(a)],
    ["with a variable divisor", x.floorDiv(n).lt(3), x.lt(n.mul(3))],
    ["with a variable limit", a.floorDiv(8).lt(n), a.lt(n.mul(8))],
    ["but not one that moves with a loop", a.floorDiv(8).lt(b), a.floorDiv(8).lt(b)],
    ["nor one that needs 64 bits", a.floorDiv(8).lt(UOp.variable("n", 0, 2 ** 30)), a.floorDiv(8).lt(UOp.variable("n", 0, 2 ** 30))],
    ["at its least", a.floorDiv(10).eq(0), a.lt(10)],
    ["not at its greatest", a.floorDiv(10).ne(9), a.lt(90)],
    ["truncated, where 0 has twice the room", x.idiv(5).lt(0), x.lt(-4)],
    ["on a machine integer", w.floorDiv(8).le(2), w.lt(24)],
    ["truncated, on the right", constant(-2, int32).le(w.idiv(8)), constant(-24, int32).lt(w)],
  ],
  congruences: [
    ["a factor above the divisor", a.mul(10).floorMod(9), a.floorMod(9)],
    ["among other terms", x.mul(23).add(k.mul(15)).floorMod(7), x.mul(2).add(k).floorMod(7)],
    ["but a row and its column stay whole", a.mul(8).add(b).floorMod(7), a.mul(8).add(b).floorMod(7)],
    ["a quotient that is linear", u.mul(3).add(3).floorDiv(4), u],
    ["its remainder", u.mul(3).add(3).floorMod(4), u.mul(-1).add(3)],
    ["in two names", u.mul(25).add(b.mul(11)).add(7).floorDiv(12), u.mul(2).add(b)],
    ["a name with two values", bit.add(6).floorMod(7), bit.mul(-6).add(6)],
    ["two of them, one at half the divisor", bit.mul(3).add(flag.mul(5)).add(4).floorMod(6), bit.mul(-3).sub(flag).add(4)],
    ["a common factor that only residues show", u.mul(11).add(a.mul(5)).floorDiv(10), u.add(a.floorDiv(2))],
    ["a quotient still finds its remainder", a.mul(17).floorDiv(7).mul(7).add(a.mul(17).floorMod(7)), a.mul(17)],
    ["on a machine integer", row.mul(10).mod(9), row.mod(9)],
    ["unless it wraps", w.mul(10).floorMod(9), w.mul(10).floorMod(9)],
  ],
  "sums of quotients": [
    ["two halves", quotients(a, 2, [0, 1]), a],
    ["five fifths, of either sign and in any order", quotients(x, 5, [3, -4, 0, 2, 9]), x],
    ["scaled and among other terms", b.sub(quotients(x, 3, [1, 2, 3]).mul(5)), b.sub(x.mul(5)).add(-5)],
    ["every other one", quotients(x, 6, [0, 2, 4]), x.floorDiv(2)],
    ["all but one", quotients(x, 4, [0, 1, 2]), x.sub(x.add(3).floorDiv(4))],
    ["of which bounds settle some", quotients(u, 8, [0, 1, 2, 3, 4, 5, 6, 7]), u],
    ["with a common factor", quotients(a.mul(2), 4, [0, 1, 2, 3]), a.mul(2)],
    ["too few stay", quotients(x, 5, [0, 1]), x.floorDiv(5).add(x.add(1).floorDiv(5))],
  ],
  "MIN and MAX": [
    ["a shared term", x.add(a).maximum(x.add(b)), x.add(a.maximum(b))],
    ["which then cancels", a.mul(8).add(b).minimum(a.mul(8).add(5)).sub(a.mul(8)), b.minimum(5)],
    ["a shared constant", a.add(2).minimum(b.add(2)), a.minimum(b).add(2)],
    ["a shared factor", a.mul(6).maximum(b.mul(3)), b.maximum(a.mul(2)).mul(3)],
    ["a shared sign", a.neg().maximum(b.neg()), a.minimum(b).mul(-1)],
    ["a machine integer that does not wrap", row.add(column).minimum(row.add(3)), row.add(column.minimum(3))],
    ["but not one that may", w.add(column).minimum(w.add(3)), w.add(column).minimum(w.add(3))],
    ["either order", a.maximum(b).sub(b.maximum(a)), constant(0)],
    ["one of three that cannot win", a.add(1).maximum(n).maximum(a.add(4)), n.maximum(a.add(4))],
    ["one within the other", a.minimum(b).maximum(a), a],
    ["both together", a.maximum(b).add(a.minimum(b)), a.add(b)],
  ],
  "known divisibility": [
    ["of a clamped multiple", a.mul(4).minimum(92).floorMod(4), constant(0)],
    ["of a select", p.where(a.mul(6), 9).add(b).floorMod(3), b.floorMod(3)],
    ["a tile that is shifted inward", a.mul(4).minimum(92).add(u).floorDiv(4), a.minimum(23)],
    ["an equation that it rules out", a.mul(4).minimum(92).eq(6), no],
    ["a number less its remainder", x.sub(x.floorMod(8)).floorDiv(4), x.floorDiv(8).mul(2)],
    ["a quotient that is exact", row.mul(6).cast(index).floorDiv(3).mul(3), row.mul(6).cast(index)],
    ["a power of two survives wrapping", w.mul(12).mod(4), constant(0, int32)],
    ["but no other factor", w.mul(12).mod(3), w.mul(12).mod(3)],
    ["low bits that are 0", w.mul(8).add(v.shl(4)).and(7), constant(0, int32)],
    ["and need no mask", w.mul(8).and(-4), w.mul(8)],
    ["a mask before a shift", w.and(-8).shr(3), w.shr(3)],
    ["or a quotient", w.and(-8).floorDiv(24), w.floorDiv(24)],
  ],
  "truncating division": [
    ["of a number that is never positive", a.neg().idiv(4), a.floorDiv(4).mul(-1)],
    ["by a negative one", x.mod(-4), x.mod(4)],
    ["a variable factor", x.mul(n).add(n).idiv(n), x.add(1)],
    ["of a natural number is floored", a.mul(8).add(b).idiv(16), a.floorDiv(2)],
    ["a common factor, of either sign", x.mul(4).add(2).idiv(6), x.mul(2).add(1).idiv(3)],
    ["a common factor of a remainder", x.mul(4).mod(6), x.mul(2).mod(3).mul(2)],
    ["an exact multiple", x.mul(8).idiv(4), x.mul(2)],
    ["leaves nothing over", x.mul(8).mod(4), constant(0)],
    ["nested quotients", x.idiv(2).idiv(3), x.idiv(6)],
    ["nested remainders", x.mod(12).mod(4), x.mod(4)],
    ["a small numerator", x.mod(1001), x],
    ["a quotient and its remainder", x.mod(5).mul(3).add(a).add(x.idiv(5).mul(15)), x.mul(3).add(a)],
    ["three digits", x.idiv(4).idiv(3).mul(12).add(x.idiv(4).mod(3).mul(4)).add(x.mod(4)), x],
    ["a variable divisor", x.idiv(n).mul(n).add(x.mod(n)), x],
  ],
  "machine integers": [
    ["like terms join, wrap as they may", w.mul(3).add(v).add(w).sub(v), w.mul(4)],
    ["a product is not multiplied out", w.add(v).mul(3), w.add(v).mul(3)],
    ["a row, where nothing wraps", row.mul(8).add(column).idiv(8), row],
    ["its column", row.mul(8).add(column).mod(8), column],
    ["multiples leave a sum", row.mul(8).add(column).floorDiv(4), row.mul(2).add(column.floorDiv(4))],
    ["a common factor", row.mul(8).add(column).idiv(16), row.idiv(2)],
    ["nested quotients", w.floorDiv(4).floorDiv(3), w.floorDiv(12)],
    ["a quotient and its remainder", w.idiv(7).mul(7).add(v).add(w.mod(7)), v.add(w)],
    ["an equation moves its constant", w.add(3).eq(5), w.eq(2)],
    ["a comparison does if nothing wraps", row.add(3).lt(5), row.lt(2)],
    ["and otherwise does not", w.add(3).lt(5), w.add(3).lt(5)],
  ],
  "shifts and masks": [
    ["shifts add up", w.shl(3).shl(34), w.shl(5)],
    ["past the width, to 0", bits.shr(20).shr(20), constant(0, dtypes.uint32)],
    ["or to the sign", w.shr(20).shr(20), w.shr(31)],
    ["down and up is a mask", w.shr(4).shl(4), w.and(-16)],
    ["and so is up and down", bits.shl(24).shr(24), bits.and(255)],
    ["unless no bit is lost", row.shl(8).shr(8), row],
    ["a mask that keeps every bit", column.and(0x17), column],
    ["a mask below a shift", w.shl(4).and(15), constant(0, int32)],
    ["masks join", w.and(0xff).and(0x1f0), w.and(0xf0)],
    ["xor undoes itself", w.xor(v).xor(w), v],
  ],
  conditions: [
    ["a weaker limit goes", a.lt(9).and(p).and(a.lt(5)), p.and(a.lt(5))],
    ["in a disjunction, a stronger one", a.lt(9).or(a.lt(5)), a.lt(9)],
    ["a clause that two others imply", x.lt(a).and(a.lt(n)).and(x.lt(n)), x.lt(a).and(a.lt(n))],
    ["limits that exclude each other", a.lt(5).and(constant(7).lt(a)), no],
    ["limits that leave nothing out", a.lt(5).or(constant(3).lt(a)), yes],
    ["an equation implies a limit", row.eq(3).and(row.lt(9)), row.eq(3)],
    ["a sum of naturals is below 1", a.mul(3).add(b.mul(5)).le(0), a.add(b).lt(1)],
    ["or above 0", constant(0).lt(a.mul(3).add(b.mul(5))), constant(0).lt(a.add(b))],
    ["or is 0", a.mul(3).add(b.mul(5)).eq(0), a.add(b).eq(0)],
    ["a position in tiles keeps its factors", constant(0).lt(a.mul(4).add(u)), constant(0).lt(a.mul(4).add(u))],
    ["a mask that a load needs stays", load(memory, a, a.lt(9).and(a.lt(5))), load(memory, a, a.lt(5))],
  ],
  "sums with no loop": [
    ["of a value that ignores the range", sum([b], w), constant(8, int32).mul(w)],
    ["of a float, which is never -0", sum([b], f), constant(8, float32).mul(f).add(0)],
    ["but not of a double, which rounds on the way", sum([b], f.cast(float64)), sum([b], f.cast(float64))],
    ["one range of two", sum([b, u], b.mul(b)), sum([b], b.mul(b)).mul(4)],
    ["of a comparison", sum([a], a.lt(n).cast(index)), constant(100).minimum(n)],
    ["of two limits", sum([a], constant(9).lt(a).and(a.mul(3).lt(100)).cast(int32)), constant(24, int32)],
    ["of a select", sum([a], a.lt(30).where(x, 2)), x.mul(30).add(140)],
    ["of a one-hot select", sum([a], a.eq(b).where(load(memory, a), 0)), load(memory, b).add(0)],
    ["written the other way round", sum([a], a.ne(b).where(0, load(memory, a))), load(memory, b).add(0)],
    ["or as a product of integers", sum([a], a.eq(b).cast(dtypes.int32).mul(a.cast(dtypes.int32))), b.cast(dtypes.int32)],
    ["whose position may be outside", sum([b], b.eq(a).where(load(memory, b), 0)), a.lt(8).where(load(memory, a.minimum(7)).add(0), 0)],
  ],
  comparisons: [
    ["bounds decide", a.mul(8).add(b).lt(800), yes],
    ["a range is below its extent", j.lt(n), yes],
    ["an index is below its buffer's size", i.mul(n).add(j).lt(m.mul(n)), yes],
    ["a whole tile fits", tile.mul(4).add(u).lt(n), yes],
    ["a tile that is shifted inward fits", a.mul(4).minimum(n.sub(4)).add(u).lt(n), yes],
    ["constants move right", a.add(3).lt(n), a.lt(n.add(-3))],
    ["common factors go", a.mul(4).add(u).le(15), a.lt(4)],
    ["a lower limit", constant(0).le(a.sub(2)), constant(1).lt(a)],
    ["an equation", constant(8).eq(a.mul(2).add(2)), a.eq(3)],
    ["an equation with no whole solution", a.mul(2).eq(7), no],
    ["the opposite of a comparison", a.lt(5).not(), constant(4).lt(a)],
    ["a clamp that does nothing", j.maximum(0).minimum(n.sub(1)), j],
  ],
  "logic and casts": [
    ["a clause that always holds", p.and(b.lt(8)), p],
    ["a clause that never holds", p.and(b.lt(0)), no],
    ["a repeated clause", p.and(q).and(q), p.and(q)],
    ["a select within itself", p.not().where(f, p.where(f.neg(), 2)), p.where(f.neg(), f)],
    ["selects on two conditions", p.where(q.where(f, 2), 2), p.and(q).where(f, 2)],
    ["a select that is a minimum", w.lt(v).where(w, v), w.minimum(v)],
    ["a bool through a number", p.where(constant(3, int32), 0).ne(0), p],
    ["signs that cancel", f.neg().mul(f.mul(-1)).neg().abs(), f.mul(f).abs()],
    ["an index through a type that holds it", a.cast(uint8).cast(index), a],
    ["a float through a wider type", f.cast(float64).cast(float32), f],
    ["exact float identities", f.mul(1).add(-0).sub(0).neg().neg(), f],
    ["constants wrap", constant(123456789, int32).mul(987654321), constant(-67153019, int32)],
    ["constants round at each step", constant(1, float32).add(1e8).sub(1e8), constant(0, float32)],
  ],
  "vectors and memory": [
    ["constant lanes fold", lanes(6, 7, 8, 9).floorMod(8), lanes(6, 7, 0, 1)],
    ["and select", lanes(1, 2).lt(2).where(lanes(3, 4), 5), lanes(3, 5)],
    ["a lane", UOp.of("LANE", index, [vector(a, b)], 1), b],
    ["a mask that always holds", load(memory, b, b.lt(8)), load(memory, b)],
    ["in every lane", load(memory, b, vector(b, b.add(1)).lt(9), 2), load(memory, b, undefined, 2)],
    ["a mask that never holds", load(memory, b, b.lt(0), 4), constant(0, vectorOf(float32, 4))],
    ["a select that repeats a mask", p.where(load(memory, b, p), 0), load(memory, b, p)],
    ["a gate that always holds", store(memory, j, f, j.lt(n)), store(memory, j, f)],
  ],
};

describe.each(Object.entries(goals))("%s", (_, cases) => {
  test.each(cases)("%s", (_, input, goal) => expect(print(simplify(input))).toBe(print(goal)));
});

const byte = UOp.variable("w", 0, 255, uint8);
const divisor = UOp.variable("w", 0, 9, int32);

// biome-ignore format: a row for each case
test.each([
  ["NaN * 0", f.mul(0), { f: NaN }, NaN],
  ["-1 * 0", f.mul(0), { f: -1 }, -0],
  ["0 / 0", f.div(f), { f: 0 }, NaN],
  ["Infinity - Infinity", f.sub(f), { f: Infinity }, NaN],
  ["3y / y at 0", f.mul(3).div(f), { f: 0 }, NaN],
  ["-0 + 0", f.add(0), { f: -0 }, 0],
  ["float constants stay apart", f.add(1e8).sub(1e8), { f: 1 }, 0],
  ["float factors stay apart", f.mul(1e30).mul(1e30), { f: 0 }, 0],
  ["41 / 41", f.div(41).floor(), { f: 41 }, 1],
  ["a bounded function of NaN", f.tanh().lt(2), { f: NaN }, 0],
  ["not less, at NaN", f.lt(1).not(), { f: NaN }, 1],
  ["NaN equals nothing", f.eq(f), { f: NaN }, 0],
  ["a maximum with NaN", f.tanh().maximum(2), { f: NaN }, NaN],
  ["INT_MAX + 1 < 0", w.maximum(0).add(1).lt(0), { w: 2 ** 31 - 1 }, 1],
  ["200 + 100 < 50 in a byte", byte.add(100).lt(50), { w: 200 }, 1],
  ["a multiple that wraps", w.mul(3).floorMod(3), { w: 2 ** 30 }, 2],
  ["a narrowing cast", UOp.variable("x", 200, 300).cast(uint8).maximum(100), { x: 260 }, 100],
  ["a cast there and back", x.cast(uint8).cast(index), { x: 260 }, 4],
  ["7 % -3", x.mod(-3), { x: 7 }, 1],
  ["(4x + 1) / 4", x.mul(4).add(1).idiv(4), { x: -1 }, 0],
  ["(x / 2 + 2) / 2", x.idiv(2).add(2).idiv(2), { x: -1 }, 1],
  ["divisors whose product wraps", w.idiv(65536).idiv(65536), { w: 2 ** 31 - 1 }, 0],
  ["lanes that wrap", vector(u.add(6), u.add(7), u.add(8), u.add(9)).floorMod(8), { u: 0 }, [6, 7, 0, 1]],
  ["a guard under a select", constant(0, int32).lt(divisor).where(constant(8, int32).idiv(divisor.maximum(1)), 0), { w: 0 }, 0],
  ["a divisor that may be 0", x.floorDiv(b).mul(b).add(x.floorMod(b)), { x: 5, b: 0 }, 0],
])("pitfall: %s", (_, node, values, value) => expect(evaluate(simplify(node), values)).toEqual(value));

test("a float sum of no turns is 0, whatever its term", () => {
  const turns = range("turns", UOp.variable("n", 0, 9));
  expect(simplify(sum([turns], f)).op).not.toBe("RESULT");
  expect(evaluate(simplify(sum([turns], f)), { n: 0, f: NaN })).toBe(0);
  expect(evaluate(simplify(sum([turns], load(memory, x))), { n: 0, x: -1, memory: [] })).toBe(0);
});

test("a kernel keeps its ranges, even one of a single turn", () => {
  const once = range("once", 1);
  const [total] = fold([once, j], ["sum"], [load(memory, i.add(once).mul(n).add(j), j.lt(n))]);
  const [goal] = fold([once, j], ["sum"], [load(memory, i.mul(n).add(j))]);
  const kernel = (value) => loop([i], [store(buffer("out", float32), i, value)]);
  expect(simplify(kernel(total)).equals(kernel(goal))).toBe(true);
});

test("a tensor keeps its shape", () => {
  const [iota, flags] = [index, int32].map((dtype) => UOp.of("IOTA", dtype, [], { size: 5 }));
  for (const node of [iota.sub(iota), iota.lt(9), flags.mul(0), yes.where(w, flags), flags.lt(3).where(w, w)]) {
    verify(simplify(node));
    expect(simplify(node).shape).toEqual([5]);
  }
});

test("long chains and deep diamonds finish", () => {
  let [chain, digits, squares] = [x, x, n];
  for (let step = 0; step < 100_000; step++) chain = chain.add(1);
  for (let step = 0; step < 5000; step++) digits = digits.mul(3).add(b).floorMod(7);
  for (let step = 0; step < 60; step++) squares = squares.mul(squares.add(m));
  expect(simplify(chain).equals(x.add(100_000))).toBe(true);
  expect(evaluate(simplify(digits), { x: 5, b: 2 })).toBe(evaluate(digits, { x: 5, b: 2 }));
  expect(simplify(squares).toposort().length).toBeLessThan(5000);
});
