import { readFileSync } from "node:fs";
import { loadOnnx } from "@weft/onnx";
import { families } from "@weft/onnx/internal";
import { manualSeed } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { PAGE, withTable } from "../scripts/write-table.mjs";
import { recorded } from "./support/answers.mjs";
import { array, floats, graph, longs, model, modelOfCase, node, real, toTensor } from "./support/build.mjs";
import { cases } from "./support/cases.mjs";
import { allFixed } from "./support/outputs.mjs";

async function expectAnswers(testCase, answers) {
  const { bytes, feeds } = modelOfCase(
    testCase,
    answers.map(([dtype]) => dtype),
  );
  const given = Object.fromEntries(Object.entries(feeds).map(([name, each]) => [name, toTensor(each)]));
  const outputs = Object.values(await (await loadOnnx(bytes)).run(given));
  for (const [i, [dtype, shape, values]] of answers.entries()) {
    expect([outputs[i].dtype.name, outputs[i].shape]).toEqual([dtype, shape]);
    const got = Array.from(await outputs[i].data(), Number);
    // What is close enough is shown as the answer itself, so that a failure shows only what is not.
    expect(
      got.map((value, k) => (Math.abs(value - values[k]) <= 2e-5 * (1 + Math.abs(values[k])) ? values[k] : value)),
    ).toEqual(values);
  }
}

describe("as ONNX Runtime has it", () => {
  test.each([...cases.keys()])("%s", async (name) => {
    await expectAnswers(cases.get(name), recorded.get(name));
    // On constants the host knows the inputs, which some operators make use of.
    await expectAnswers(allFixed(cases.get(name)), recorded.get(name));
  });
});

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const row = (...values) => floats(values, [1, 1, values.length]);
const negate = graph({ inputs: { a: "float32" }, outputs: { b: "float32" }, nodes: [node("Neg", "a", "b")] });
const column = (...values) => floats(values, [1, 1, values.length, 1]);
const ones = array("int8", [1, 1, 1, 1], [1, 1, 4]);
const [scale, zero] = [floats([0.5]), array("int8", [0])];
const cell = sigmoid(1) * Math.tanh(1);

// biome-ignore format: a case a line
const worked = [
  ["Add", 6, [floats([1, 2, 3, 4], [2, 2]), floats([10, 20])], { broadcast: 1, axis: 0 }, [["float32", [2, 2], [11, 12, 23, 24]]]],
  ["PRelu", 6, [floats([-1, -1, -1, 1], [1, 2, 2]), floats([2, 3])], {}, [["float32", [1, 2, 2], [-2, -2, -3, 1]]]],
  ["GroupNormalization", 18, [floats([0, 200], [1, 2, 1]), floats([3]), floats([1])], { num_groups: 1 }, [["float32", [1, 2, 1], [-2, 4]]]],
  ["Pad", 21, [floats([1, 2, 3]), longs([4, 0])], { mode: "wrap" }, [["float32", [7], [3, 1, 2, 3, 1, 2, 3]]]],
  ["BitCast", 26, [floats([2 ** -149, 0])], { to: 6 }, [["int32", [2], [1, 0]]]],
  ["SwiGLU", 28, [floats([2]), floats([3])], {}, [["float32", [1], [6 * sigmoid(2)]]]],
  ["CausalConvWithState", 27, [row(1, 2), row(1, 10), null, row(5)], {}, [["float32", [1, 1, 2], [15, 21]], ["float32", [1, 1, 1], [2]]]],
  ["LinearAttention", 27, [row(1, 2), row(3, 4), row(5)], { update_rule: "linear", q_num_heads: 1, kv_num_heads: 1, scale: real(1) }, [["float32", [1, 1, 1], [55]]]],
  ["ai.onnx.preview.FlexAttention", 21, [column(1), column(0, 2), column(1, 0)], { score_mod: negate }, [["float32", [1, 1, 1, 1], [sigmoid(2)]]]],
  ["com.microsoft.DynamicQuantizeLSTM", 21, [row(2), ones, ones, null, null, null, null, null, scale, zero, scale, zero], {}, [["float32", [1, 1, 1, 1], [sigmoid(1) * Math.tanh(cell)]]]],
];

test.each(worked)("%s at opset %i, worked by hand", (operator, opset, inputs, attributes, answers) =>
  expectAnswers({ operator, opset, inputs, attributes, outputs: answers.length }, answers),
);

