import { dtypes, vectorOf } from "@weft/dtype";
import { evaluate, intrinsic, print, UOp, verify } from "@weft/uop";
import { inlineIntrinsic } from "@weft/uop/internal";
import { expect, test } from "vitest";

const { float32, index, int32 } = dtypes;
const x = UOp.variable("x", -Infinity, Infinity, float32);
const step = intrinsic("step", [float32, float32], (edge, value) => value.lt(edge).not().cast(int32).mul(3));

test.each([
  ["scalars", x, { x: 3 }, 3],
  ["vectors", UOp.variable("x", -9, 9, vectorOf(float32, 4)), { x: [1, 2, 3, -3] }, [0, 3, 3, 0]],
  ["tensors", UOp.of("INPUT", float32, [], { name: "x", shape: [2] }), { x: [1, 5] }, [0, 3]],
])("a call on %s means its definition", (_, value, bindings, expected) => {
  const call = step(UOp.const(value.dtype, 2), value);
  for (const node of [call, inlineIntrinsic(call)]) {
    verify(node);
    expect(evaluate(node, bindings)).toEqual(expected);
  }
});

test("two intrinsics are the same only if their definitions are", () => {
  const [one, same, other] = [1, 1, 2].map((n) => intrinsic("scale", [float32], (a) => a.mul(n), { ulps: 2 })(x));
  expect([one.equals(same), one.equals(other)]).toEqual([true, false]);
  expect(print(other.neg())).toBe("intrinsic @scale(float32) within 2 ulps:\n  a0 * 2.0\n-@scale(x)");
});

test.each([
  [() => intrinsic("f(); g", [float32], (a) => a), "its name must be a plain identifier"],
  [() => intrinsic("f", [], () => UOp.const(int32, 1)), "it needs an operand"],
  [() => intrinsic("f", [float32], (a) => a.add(x)), "constants and arithmetic, and not x"],
  [() => intrinsic("f", [index], (a) => a), "machine scalars, and not index"],
  [() => intrinsic("f", [int32], (a) => a, { ulps: 1 }), "it gives int32, so it must be exact"],
  [() => intrinsic("f", [float32], (a) => a, { ulps: -1 }), "ulps must be a number of at least 0"],
  [() => step(x), "step: expected operands of (float32, float32), but got (float32)"],
  [() => verify(step(x, x).withSources([x, x.cast(int32)])), "operand 1 must be float32, but is int32"],
])("a mistake is named: %#", (make, message) => expect(make).toThrow(message));
