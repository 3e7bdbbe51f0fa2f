// Rules that are subtly wrong, each beside a twin that is right. They are written for scalars.
import { dtypes, limits } from "@weft/dtype";
import { load, type Rule, rule, UOp, UPat } from "@weft/uop";

const { bool, float32, index, int32, int64, uint8 } = dtypes;
const [f, g] = [UPat.var("x", float32), UPat.var("y", float32)];
const [i, j] = [UPat.var("x", int32), UPat.var("y", int32)];
const [n, m] = [UPat.var("x", index), UPat.var("y", index)];
const [x, y] = [UPat.var("x"), UPat.var("y")];
const [a, b] = [UPat.cvar("a"), UPat.cvar("b")];
const [yes, no] = [UOp.const(bool, true), UOp.const(bool, false)];

const same = ({ x }) => x;
const constant =
  (value) =>
  ({ x }) =>
    UOp.const(x.dtype, value);
const when = (guard, rewrite) => (captures) => (guard(captures) ? rewrite(captures) : undefined);
const within = (node, min, max) => node.is("VARIABLE") && node.arg.min >= min && node.arg.max <= max;
const natural = ({ x }) => within(x, 0, 2 ** 20);
const isPowerOfTwo = ({ a }) => a.value >= 1 && a.value <= 1024 && Number.isInteger(Math.log2(a.value));

const regroup = ({ x, a, b }) => x.add(a.add(b));
const scaleOnce = ({ x, a, b }) => x.mul(a.mul(b));
const reciprocal = ({ x, a }) => x.mul(1 / a.value);
const flipped = ({ x, y }) => y.le(x);
const divideOnce = ({ x, a, b }) => x.idiv(a.mul(b));
const positive = ({ a, b }) => a.value > 0 && b.value > 0;
const shiftDown = ({ x, a }) => x.shr(Math.log2(a.value));
const byte = UPat.var("x", uint8);
const narrowed = n.cast(uint8).named("cast").maximum(100);
const guarded = UPat.const(0)
  .lt(i)
  .where(UPat.const(8).idiv(i.maximum(1)), 0);
const eight = UOp.const(int32, 8);
const masked = UPat.op("LOAD", { src: [x, y, UPat.var("mask")] });
const stored = (gate) => UPat.op("STORE", { name: "node", src: [x, y, UPat.var("value"), gate] });
const ungated = ({ node }) => node.withSources(node.src.slice(0, 3));
const [wideA, wideB] = [UPat.cvar("a", int32), UPat.cvar("b", int32)];
const [floatA, floatB] = [UPat.cvar("a", float32), UPat.cvar("b", float32)];
const position = UPat.op("RANGE", { name: "x", src: [a] });
const lanes = UPat.op("LANE", { name: "node", src: [UPat.op("VECTOR", { name: "x" })] });

