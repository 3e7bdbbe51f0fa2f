// Attention that is large enough to be fused, against the same node in float64 with every score written out.
import { loadOnnx } from "@weft/onnx";
import { wasm } from "@weft/runtime-wasm";
import { expect, test } from "vitest";
import { byBodies, expectClose, isFused, numbers } from "../../nn/test/support/attention-cases.js";
import { array, floats, modelOfCase, toTensor } from "./support/build.mjs";

const cpu = await wasm({ threads: 1 });
const f = (shape, salt) => floats(Array.from(numbers(shape, salt)), shape);
const int32 = (values, shape) => array("int32", values, shape);
const [wide, narrow, past] = [f([2, 48, 16], 0), [1, 2].map((salt) => f([2, 48, 8], salt)), f([2, 2, 5, 4], 3)];
const grouped = { num_heads: 4, kv_num_heads: 2 };
const lengths = (ends, total) => [int32(ends), { ...int32(total), isFixed: true }];

// biome-ignore format: a case a line
test.each([
  ["Attention", 23, [wide, ...narrow, f([48, 53], 4), past, past], { q_num_heads: 4, kv_num_heads: 2, is_causal: 1 }, 3],
  ["com.microsoft.MultiHeadAttention", 21, [wide, f([2, 50, 16], 1), f([2, 50, 16], 2), null, int32([50, 20]), f([1, 4, 48, 50], 3)], { num_heads: 4, unidirectional: 1 }, 1],
  ["com.microsoft.GroupQueryAttention", 21, [wide, ...narrow, null, null, ...lengths([47, 30], 48)], grouped, 3],
  ["com.microsoft.GroupQueryAttention", 21, [wide, ...narrow, past, past, ...lengths([52, 50], 53)], { ...grouped, local_window_size: 9 }, 3],
])("%s is fused", async (operator, opset, given, attributes, outputs) => {
  const [got, want] = await Promise.all(
    ["float32", "float64"].map(async (dtype) => {
      const device = dtype === "float32" ? cpu : byBodies(cpu);
      const inputs = given.map((each) => (each?.dtype === "float32" ? { ...each, dtype } : each));
      const { bytes, feeds } = modelOfCase({ operator, opset, inputs, attributes, outputs }, Array(outputs).fill([dtype]));
      const tensors = Object.fromEntries(Object.entries(feeds).map(([name, each]) => [name, toTensor(each).to(device)]));
      return (await loadOnnx(bytes, { device })).forward(tensors).out0;
    }),
  );
  expect([got, want].map(isFused)).toEqual([true, false]);
  await expectClose(got, want);
});
