import { dtypes, limits } from "@weft/dtype";
import { fuzzRules } from "@weft/fuzz";
import { lateRules } from "@weft/symbolic";
import { evaluate, graphRewrite, Ops, print, UOp } from "@weft/uop";
import { expect, test } from "vitest";

const { float32, int8, int32, int64, uint8, uint32, uint64 } = dtypes;
const everything = { ops: Object.values(Ops), dtypes: Object.values(dtypes) };
const narrow = { ops: everything.ops.filter((op) => op !== "MUL_ADD"), dtypes: [int32, uint32, float32] };
const any = (dtype) => UOp.variable("x", limits(dtype).min, limits(dtype).max, dtype);
const [w, small, f] = [any(int32), UOp.variable("x", 0, 999, int32), any(float32)];
const late = (node, target = everything) => graphRewrite(node, lateRules(target));
const divides = (node) => node.toposort().some(({ op }) => /DIV|MOD/.test(op));
const DIVISIONS = ["IDIV", "MOD", "FLOOR_DIV", "FLOOR_MOD"];

// biome-ignore format: a row for each case
test.each([
  ["a product by a power of two", w.mul(8), narrow, w.shl(3)],
  ["a floored quotient", w.floorDiv(8), narrow, w.shr(3)],
  ["a floored remainder", w.floorMod(8), narrow, w.and(7)],
  ["a truncated quotient of a natural", small.idiv(8), narrow, small.shr(3)],
  ["and of any number", w.idiv(8), narrow, w.add(w.shr(31).and(7)).shr(3)],
  ["a small number by another constant", small.idiv(10), narrow, small.mul(205).shr(11)],
  ["a large one needs a wider type", any(uint32).idiv(3), everything, any(uint32).cast(uint64).mul(0xaaaaaaab).shr(33).cast(uint32)],
  ["and stays if there is none", w.idiv(3), narrow, w.idiv(3)],
  ["an operation that is missing is not used", w.mul(8), { ...narrow, ops: ["MUL"] }, w.mul(8)],
  ["integers multiply and add", w.mul(w).add(3), everything, w.mulAdd(w, 3)],
  ["floats do not", f.mul(f).add(3), everything, f.mul(f).add(3)],
  ["unless they may", f.mul(f).add(3), { ...everything, fusesFloats: true }, f.mulAdd(f, 3)],
])("%s", (_, node, target, goal) => expect(print(late(node, target))).toBe(print(goal)));

test.each([int8, uint8].flatMap((dtype) => DIVISIONS.map((op) => [op, dtype])))(
  "%s is right for every %s by every positive one",
  (op, dtype) => {
    const { min, max } = limits(dtype);
    const rules = lateRules({ ...everything, dtypes: [int8, uint8, dtypes.uint16] });
    const data = Array.from({ length: 256 }, (_, i) => min + i);
    const x = UOp.of("INPUT", dtype, [], { name: "x", shape: [256] });
    for (let divisor = 2; divisor <= max; divisor++) {
      const node = x.alu(op, divisor);
      expect(divides(graphRewrite(node, rules))).toBe(false);
      expect(evaluate(graphRewrite(node, rules), { x: data })).toEqual(evaluate(node, { x: data }));
    }
  },
);

test.each([int32, uint32].flatMap((dtype) => DIVISIONS.map((op) => [op, dtype])))(
  "%s of any %s needs no division",
  (op, dtype) => {
    const { min, max } = limits(dtype);
    const rules = lateRules({ ...everything, dtypes: [dtype, int64, uint64] });
    for (const divisor of [3, 7, 10, 641, 1_000_003, max - 1, max]) {
      const node = any(dtype).alu(op, divisor);
      const cheap = graphRewrite(node, rules);
      expect(divides(cheap)).toBe(false);
      const edges = [min, 0, max, max - (max % divisor), min - (min % divisor)].flatMap((x) => [x - 1, x, x + 1]);
      for (const x of edges.filter((x) => x >= min && x <= max))
        expect(evaluate(cheap, { x })).toBe(evaluate(node, { x }));
    }
  },
);

test.each([
  ["every type", { ...everything, fusesFloats: true }],
  ["32-bit types", narrow],
])("fuzzing, for a target with %s", async (_, target) => {
  const { ok, rules } = await fuzzRules(lateRules(target), { seed: 1, runs: 200, vectors: true });
  expect(rules.filter(({ fired, counterexample }) => fired === 0 || counterexample)).toEqual([]);
  expect(ok).toBe(true);
});

test("a target must list what it has", () => expect(() => lateRules({})).toThrow("lateRules: expected a target"));
