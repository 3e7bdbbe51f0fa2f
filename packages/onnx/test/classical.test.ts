import { readFileSync } from "node:fs";
import { loadOnnx } from "@weft/onnx";
import { IndexError, jit, stats, Tensor, tensor, zeros } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { array, floats, longs, model, node, real } from "./support/build.mjs";
import { outputsOfCase } from "./support/outputs.mjs";

const file = (name) => readFileSync(new URL(`./support/classical/${name}`, import.meta.url));
const load = (name) => loadOnnx(file(`${name}.onnx`));
const near = (values) => values.map((value) => expect.closeTo(value, 4));
const strings = (values, shape) => array("string", values, shape);

// `scripts/export-classical.py` writes these.
const exports = String(file("predictions.jsonl"))
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

/** Rows of strings as they are, and rows of numbers, with null for NaN, as a tensor. */
const inputOf = (rows) => (typeof rows[0][0] === "string" ? rows : tensor(rows.map((row) => row.map((x) => x ?? NaN))));

describe("a default export predicts what its library does", () => {
  test.each(exports)("$name", async ({ name, inputs, predicted, classes, probabilities }) => {
    const loaded = await load(name);
    const feeds = Object.fromEntries(Object.entries(inputs).map(([key, rows]) => [key, inputOf(rows)]));
    const [first, scores] = Object.values(await loaded.run(feeds));
    if (!classes) return expect([...(await first.data())]).toEqual(near(predicted));
    if (typeof classes[0] === "string") expect(first).toEqual(predicted);
    else expect(await first.toArray()).toEqual(predicted.map(BigInt));
    // XGBoost's exporter alone writes no ZipMap.
    if (name.startsWith("xgboost")) return expect(await scores.toArray()).toEqual(probabilities.map(near));
    expect(scores).toEqual(probabilities.map((row) => Object.fromEntries(near(row).map((p, i) => [classes[i], p]))));
  });

  test.each(exports.filter(({ name }) => name.includes("classes")))("$name, for no rows", async ({ name, inputs }) => {
    const outputs = await (await load(name)).run({ [Object.keys(inputs)[0]]: zeros([0, 3]) });
    for (const output of Object.values(outputs))
      expect(output instanceof Tensor ? await output.toArray() : output).toEqual([]);
  });
});

describe("strings and maps", () => {
  test("are named among the inputs and outputs", async () => {
    const { inputs, outputs } = await load("columns");
    expect([...inputs, ...outputs].map(({ kind }) => kind)).toEqual([undefined, "strings", "strings", "maps"]);
  });

  test.each([
    [undefined, /"colour" must be strings \[\?, 1\], but is missing/],
    [[["red"], []], /its arrays differ in length/],
    [[[1]], /in nested arrays, but has 1/],
    [zeros([1, 1], { dtype: "int32" }), /in nested arrays, but has/],
    [["red"], /but has the shape \[1\]/],
  ])("a wrong input says what was expected: %#", async (colour, message) => {
    await expect((await load("columns")).run({ size: zeros([1, 1]), colour })).rejects.toThrow(message);
  });

  test("forward gives maps as a matrix with a gradient, and refuses strings", async () => {
    const [numbers, words] = [await load("logistic-two-classes"), await load("logistic-pipeline")];
    const X = tensor([[0.5, 1, -1]], { requiresGrad: true });
    const [map] = (await numbers.run({ X })).output_probability;
    const scores = jit((x) => numbers.forward({ X: x }).output_probability)(X);
    expect(await scores.toArray()).toEqual([near([map[0], map[1]])]);
    scores.slice(0, 1).backward();
    expect((await X.grad.data())[0]).toBeGreaterThan(0);
    expect(() => words.forward({ X })).toThrow(/"output_label" holds strings.*use run/);
  });

  test("strings that the model has never seen keep their identity, in runs that overlap", async () => {
    const nodes = [node("Equal", "a b", "same"), node("Where", "same word b", "y")];
    const description = {
      nodes,
      inputs: { a: "string", b: "string" },
      outputs: { y: "string" },
      initializers: { word: strings("=") },
    };
    const loaded = await loadOnnx(model(description));
    const runs = [loaded.run({ a: ["x", "y", "="], b: ["x", "ž", ""] }), loaded.run({ a: "p", b: "q" })];
    expect(await Promise.all(runs)).toEqual([{ y: ["=", "ž", ""] }, { y: "q" }]);
    expect(loaded.initializers).toEqual({});
  });

  // biome-ignore format: a case a line
  test.each([
    ["CategoryMapper", ["b", "?"], { cats_strings: ["a", "b"], cats_int64s: [4, 5] }, [5n, -1n]],
    ["CategoryMapper", [4n, 0n], { cats_strings: ["a", "b"], cats_int64s: [4, 5] }, ["a", "_Unused"]],
    ["LabelEncoder", ["b", "?"], { classes_strings: ["a", "b"], default_int64: 9 }, [1n, 9n]],
    ["LabelEncoder", [1n, 2n], { classes_strings: ["a", "b"], default_string: "?" }, ["b", "?"]],
    ["LabelEncoder", ["a", "b"], { keys_strings: ["a", "a"], values_strings: ["b", "c"] }, ["c", "_Unused"]],
    ["LabelEncoder", ["a", "b"], { keys_tensor: strings(["b"]), values_tensor: longs([3]), default_tensor: longs([8]) }, [8n, 3n]],
  ])("%s maps %s", async (operator, given, attributes, answer) => {
    const [x, y] = [given, answer].map(([first]) => (typeof first === "string" ? "string" : "int64"));
    const loaded = await loadOnnx(model({ nodes: [node(`ai.onnx.ml.${operator}`, "x", "y", attributes)], inputs: { x }, outputs: { y } }));
    const outputs = await loaded.run({ x: x === "string" ? given : tensor(given) });
    expect(y === "string" ? outputs.y : await outputs.y.toArray()).toEqual(answer);
  });

  const zip = node("ai.onnx.ml.ZipMap", "x", "maps", { classlabels_strings: ["__proto__", "b"] });

  test("any label can be a key", async () => {
    const { maps } = await (await loadOnnx(model({ nodes: [zip], outputs: { maps: "maps" } }))).run({
      x: tensor([1, 2]),
    });
    expect(maps.map(Object.entries)).toEqual([
      [
        ["__proto__", 1],
        ["b", 2],
      ],
    ]);
  });

  test.each([
    [{ nodes: [node("Cast", "x", "y", { to: 1 })], inputs: { x: "string" } }, /strings as an input to Cast, at "y"/],
    [
      { nodes: [node("Unique", "x", "y")], inputs: { x: "string" }, outputs: { y: "string" } },
      /strings as an input to Unique/,
    ],
    [{ nodes: [zip, node("Shape", "maps", "y")] }, /maps as an input to Shape/],
    [{ nodes: [node("Identity", "x", "y")], inputs: { x: "string" } }, /"y" is declared as float32, but holds strings/],
    [{ nodes: [node("Identity", "x", "y")], outputs: { y: "string" } }, /output of type string/],
  ])("are refused where they would pass for numbers: %#", (description, message) =>
    expect(loadOnnx(model(description))).rejects.toThrow(message),
  );
});

