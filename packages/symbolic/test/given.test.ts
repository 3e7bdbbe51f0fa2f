import { DTypeError, dtypes } from "@weft/dtype";
import { decide, simplify, simplifyGiven } from "@weft/symbolic";
import { buffer, evaluate, load, print, range, UOp, verify } from "@weft/uop";
import { expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { condition, drawValues, Random } from "./expressions.js";

const { bool, float32, index, int8, int32 } = dtypes;
const [x, n] = [UOp.variable("x", -99, 99), UOp.variable("n", 1, 99)];
const [i, j] = [range("i", 10), range("j", 4)];
const w = UOp.variable("w", -(2 ** 31), 2 ** 31 - 1, int32);
const f = UOp.variable("f", -Infinity, Infinity, float32);
const memory = buffer("memory", float32);
const between = (node, low, high) => UOp.const(node.dtype, low).le(node).and(node.lt(high));
const padded = i.mul(4).add(j).sub(3);

// biome-ignore format: a row for each case
test.each([
  ["a limit removes a remainder", x.floorMod(8), between(x, 8, 16), x.add(-8)],
  ["and a clamp", x.maximum(0).minimum(9), between(x, 0, 10), x],
  ["an equation gives a value", x.mul(n), x.eq(3), n.mul(3)],
  ["a limit on a whole sum", padded.floorMod(30), between(padded, 0, 30), simplify(padded)],
  ["a variable limit", i.floorDiv(n), i.lt(n), UOp.const(index, 0)],
  ["a limit on a machine integer", w.mod(8).add(w.idiv(8)), between(w, 0, 8), w],
  ["a known multiple needs no rounding up", n.add(7).floorDiv(8).mul(8), n.floorMod(8).eq(0), n],
  ["and leaves no remainder", n.mul(3).add(j).floorMod(4), n.floorMod(8).eq(0), j],
  ["a known remainder", x.floorDiv(3).mul(3), x.floorMod(6).eq(4), x.add(-1)],
  ["a multiple of a variable", x.floorDiv(n).mul(n), x.floorMod(n).eq(0), x],
  ["a comparison that follows", x.lt(n.add(5)).where(i, j), x.lt(n), i],
  ["one that cannot hold", x.lt(0).where(i, j), x.lt(5).or(x.eq(7)).not(), j],
  ["a float comparison that recurs", f.lt(1).where(f, 0), f.lt(1), f],
  ["but not its opposite, which NaN fails too", UOp.const(float32, 1).le(f), f.lt(1).not(), UOp.const(float32, 1).le(f)],
  ["a load keeps its mask", load(memory, x, x.lt(5)), x.lt(5), load(memory, x, x.lt(5))],
])("%s", (_, node, given, goal) => expect(print(simplifyGiven(node, given))).toBe(print(goal)));

test.each([
  ["always", range("k", n).lt(n), undefined, true],
  ["never", n.mul(2).le(n), undefined, false],
  ["sometimes", x.lt(n), undefined, undefined],
  ["always, given two clauses", x.lt(n), x.lt(i).and(i.le(n)), true],
  ["never, given one", x.eq(n), x.lt(0), false],
  ["sometimes, since it wraps", w.lt(w.add(1)), undefined, undefined],
])("a comparison that holds %s", (_, claim, given, verdict) => expect(decide(claim, given)).toBe(verdict));

test("random expressions keep their values wherever random conditions hold", () => {
  const random = new Random(1);
  let [compared, changed] = [0, 0];
  for (let run = 0; run < effort(500, 1500); run++) {
    const dtype = random.pick([index, index, int8]);
    const limits = condition(random, run % 3, dtype);
    const number = random.pick(limits.toposort().filter((node) => node.dtype === dtype));
    const remainder = number.floorMod(random.pick([2, 4])).eq(random.below(2));
    const given = run % 4 === 0 ? remainder : limits;
    const parts = given.toposort().filter((node) => node.dtype === dtype);
    const part = () =>
      random.pick(parts).alu(random.pick(["FLOOR_DIV", "MOD", "FLOOR_MOD", "MAX"]), random.pick([4, 7, ...parts]));
    const node = condition(random, run % 2, dtype).where(part(), part().add(part()));
    const simple = simplifyGiven(node, given);
    verify(simple);
    if (!simple.equals(simplify(node))) changed++;
    for (let trial = 0; trial < 20; trial++) {
      const values = drawValues(random, given.where(node, node));
      if (!evaluate(given, values)) continue;
      compared++;
      if (evaluate(simple, values) === evaluate(node, values)) continue;
      expect.fail(`given ${print(given)}, ${print(node)} is not ${print(simple)} at ${Object.entries(values)}`);
    }
  }
  expect(compared).toBeGreaterThan(effort(1500, 5000));
  expect(changed).toBeGreaterThan(effort(50, 150));
});

test("a condition must be one bool", () => {
  expect(() => simplifyGiven(x, x)).toThrow(DTypeError);
  expect(() => decide(true)).toThrow("decide: expected a UOp");
  expect(() => decide(UOp.const(bool, true), f)).toThrow("decide: a condition must be one bool");
});
