import { sizesFor } from "@weft/runtime/internal";
import { evaluate, UOp } from "@weft/uop";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FormulaWriter, valueOfSize } from "../dist/internal.js";

const [a, b] = ["a", "b"].map((name) => UOp.variable(name, -9, 9));
const methods = ["add", "sub", "mul", "idiv", "mod", "floorDiv", "floorMod", "maximum", "minimum"];

const { size } = fc.letrec((tie) => ({
  size: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(a, b, a.mul(0).add(3)),
    fc.tuple(tie("size"), fc.constantFrom(...methods), tie("size")).map(([x, method, y]) => x[method](y)),
    fc.tuple(tie("condition"), tie("size"), tie("size")).map(([p, x, y]) => p.where(x, y.neg())),
    tie("condition").map((p) => p.cast(a.dtype)),
  ),
  condition: fc
    .tuple(tie("size"), fc.constantFrom("lt", "le", "eq", "ne"), tie("size"), fc.constantFrom("and", "or"))
    .map(([x, compare, y, join]) => x[compare](y)[join](a.lt(b).not())),
}));

test("a size written as formulas has the value that the reference gives it", () => {
  const value = fc.integer({ min: -9, max: 9 });
  const property = fc.property(size, fc.record({ a: value, b: value }), (node, variables) => {
    const writer = new FormulaWriter();
    const formula = writer.add(node);
    expect(sizesFor(structuredClone(writer.formulas), variables)(formula)).toBe(evaluate(node, variables));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a variable must be given, and be within its limits", () => {
  expect(() => valueOfSize(a.add(b), { a: 1 })).toThrow("no value was given for the variable b");
  expect(() => valueOfSize(a, { a: 10 })).toThrow("a is 10, but must be from -9 to 9");
});