/** One tree with one branch on the first feature, whose true leaf is 1 and false leaf 2. */
const stump = (prefix, ids, weights, rest = {}) => ({
  ...{ nodes_treeids: [0, 0, 0], nodes_nodeids: [0, 1, 2], nodes_featureids: [0, 0, 0], nodes_values: [0.5, 0, 0] },
  ...{ nodes_modes: ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_truenodeids: [1, 0, 0], nodes_falsenodeids: [2, 0, 0] },
  ...{ [`${prefix}_treeids`]: [0, 0], [`${prefix}_nodeids`]: [1, 2], [`${prefix}_ids`]: ids },
  [`${prefix}_weights`]: real(weights),
  ...rest,
});
const bothSides = floats([0, 1], [2, 1]);
const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const run = (operator, x, attributes, dtypes = ["float32"]) =>
  outputsOfCase({ operator: `ai.onnx.ml.${operator}`, inputs: [x], attributes }, dtypes);

describe("as the specification has it, where ONNX Runtime differs or lacks the type", () => {
  // biome-ignore format: a case a line
  test.each([
    ["a base value counts where no leaf votes", bothSides, stump("target", [0, 1], [1, 2], { n_targets: 2, base_values: [10, 20] }), [11, 20, 10, 22]],
    ["a single target is transformed", bothSides, stump("target", [0, 0], [1, 2], { post_transform: "LOGISTIC" }), [sigmoid(1), sigmoid(2)]],
    ["NaN follows its flag at BRANCH_NEQ", floats([NaN]), stump("target", [0, 0], [1, 2], { nodes_modes: ["BRANCH_NEQ", "LEAF", "LEAF"] }), [2]],
    ["features may be integers", longs([0, 1], [2, 1]), stump("target", [0, 0], [1, 2]), [1, 2]],
    ["the root need not come first", bothSides, stump("target", [0, 0], [1, 2], { nodes_nodeids: [2, 1, 0], nodes_modes: ["LEAF", "LEAF", "BRANCH_LEQ"], nodes_truenodeids: [0, 0, 1], nodes_falsenodeids: [0, 0, 2] }), [1, 2]],
  ])("%s", async (_, x, attributes, values) => {
    expect((await run("TreeEnsembleRegressor", x, attributes))[0].values).toEqual(near(values));
  });

  // biome-ignore format: a case a line
  test.each([
    ["margins that are all positive", [0, 0], [0.25, 2], { post_transform: "LOGISTIC" }, [7n, 7n], [-0.25, 0.25, -2, 2].map(sigmoid)],
    ["a tie, which the first wins", [0, 0], [0.5, 0.75], {}, [5n, 7n], [0.5, 0.5, 0.25, 0.75]],
    ["votes for the second alone", [1, 1], [0.25, 0.75], {}, [5n, 7n], [0, 0.25, 0, 0.75]],
    ["votes for both", [0, 1], [1, 1], {}, [5n, 7n], [1, 0, 0, 1]],
  ])("two classes with %s", async (_, ids, weights, rest, labels, scores) => {
    const attributes = stump("class", ids, weights, { classlabels_int64s: [5, 7], ...rest });
    const outputs = await run("TreeEnsembleClassifier", bothSides, attributes, ["int64", "float32"]);
    expect(outputs.map(({ values }) => values)).toEqual([labels, near(scores)]);
  });

  test("a linear classifier's one margin becomes two probabilities", async () => {
    const attributes = {
      coefficients: [2.5],
      intercepts: [-0.5],
      classlabels_ints: [5, 7],
      post_transform: "LOGISTIC",
    };
    const outputs = await run("LinearClassifier", longs([0, 1], [2, 1]), attributes, ["int64", "float32"]);
    expect(outputs.map(({ values }) => values)).toEqual([[5n, 7n], near([0.5, -0.5, -2, 2].map(sigmoid))]);
  });
});