// biome-ignore format: a name, then the wrong pattern and rewrite, then the right ones
const table = [
  ["times zero", f.mul(0), constant(0), i.mul(0), constant(0)],
  ["times zero, if finite", f.mul(0), when(({ x }) => within(x, -1e30, 1e30), constant(0)),
    f.mul(0), when(({ x }) => within(x, 1e-30, 1e30), constant(0))],
  ["over itself", f.div(f), constant(1), f.div(1), same],
  ["integer over itself", i.idiv(i), constant(1), i.mod(i), constant(0)],
  ["minus itself", f.sub(f), constant(0), i.sub(i), constant(0)],
  ["cancel a factor", f.mul(g).div(g), same, n.mul(a).floorDiv(a), when(({ a }) => a.value !== 0, same)],
  ["plus zero", f.add(0), same, f.add(-0), same],
  ["plus zero, untyped", x.add(0), same, x.mul(1), same],
  ["regroup a sum", f.add(a).add(b), regroup, i.add(a).add(b), ({ x, a, b }) => x.add(a.value + b.value)],
  ["add and take away", f.add(1e8).sub(1e8), same, i.add(1e8).sub(1e8), same],
  ["regroup a product", f.mul(a).mul(b), scaleOnce, i.mul(a).mul(b), ({ x, a, b }) => x.mul(Math.imul(a.value, b.value))],
  ["reciprocal", f.div(a), reciprocal, f.div(a), when(isPowerOfTwo, reciprocal)],
  ["reciprocal of 41", f.div(41), ({ x }) => x.mul(1 / 41), f.div(4), ({ x }) => x.mul(1 / 4)],
  ["bounded function", f.tanh().lt(2), () => yes, UPat.const(2).lt(f.tanh()), () => no],
  ["not less", f.lt(g).not(), flipped, i.lt(j).not(), flipped],
  ["equal to itself", x.eq(x), () => yes, x.lt(x), () => no],
  ["maximum as a select", f.maximum(g), ({ x, y }) => x.lt(y).where(y, x), i.maximum(j), ({ x, y }) => x.lt(y).where(y, x)],
  ["successor", i.add(1).lt(i), () => no, n.add(1).lt(n), () => no],
  ["wide successor", UPat.var("x", int64).add(1).le(x), () => no, n.add(1).le(n), () => no],
  ["natural sum", i.add(1).lt(0), when(({ x }) => within(x, 0, Infinity), () => no), i.add(1).lt(0), when(natural, () => no)],
  ["byte sum", byte.add(100).lt(50), () => no, byte.cast(int32).add(100).lt(50), () => no],
  ["multiple of three", i.mul(3).floorMod(3), constant(0), i.mul(4).floorMod(4), constant(0)],
  ["absolute value", i.abs().lt(0), () => no, n.abs().lt(0), () => no],
  ["narrowing cast", narrowed, when(({ x }) => within(x, 100, 1000), ({ cast }) => cast),
    narrowed, when(({ x }) => within(x, 0, 100), () => UOp.const(uint8, 100))],
  ["cast and back", i.cast(float32).cast(int32), same, i.cast(dtypes.float64).cast(int32), same],
  ["truncated as floored", i.mod(a), ({ x, a }) => x.floorMod(a),
    i.mod(a), when((c) => natural(c) && c.a.value > 0, ({ x, a }) => x.floorMod(a))],
  ["drop a small addend", n.mul(4).add(1).idiv(4), same, n.mul(4).add(1).floorDiv(4), same],
  ["nested quotient", n.idiv(2).add(2).idiv(2), ({ x }) => x.add(4).idiv(4),
    n.floorDiv(2).add(2).floorDiv(2), ({ x }) => x.add(4).floorDiv(4)],
  ["reduce a factor", n.mul(3).add(1).idiv(4), when(natural, ({ x }) => x.add(x.neg().add(1).idiv(4))),
    n.mul(3).add(1).floorDiv(4), ({ x }) => x.add(x.neg().add(1).floorDiv(4))],
  ["divide twice", i.idiv(a).idiv(b), when(positive, divideOnce),
    i.idiv(a).idiv(b), when((c) => positive(c) && c.a.value * c.b.value <= limits(int32).max, divideOnce)],
  ["divide by shifting", i.idiv(a), when(isPowerOfTwo, shiftDown), i.floorDiv(a), when(isPowerOfTwo, shiftDown)],
  ["shift twice", i.shl(a).shl(b), ({ x, a, b }) => x.shl(a.add(b)), i.shl(a).shl(b),
    when(({ a, b }) => (a.value & 31) + (b.value & 31) < 32, ({ x, a, b }) => x.shl(a.add(b)))],
  ["consecutive remainders", n.add(3).floorMod(8), ({ x }) => x.floorMod(8).add(3),
    n.mul(4).add(3).floorMod(8), ({ x }) => x.mul(4).floorMod(8).add(3)],
  ["rejoin digits", n.floorDiv(m).mul(m).add(n.floorMod(m)), same,
    n.floorDiv(a).mul(a).add(n.floorMod(a)), when(({ a }) => a.value !== 0, same)],
  // Division has a value at 0, so what a dropped guard can break is a load.
  ["guard of a divisor", guarded, ({ x }) => eight.idiv(x), guarded, ({ x }) => x.le(0).where(0, eight.idiv(x))],
  ["guard of a load", masked, ({ x, y, mask }) => mask.where(load(x, y), 0),
    UPat.var("mask").where(masked, 0), ({ x, y, mask }) => load(x, y, mask)],
  ["gate of a store", stored(UPat.var("gate")), ungated, stored(true), ungated],
  ["fold in doubles", wideA.mul(wideB), ({ a, b }) => UOp.const(int32, a.value * b.value),
    wideA.mul(wideB), ({ a, b }) => UOp.const(int32, Math.imul(a.value, b.value))],
  ["fold with one rounding", floatA.add(floatB).sub(floatB), ({ a, b }) => UOp.const(float32, a.value + b.value - b.value),
    floatA.add(floatB).sub(floatB), ({ a, b }) => UOp.const(float32, Math.fround(a.value + b.value) - b.value)],
  ["zeros alike", UPat.var("p").where(floatA, floatB), when(({ a, b }) => a.value === b.value, ({ a }) => a),
    UPat.var("p").where(floatA, floatB), when(({ a, b }) => Object.is(a.value, b.value), ({ a }) => a)],
  ["end of a range", position.lt(b), when(({ a, b }) => a.value <= b.value + 1, () => yes),
    position.lt(b), when(({ a, b }) => a.value <= b.value, () => yes)],
  ["lane of a vector", lanes, ({ x }) => x.src[0], lanes, ({ node, x }) => x.src[node.arg]],
] as const;

export const wrong: Rule[] = table.map(([name, pattern, rewrite]) => rule(name, pattern, rewrite));
export const right: Rule[] = table.map(([name, , , pattern, rewrite]) => rule(name, pattern, rewrite));
