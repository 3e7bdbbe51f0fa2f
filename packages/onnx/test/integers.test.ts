import { expect, test } from "vitest";
import { array, floats, longs, node, real } from "./support/build.mjs";
import { allFixed, outputsOf, outputsOfCase } from "./support/outputs.mjs";

const [MAX, MIN] = [2n ** 63n - 1n, -(2n ** 63n)];
// No double holds it.
const ODD = 2n ** 53n + 1n;
const ints = (values, shape) => array("int32", values, shape);
const grams = {
  mode: "TF",
  min_gram_length: 1,
  max_gram_length: 1,
  max_skip_count: 0,
  ngram_counts: [0],
  ngram_indexes: [0],
};

// biome-ignore format: a case a line
test.each([
  ["Constant", [], { value_ints: [MAX, MIN, ODD] }, longs([MAX, MIN, ODD])],
  ["Constant", [], { value_int: MAX }, longs(MAX)],
  ["ConstantOfShape", [longs([1])], { value: longs([ODD]) }, longs([ODD])],
  ["Range", [longs(ODD), longs(ODD + 2n), longs(1)], {}, longs([ODD, ODD + 1n])],
  ["Range", [longs(0), longs(2n ** 61n + 1n), longs(2n ** 60n)], {}, longs([0n, 2n ** 60n, 2n ** 61n])],
  ["Range", [longs(MAX), longs(MIN), longs(-MAX)], {}, longs([MAX, 0n, -MAX])],
  ["Range", [longs(3), longs(2), longs(4)], {}, longs([])],
  ["Range", [ints(-2e9), ints(2.1e9), ints(2e9)], {}, ints([-2e9, 0, 2e9])],
  ["Pad", [longs([1]), longs([1, 0]), longs(ODD)], {}, longs([ODD, 1n])],
  ["Pad", [longs([ODD, 1]), longs([0, 1])], { mode: "reflect" }, longs([ODD, 1n, ODD])],
  ["Resize", [longs([ODD]), null, floats([2])], {}, longs([ODD, ODD])],
  ["Resize", [ints([2 ** 30 + 1]), null, floats([2])], { mode: "linear" }, ints([2 ** 30 + 1, 2 ** 30 + 1])],
  ["Clip", [longs([MAX, 0]), longs(ODD), longs(MAX - 1n)], {}, longs([MAX - 1n, ODD])],
  ["Pow", [longs([3]), longs([39])], {}, longs([3n ** 39n])],
  ["Div", [longs([MAX]), longs([3])], {}, longs([MAX / 3n])],
  ["Relu", [longs([ODD, -1])], {}, longs([ODD, 0n])],
  ["Unique", [longs([ODD, ODD - 1n])], {}, longs([ODD - 1n, ODD])],
  ["ReduceMax", [longs([ODD, ODD - 1n])], {}, longs([ODD])],
  ["OneHot", [array("uint64", [2n ** 32n]), longs(2), floats([0, 1])], {}, floats([0, 0], [1, 2])],
  ["OneHot", [array("uint32", [2 ** 32 - 1]), longs(2), floats([0, 1])], {}, floats([0, 0], [1, 2])],
  ["Trilu", [floats([1, 2], [1, 2]), longs(MAX)], { upper: 0 }, floats([1, 2], [1, 2])],
  ["NegativeLogLikelihoodLoss", [floats([1, 2], [2, 1]), longs([MAX, 0])], { ignore_index: MAX }, floats(-2)],
  ["TfIdfVectorizer", [longs([ODD, ODD - 1n])], { ...grams, pool_int64s: [ODD] }, floats([1])],
  ["Gemm", [longs([ODD], [1, 1]), longs([1], [1, 1]), longs([1])], { alpha: real(2), beta: real(3) }, longs([2n * ODD + 3n], [1, 1])],
  ["Gemm", [ints([2 ** 30 + 2], [1, 1]), ints([1], [1, 1])], { alpha: 0.5 }, ints([2 ** 29 + 1], [1, 1])],
  ["ai.onnx.ml.LabelEncoder", [longs([ODD, ODD - 1n])], { keys_int64s: [ODD], values_int64s: [MAX], default_int64: MIN }, longs([MAX, MIN])],
  ["ai.onnx.ml.OneHotEncoder", [longs([ODD])], { cats_int64s: [ODD - 1n, ODD] }, floats([0, 1], [1, 2])],
  ["ai.onnx.ml.Imputer", [longs([ODD, ODD - 1n])], { replaced_value_int64: ODD, imputed_value_int64s: [MAX] }, longs([MAX, ODD - 1n])],
  ["ai.onnx.ml.LinearClassifier", [floats([1])], { coefficients: [0.5, 1], classlabels_ints: [0, ODD] }, longs([ODD])],

  // A result that fits is right, whatever the sums on the way to it.
  ["ReduceMean", [ints([2e9, 2e9])], {}, ints([2e9])],
  ["ReduceMean", [ints([-2e9, -2e9, -1])], {}, ints([-1333333333])],
  ["ReduceMean", [array("uint32", [4e9, 4e9])], {}, array("uint32", [4e9])],
  ["ReduceMean", [longs([MAX, MAX, MIN, MIN, -3, 0, 3, 0], [4, 2]), longs([1])], { keepdims: 0 }, longs([MAX, MIN, -1n, 1n])],
  ["ReduceMean", [array("uint64", [2n ** 64n - 1n, 2n ** 64n - 3n])], {}, array("uint64", [2n ** 64n - 2n])],
  ["ReduceL2", [ints([3e8, 4e8])], {}, ints([5e8])],
  ["ReduceLogSum", [ints([2e9, 2e9])], {}, ints([22])],
  ["ReduceSum", [ints([2e9, 2e9, -2e9])], {}, ints([2e9])],

  // One that does not fit wraps around.
  ["ReduceSum", [ints([2e9, 2e9])], {}, ints([4e9 | 0])],
  ["ReduceL1", [ints([2e9, -2e9])], {}, ints([4e9 | 0])],
  ["ReduceSumSquare", [ints([4e4, 4e4])], {}, ints([3.2e9 | 0])],
  ["ReduceProd", [ints([1e5, 1e5])], {}, ints([1e10 | 0])],
  ["CumSum", [ints([2e9, 2e9, -2e9]), ints(0)], {}, ints([2e9, 4e9 | 0, 2e9])],
  ["CumProd", [ints([1e5, 1e5]), ints(0)], {}, ints([1e5, 1e10 | 0])],
  ["Einsum", [ints([2e9, 2e9])], { equation: "i->" }, ints(4e9 | 0)],
  ["MatMul", [ints([2e9, 2e9]), ints([1, 1])], {}, ints(4e9 | 0)],
])("%s is exact: case %#", async (operator, inputs, attributes, answer) => {
  for (const testCase of [{ operator, inputs, attributes }, allFixed({ operator, inputs, attributes })])
    expect(await outputsOfCase(testCase, [answer.dtype])).toEqual([answer]);
});

test.each([
  [1, MAX, 1, [2, 3]],
  [-1, MIN, -1, [3, 2, 1]],
  [MAX, MIN, MIN, [3]],
])("a Slice from %s to %s in steps of %s, given by Constant nodes", async (start, end, step, values) => {
  const given = Object.entries({ start, end, axis: 0, step });
  const nodes = [
    ...given.map(([name, value]) => node("Constant", "", name, { value_ints: [value] })),
    node("Slice", "x start end axis step", "y"),
  ];
  expect(await outputsOf({ nodes }, { x: floats([1, 2, 3]) })).toEqual([floats(values)]);
});

test("an operator of the user's can read integers exactly", async () => {
  const seen = [];
  function Peek(n) {
    seen.push(n.integers(0), n.integers("one"), n.integers("many"));
    return n.input(0);
  }
  const nodes = [node("Peek", "w", "y", { one: MAX, many: [MIN, 1] })];
  await outputsOf({ nodes, initializers: { w: longs([ODD]) }, outputs: { y: "int64" } }, {}, { operators: { Peek } });
  expect(seen).toEqual([[ODD], [MAX], [MIN, 1n]]);
});