// biome-ignore format: a case a line
test.each([
  ["TreeEnsembleRegressor", stump("target", [0, 0], [1, 2], { nodes_featureids: [1, 0, 0] }), /need 2 features, but a row has 1/],
  ["TreeEnsembleRegressor", stump("target", [0, 0], [1, 2], { nodes_truenodeids: [9, 0, 0] }), /the tree 0 has no node 9/],
  ["TreeEnsembleRegressor", stump("target", [0, 0], [1, 2], { nodes_truenodeids: [0, 0, 0] }), /has a cycle/],
  ["TreeEnsembleRegressor", stump("target", [0, 0], [1, 2], { nodes_modes: ["BRANCH_LEQ", "BRANCH_LEQ", "LEAF"], nodes_truenodeids: [1, 1, 0], nodes_falsenodeids: [2, 2, 0] }), /has a cycle/],
  ["TreeEnsembleRegressor", stump("target", [0, 0], [1, 2], { nodes_nodeids: [0, 1, 1] }), /has the node 1 twice/],
  ["TreeEnsembleRegressor", stump("target", [0, 0], [1, 2], { nodes_values: [0.5] }), /"nodes_values" has 1 entries, but "nodes_treeids" has 3/],
  ["TreeEnsembleRegressor", stump("target", [0, 0], [1, 2], { nodes_modes: ["ODD", "LEAF", "LEAF"] }), /mode is "ODD"/],
  ["TreeEnsembleRegressor", stump("target", [0, 3], [1, 2], { n_targets: 2 }), /votes for the target 3, but there are 2/],
  ["TreeEnsembleRegressor", stump("target", [0, 1], [1, 2], { base_values: [1, 2, 3] }), /3 base values for 2 targets/],
  ["LinearRegressor", { coefficients: [0.5, 1] }, /"coefficients" has 2 numbers, but \[1, 1\] are needed/],
  ["OneHotEncoder", { cats_strings: ["a"] }, /its input must hold strings/],
])("a %s that does not fit says why: case %#", (operator, attributes, message) =>
  expect(run(operator, bothSides, attributes)).rejects.toThrow(message),
);

test("an unknown category is an error where the model says so", async () => {
  await expect(run("OneHotEncoder", longs([2, 3]), { cats_int64s: [2], zeros: 0 })).rejects.toThrow(IndexError);
});

test("hundreds of deep trees take no device memory, and one plan serves every row of integers", async () => {
  // Each tree is a chain, which counts the splits below the feature.
  const [count, depth] = [200, 60];
  const size = 2 * depth + 1;
  const each = (of) => Array.from({ length: count * size }, (_, i) => of(i % size, Math.floor(i / size)));
  const [trees, ids] = [each((_, tree) => tree), each((id) => id)];
  const forest = {
    ...{
      nodes_treeids: trees,
      nodes_nodeids: ids,
      nodes_featureids: each(() => 0),
      nodes_values: each((id) => id / 2),
    },
    ...{ nodes_truenodeids: each((id) => id + 1), nodes_falsenodeids: each((id) => id + 2) },
    nodes_modes: each((id) => (id % 2 === 0 && id < 2 * depth ? "BRANCH_LEQ" : "LEAF")),
    ...{
      target_treeids: trees,
      target_nodeids: ids,
      target_ids: each(() => 0),
      target_weights: real(each((id) => id >> 1)),
    },
  };
  let traces = 0;
  function Count(n) {
    traces++;
    return n.input(0);
  }
  const nodes = [node("Count", "x", "same"), node("ai.onnx.ml.TreeEnsembleRegressor", "same", "y", forest)];
  const loaded = await loadOnnx(model({ nodes, inputs: { x: "int64" } }), { operators: { Count } });
  const predict = async (x) => (await loaded.run({ x: tensor([[BigInt(x)]]) })).y.item();
  const before = stats().liveBytes;
  expect([await predict(0), await predict(1)]).toEqual([0, count]);
  const warm = traces;
  expect([await predict(37), await predict(1000)]).toEqual([37 * count, depth * count]);
  expect(traces).toBe(warm);
  expect(stats().liveBytes - before).toBeLessThan(10_000);
});
