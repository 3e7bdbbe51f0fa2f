import { reference } from "@weft/codegen";
import { loadOnnx } from "@weft/onnx";
import { wasm } from "@weft/runtime-wasm";
import { stats, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { isFull } from "../../../tools/repo/src/effort.mjs";
import { recorded } from "./support/answers.mjs";
import { array, CODES, floats, graph, longs, model, node, real } from "./support/build.mjs";
import { cases } from "./support/cases.mjs";
import { outputsOf, outputsOfCase } from "./support/outputs.mjs";

const halves = (values, shape) => array("float16", values, shape);
const outputs = { y: "float16" };

const cpu = await wasm({ threads: 1 });
// The interpreter, on a target with workgroups as a GPU has.
const gpu = reference({ target: { workgroups: { maxThreads: 64 } } });

const piecewiseNorm = (from, into) => [
  node("ReduceMean", from, "mean"),
  node("Sub", [from, "mean"], "centred"),
  node("Pow", "centred two", "squares"),
  node("ReduceMean", "squares", "variance"),
  node("Sqrt", "variance", "deviation"),
  node("Div", "centred deviation", into),
];
const [two, identity] = [halves(2), halves([1, 0, 0, 1], [2, 2])];
const squared = node("Mul", "x x", "big");
const back = (from) => node("Div", [from, "x"], "y");

// biome-ignore format: a case a line
const everywhere = [
  ["a norm in pieces", piecewiseNorm("x", "y"), { two }, halves([300, -300]), [1, -1]],
  ["a norm in pieces between products", [node("MatMul", "x identity", "a"), ...piecewiseNorm("a", "b"), node("MatMul", "b identity", "y")], { two, identity }, halves([300, -300]), [1, -1]],
  ["Mean", [node("Mean", "x x", "y")], {}, halves([40000]), [40000]],
  ["Sum", [node("Sum", "x x w", "y")], { w: halves([-40000]) }, halves([40000]), [40000]],
  ["a softmax in pieces", [node("Exp", "x", "e"), node("ReduceSum", "e", "sum"), node("Div", "e sum", "y")], {}, halves([20, 20]), [0.5, 0.5]],
  ["a product and its scale", [node("MatMul", "x x", "big"), back("big")], {}, halves([300], [1, 1]), [300]],
  ["views and joins", [squared, node("Concat", "big x", "both", { axis: 0 }), node("Transpose", "both", "turned"), back("turned")], {}, halves([300]), [300, 1]],
  ["a cast to float32", [squared, node("Cast", "big", "wide", { to: 1 }), node("Sqrt", "wide", "root"), node("Cast", "root", "y", { to: 10 })], {}, halves([300]), [300]],
  ["weights that are folded", [node("Mul", "w w", "big"), back("big")], { w: halves([300]) }, halves([300]), [300]],
  ["a wait for data", [squared, node("NonZero", "x", "at"), node("Gather", "big at", "picked"), back("picked")], {}, halves([300]), [300]],
  ["a convolution and its batch norm", [node("Conv", "x w", "sums"), node("BatchNormalization", "sums scale zero zero zero", "y")], { w: halves([30], [1, 1, 1]), scale: halves([8]), zero: halves([0]) }, halves([0.01], [1, 1, 1]), [759]],
  ["a residual and its norm", [node("com.microsoft.SkipSimplifiedLayerNormalization", "x x w", "y")], { w: halves([1, 1]) }, halves([40000, -40000], [1, 1, 2]), [1, -1]],
];

describe.each([
  ["a CPU", cpu],
  ["a GPU", gpu],
])("on %s", (_, device) => {
  test.each(everywhere)("nothing overflows within %s", async (_name, nodes, initializers, x, values) => {
    const [y] = await outputsOf({ nodes, initializers, outputs }, { x }, { device });
    expect([y.dtype, y.values]).toEqual(["float16", values]);
  });

  // biome-ignore format: a case a line
  test.each([
    ["an output", [node("Add", "x one", "y")], halves([2048])],
    ["a Cast", [node("Add", "x one", "sum"), node("Cast", "sum", "cast", { to: 10 }), node("Sub", "cast x", "y")], halves([0])],
    ["a CastLike", [node("Neg", "x", "like"), node("CastLike", "wide like", "cast"), node("Sub", "cast x", "y")], halves([0])],
    ["the input of a BitCast", [node("Add", "x one", "sum"), node("BitCast", "sum", "y", { to: CODES.uint16 })], array("uint16", [0x6800])],
  ])("%s is rounded", async (_name, nodes, answer) => {
    const description = { nodes, initializers: { one: halves([1]), wide: floats([2049]) }, outputs: { y: answer.dtype } };
    expect(await outputsOf(description, { x: halves([2048]) }, { device })).toEqual([answer]);
  });
});

test("what a product reads is stored in 16 bits on a GPU alone", async () => {
  const nodes = [node("Add", "x one", "sums"), node("MatMul", "sums signs", "y")];
  const description = { nodes, outputs, initializers: { one: halves([1, 0]), signs: halves([1, -1]) } };
  const x = halves([2048, 2048]);
  expect(await outputsOf(description, { x }, { device: cpu })).toEqual([halves(1)]);
  expect(await outputsOf(description, { x }, { device: gpu })).toEqual([halves(0)]);
});

test("bfloat16 is treated alike", async () => {
  const nodes = [node("Add", "x one", "sum"), node("Sub", "sum x", "y")];
  const description = { nodes, outputs: { y: "bfloat16" }, initializers: { one: array("bfloat16", [1]) } };
  expect(await outputsOf(description, { x: array("bfloat16", [1024]) })).toEqual([array("bfloat16", [1])]);
});

test("a loop's state, a function and an operator of the user's work in float32", async () => {
  const functions = [
    { domain: "local", name: "Next", input: ["a", "b"], output: ["c"], node: [node("Plus", "a b", "c")] },
  ];
  const body = graph({
    inputs: { i: "int64", go: "bool", value: "float16" },
    outputs: { go: "bool", next: "float16", value: "float16" },
    nodes: [node("local.Next", "value one", "next")],
  });
  const description = {
    functions,
    nodes: [node("Loop", ["count", "", "x"], "y all", { body })],
    outputs: { y: "float16", all: "float16" },
    initializers: { count: longs(20), one: halves(1) },
  };
  const operators = { Plus: (n) => n.input(0).add(n.input(1)) };
  const [y, all] = await outputsOf(description, { x: halves(2048) }, { operators });
  expect([y, all.dtype, all.values.at(-2)]).toEqual([halves(2068), "float16", 2066]);
});

test("a gradient comes back through a norm in pieces, in float16", async () => {
  const nodes = [node("Mul", "x w", "a"), ...piecewiseNorm("a", "y")];
  const loaded = await loadOnnx(
    model({ nodes, inputs: { x: "float16" }, outputs, initializers: { two, w: halves([1, 1, 1]) } }),
  );
  const w = loaded.initializers.w.requiresGrad_();
  loaded
    .forward({ x: tensor([300, 0, -300], { dtype: "float16" }) })
    .y.slice(0)
    .backward();
  expect(w.grad.dtype.name).toBe("float16");
  // The slope of the first result in the first input is sqrt(1.5) / 6 / 300.
  expect((await w.grad.data())[0]).toBeCloseTo(Math.sqrt(1.5) / 6, 3);
});

test.each([
  [
    "a transposed product",
    [node("Transpose", "w", "t"), node("MatMul", "x t", "y")],
    () => halves(Array(512).fill(1), [1, 512]),
  ],
  ["a table of embeddings", [node("Gather", "w x", "row"), node("Neg", "row", "y")], () => longs([3])],
])("the weights of %s stay in 16 bits", async (_, nodes, input) => {
  const [device, { dtype, shape, values }] = [await wasm({ threads: 1 }), input()];
  const w = { dtype: "float16", shape: [512, 512], fields: { rawData: new Uint8Array(2 * 512 * 512) } };
  const loaded = await loadOnnx(model({ nodes, inputs: { x: dtype }, outputs, initializers: { w } }), { device });
  await loaded.run({ x: tensor(values, { dtype, shape, device }) });
  // The weights and a packed copy take 4 bytes an element. Either in float32 would make it 6.
  expect(stats(device).peakBytes).toBeLessThan(5 * 512 * 512);
});

test("a batch norm is not folded into weights that it would make infinite", async () => {
  const nodes = [
    node("Conv", "x w", "sums"),
    node("BatchNormalization", "sums scale zero zero one", "y", { epsilon: real(0) }),
  ];
  const initializers = {
    w: floats([2 ** 100], [1, 1, 1]),
    scale: floats([2 ** 100]),
    zero: floats([0]),
    one: floats([1]),
  };
  const [y] = await outputsOf({ nodes, initializers }, { x: floats([2 ** -100], [1, 1, 1]) });
  expect(y.values).toEqual([2 ** 100]);
});

// These have float32 by definition, or their cases have inputs that float16 does not hold.
const NOT_IN_HALF = /^ai\.onnx\.ml|Quant|QLinear|QGemm|QAtt|Integer|NonMax|TfIdf|Window|Mel|Resize|Upsample|^Constant/;
const floatCases = [...cases].filter(
  ([name, { inputs }]) => !NOT_IN_HALF.test(name) && inputs.some((given) => given?.dtype === "float32"),
);

test.each(floatCases.filter(([name]) => isFull || name.endsWith("#1")))(
  "%s in float16 is its float32 result, rounded once",
  async (name, testCase) => {
    const inputs = testCase.inputs.map((given) =>
      given?.dtype === "float32" ? { ...given, dtype: "float16" } : given,
    );
    // A layer norm's statistics stay in float32.
    const answers = recorded
      .get(name)
      .map(([dtype, ...rest], i) => [
        dtype === "float32" && !(i > 0 && name.startsWith("LayerNorm")) ? "float16" : dtype,
        ...rest,
      ]);
    const got = await outputsOfCase(
      { ...testCase, inputs },
      answers.map(([dtype]) => dtype),
    );
    for (const [i, [dtype, shape, values]] of answers.entries()) {
      const near = got[i].values
        .map(Number)
        .map((value, k) => (Math.abs(value - values[k]) <= 2e-5 + 2 ** -11 * Math.abs(values[k]) ? values[k] : value));
      expect({ ...got[i], values: near }).toEqual({ dtype, shape, values });
    }
  },
);
