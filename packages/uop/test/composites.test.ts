import { dtypes } from "@weft/dtype";
import { evaluate, print, UOp, verify } from "@weft/uop";
import { inlineComposites } from "@weft/uop/internal";
import { expect, test } from "vitest";

const x = UOp.of("INPUT", dtypes.float64, [], { name: "x", shape: [2, 2] });
const softmax = (operand, axes, isLog = false) =>
  UOp.of("COMPOSITE", operand.dtype, [operand], { kind: "softmax", axes, isLog });
const bindings = { x: [0, Math.log(3), 1000, 1000] };

test("a composite means its body", () => {
  expect(evaluate(softmax(x, [1]), bindings)).toEqual([0.25, 0.75, 0.5, 0.5].map((p) => expect.closeTo(p, 14)));
  expect(evaluate(softmax(x, [1], true), bindings)[0]).toBeCloseTo(Math.log(0.25), 14);
});

test("writing composites out leaves none, and the same value", () => {
  const graph = softmax(softmax(x, [1]).add(x), [0], true);
  const plain = inlineComposites(graph);
  expect(plain.toposort().map(({ op }) => op)).not.toContain("COMPOSITE");
  expect(evaluate(plain, bindings)).toEqual(evaluate(graph, bindings));
});

test("a composite prints as its kind", () => {
  expect(print(softmax(x, [1]))).toContain("softmax(x, axes: [1], isLog: false)");
});

test("the verifier checks a composite by its body", () => {
  verify(softmax(x, [1]));
  expect(() => verify(softmax(x, [2]))).toThrow(/its body is not well formed/);
  expect(() => verify(softmax(x, [1]).replace({ dtype: dtypes.float32 }))).toThrow(/the result must be float64/);
  expect(() => verify(softmax(x, [1]).replace({ src: [x, x] }))).toThrow(/source/);
});