const many = (value) => floats(Array(2000).fill(value), [1000, 2]);
// biome-ignore format: a case a line
const random = [
  ["RandomUniform", [], { shape: [2000], low: real(2), high: real(4) }, 3],
  ["RandomUniformLike", [many(0)], {}, 0.5],
  ["RandomNormal", [], { shape: [2000], mean: real(-2), scale: 0.5 }, -2],
  ["RandomNormalLike", [many(0)], { mean: real(1), scale: 0.5 }, 1],
  ["Bernoulli", [many(0.2)], {}, 0.2],
  ["Multinomial", [floats([0, Math.log(3)], [1, 2])], { sample_size: 2000 }, 0.75],
  ["Dropout", [many(1), floats(0.2), array("bool", 1)], {}, 1],
];

test.each(random)("%s draws afresh in each run, with the right mean", async (operator, inputs, attributes, mean) => {
  manualSeed(1);
  const loaded = await loadOnnx(modelOfCase(allFixed({ operator, inputs, attributes, outputs: 1 }), ["float32"]).bytes);
  const [first, second] = [await (await loaded.run()).out0.data(), await (await loaded.run()).out0.data()];
  expect(first).not.toEqual(second);
  expect(first.reduce((a, b) => a + b) / first.length).toBeCloseTo(mean, 1);
});

test.each(random)("%s with a seed draws the same after each load", async (operator, inputs, attributes, mean) => {
  async function twoDraws(seed) {
    const testCase = { operator, inputs, attributes: { ...attributes, seed }, outputs: 1 };
    const loaded = await loadOnnx(modelOfCase(allFixed(testCase), ["float32"]).bytes);
    return [await (await loaded.run()).out0.data(), await (await loaded.run()).out0.data()];
  }
  const [first, second] = await twoDraws(5);
  expect(await twoDraws(5)).toEqual([first, second]);
  expect(second).not.toEqual(first);
  expect((await twoDraws(6))[0]).not.toEqual(first);
  expect(first.reduce((a, b) => a + b) / first.length).toBeCloseTo(mean, 1);
});

const listNodes = [
  node("SplitToSequence", "x", "parts", { keepdims: 0 }),
  node("SequenceErase", "parts zero", "fewer"),
  node("SequenceEmpty", "", "empty"),
  node("SequenceLength", "empty", "none"),
  node("SequenceAt", "parts none", "first"),
  node("SequenceInsert", "fewer first", "turned"),
  node("SequenceMap", "turned", "negated", { body: negate }),
  node("Optional", "negated", "maybe"),
  node("OptionalHasElement", "maybe", "has"),
  node("OptionalGetElement", "maybe", "surely"),
  node("ConcatFromSequence", "surely", "y", { axis: 0, new_axis: 1 }),
  node("SequenceConstruct", "x y", "pair"),
  node("ConcatFromSequence", "pair", "z", { axis: 0 }),
];

test("sequences and optionals pass between nodes", async () => {
  const loaded = await loadOnnx(
    model({ nodes: listNodes, outputs: { z: "float32", has: "bool" }, initializers: { zero: longs(0) } }),
  );
  const { z, has } = await loaded.run({ x: toTensor(floats([1, 2, 3])) });
  expect([await z.toArray(), await has.item()]).toEqual([[1, 2, 3, -2, -3, -1], true]);
});

test("every operator has a case", () => {
  const tested = new Set([
    ...[...cases.values()].map(({ operator }) => operator),
    ...[...worked, ...random].map(([operator]) => operator),
    ...listNodes.map(({ opType }) => opType),
    // These are in run.test.ts.
    ...["If", "Loop"],
    // These are in classical.test.ts.
    ...["ai.onnx.ml.CategoryMapper", "ai.onnx.ml.ZipMap"],
  ]);
  expect(
    families()
      .flatMap(([, table]) => Object.keys(table))
      .filter((name) => !tested.has(name)),
  ).toEqual([]);
});

test("the docs' table is the importer's; `node packages/onnx/scripts/write-table.mjs` writes it", () => {
  const page = readFileSync(PAGE, "utf8");
  expect(page).toContain("| Resizing | Resize, Upsample |");
  expect(page).toBe(withTable(page));
});
