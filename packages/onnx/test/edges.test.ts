import { loadOnnx } from "@weft/onnx";
import { tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { recorded } from "./support/answers.mjs";
import { array, floats, longs, model, node } from "./support/build.mjs";
import { cases } from "./support/cases.mjs";
import { allFixed, outputsOf, outputsOfCase } from "./support/outputs.mjs";

const none = (...shape) => floats([], shape);
// In their cases another input, or an attribute, fixes the size of the first axis.
const NO_BATCH =
  /AffineGrid|BatchNorm|GatherND|Loss|^QuantizeLinear|\.QuantizeLinear|Resize|Roi|^RotaryEmbedding|Unsqueeze/;

describe("empty inputs", () => {
  // biome-ignore format: a case a line
  test.each([
    ["DynamicQuantizeLinear", [none(0, 2)], {}, [array("uint8", [], [0, 2]), floats(1), array("uint8", 0)]],
    ["com.microsoft.DynamicQuantizeMatMul", [none(0, 1), array("int8", [1, 2], [1, 2]), floats(1)], {}, [none(0, 2)]],
    ["Hardmax", [none(2, 0)], {}, [none(2, 0)]],
    ["Reshape", [none(0, 2, 3), longs([0, -1])], {}, [none(0, 6)]],
    ["Reshape", [none(2, 0, 6), longs([0, 0, -1, 2])], {}, [none(2, 0, 3, 2)]],
    ["InstanceNormalization", [none(1, 0, 3), none(0), none(0)], {}, [none(1, 0, 3)]],
    ["DFT", [none(1, 0, 1)], {}, [none(1, 0, 2)]],
    ["MaxRoiPool", [none(1, 1, 0, 3), floats([0, 0, 0, 1, 1], [1, 5])], { pooled_shape: [1, 1] }, [floats([0], [1, 1, 1, 1])]],
    ["MaxRoiPool", [floats([1], [1, 1, 1, 1]), none(0, 5)], { pooled_shape: [1, 2] }, [none(0, 1, 1, 2)]],
    ["RoiAlign", [floats([1], [1, 1, 1, 1]), none(0, 4), longs([])], {}, [none(0, 1, 1, 1)]],
    ["NonMaxSuppression", [none(1, 0, 4), none(1, 2, 0), longs([3])], {}, [longs([], [0, 3])]],
    ["TopK", [none(2, 0), longs([0])], {}, [none(2, 0), longs([], [2, 0])]],
    ["Gather", [none(0, 4), longs([])], {}, [none(0, 4)]],
    ["ScatterND", [floats([1, 2]), longs([], [0, 1]), none(0)], { reduction: "max" }, [floats([1, 2])]],
    ["ReduceL2", [none(2, 0), longs([1])], { keepdims: 0 }, [floats([0, 0])]],
    ["LinearAttention", [none(1, 0, 2), none(1, 0, 2), none(1, 0, 1)], { update_rule: "linear", q_num_heads: 1, kv_num_heads: 1 }, [none(1, 0, 1), floats([0, 0], [1, 1, 2, 1])]],
  ])("to %s: case %#", async (operator, inputs, attributes, answers) => {
    for (const testCase of [{ operator, inputs, attributes }, allFixed({ operator, inputs, attributes })])
      expect(await outputsOfCase(testCase, answers.map(({ dtype }) => dtype))).toEqual(answers);
  });

  test("cannot be resized to more", async () => {
    const inputs = [none(0, 2), null, null, longs([1, 2])];
    await expect(outputsOfCase({ operator: "Resize", inputs }, ["float32"])).rejects.toThrow(
      /axis 0 .* has no elements/,
    );
  });

  test("split into no pieces", async () => {
    const nodes = [node("SplitToSequence", "x size", "parts"), node("SequenceLength", "parts", "y")];
    expect(
      await outputsOf({ nodes, outputs: { y: "int64" }, initializers: { size: longs(2) } }, { x: none(0) }),
    ).toEqual([longs(0n)]);
  });

  // Where the first input's first axis is a batch, and no other input has one.
  const batched = [...cases].filter(([name, { inputs, operator }]) => {
    const [first, ...rest] = inputs;
    const rows = first?.shape[0];
    return (
      rows !== undefined &&
      !first.isFixed &&
      rest.every((given) => !given || given.shape.length < first.shape.length || given.isFixed) &&
      recorded.get(name).every(([, shape]) => shape[0] === rows) &&
      !NO_BATCH.test(operator)
    );
  });

  test.each(batched)("%s takes a batch of none", async (name, testCase) => {
    const [first, ...rest] = testCase.inputs;
    const inputs = [array(first.dtype, [], first.shape.with(0, 0)), ...rest];
    const answers = recorded.get(name).map(([dtype, shape]) => array(dtype, [], shape.with(0, 0)));
    expect(
      await outputsOfCase(
        { ...testCase, inputs },
        answers.map(({ dtype }) => dtype),
      ),
    ).toEqual(answers);
  });
});

const pool = { kernel_shape: [2] };

// biome-ignore format: a case a line
test.each([
  ["ReduceL2", "x axes", {}, [0, 0, 0.6, 0.8]],
  ["ReduceL1", "x axes", {}, [0, 0, 1, 1]],
  ["GlobalLpPool", "x", {}, [0, 0, 0.6, 0.8]],
  ["LpPool", "x", pool, [0, 0, 0.6, 0.8]],
  ["LpPool", "x", { ...pool, p: 3 }, [0, 0, 9 / 91 ** (2 / 3), 16 / 91 ** (2 / 3)]],
  // A row of zeros is divided by 1.
  ["LpNormalization", "x", {}, [1, 1, 0.032, -0.024]],
  ["ai.onnx.ml.Normalizer", "x", { norm: "L2" }, [1, 1, 0.032, -0.024]],
  ["MeanVarianceNormalization", "x", { axes: [2] }, [0, 0, 0, 0]],
])("the gradient of %s is finite at a row of zeros: case %#", async (operator, inputs, attributes, slopes) => {
  const loaded = await loadOnnx(model({ nodes: [node(operator, inputs, "y", attributes)], initializers: { axes: longs([2]) } }));
  const x = tensor([0, 0, 3, 4], { shape: [1, 2, 2], requiresGrad: true });
  loaded.forward({ x }).y.sum().backward();
  expect([...(await x.grad.data())]).toEqual(slopes.map((slope) => expect.closeTo(slope, 5)));
});
