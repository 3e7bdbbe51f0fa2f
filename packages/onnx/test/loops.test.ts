import { loadOnnx } from "@weft/onnx";
import { wasm } from "@weft/runtime-wasm";
import { grad, stats, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { recorded } from "./support/answers.mjs";
import { array, floats, graph, longs, model, node, real } from "./support/build.mjs";
import { cases } from "./support/cases.mjs";
import { outputsOf } from "./support/outputs.mjs";

const MAX = 2n ** 63n - 1n;
const [yes, no] = [array("bool", 1), array("bool", 0)];

describe("a Loop that counts up to x", () => {
  const body = graph({
    inputs: { i: "int64", go: "bool", value: "float32" },
    outputs: { again: null, next: null, seen: null },
    nodes: [node("Add", "value one", "next"), node("Less", "next x", "again"), node("Identity", "i", "seen")],
  });
  const outputs = { last: "float32", all: "int64" };
  const [start, one] = [floats(0), floats(1)];
  const after = (count) => [floats(count), longs(Array.from({ length: count }, (_, i) => BigInt(i)))];

  test.each([
    [longs(10), undefined, 3, 3],
    [longs(2), undefined, 3, 2],
    [longs(100), undefined, 20, 20],
    [longs(20), yes, 100, 20],
    [longs([10]), array("bool", [1]), 3, 3],
    [longs(MAX), undefined, 3, 3],
    [longs(MAX), yes, 3, 3],
    [longs(10), no, 3, 0],
    [longs(0), yes, 3, 0],
    [longs(-1), undefined, 3, 0],
    [undefined, yes, 3, 3],
    [undefined, no, 3, 0],
    [undefined, undefined, 3, 3],
  ])("ends by its count or its condition: case %#", async (count, condition, end, iterations) => {
    const given = { ...(count && { count }), ...(condition && { condition }), x: floats(end) };
    const nodes = [node("Loop", [count ? "count" : "", condition ? "condition" : "", "start"], "last all", { body })];
    expect(await outputsOf({ nodes, outputs, initializers: { start, one } }, given)).toEqual(after(iterations));
    expect(await outputsOf({ nodes, outputs, initializers: { start, one, ...given } })).toEqual(after(iterations));
  });

  test("takes the greatest count from an attribute", async () => {
    const nodes = [
      node("Constant", "", "count", { value_int: MAX }),
      node("Loop", "count yes start", "last all", { body }),
    ];
    expect(await outputsOf({ nodes, outputs, initializers: { start, one, yes } }, { x: floats(3) })).toEqual(after(3));
  });
});

/** A loop of `count` iterations, whose body passes its condition on and has the scan output `item`. */
function scanning(count, nodes, { initializers = {}, counter = "int64", item = null, dtype = "float32" } = {}) {
  const body = graph({ inputs: { i: counter, go: "bool" }, outputs: { go: null, item }, nodes });
  return {
    nodes: [node("Loop", ["count", ""], "y", { body })],
    outputs: { y: dtype },
    initializers: { count: longs(count), ...initializers },
  };
}

test("a Loop that passes its condition on needs no waiting", async () => {
  const loaded = await loadOnnx(model(scanning(2, [node("Neg", "x", "item")])));
  expect(await loaded.forward({ x: tensor(1) }).y.toArray()).toEqual([-1, -1]);
});

test("a Loop's body may declare its counter as a vector", async () => {
  const description = scanning(2, [node("Identity", "i", "item")], { counter: ["int64", [1]], dtype: "int64" });
  expect(await outputsOf(description)).toEqual([longs([0n, 1n], [2, 1])]);
});

describe("a long loop is one node of the graph", () => {
  const state = { inputs: { i: "int64", go: "bool", value: "float32" } };
  const counting = (count, nodes, outputs, names = "y") => {
    const body = graph({ ...state, outputs, nodes: [node("Add", "value x", "next"), ...nodes] });
    const initializers = { count: longs(count), start: floats(0), end: floats(500) };
    return model({ nodes: [node("Loop", ["count", "", "start"], names, { body })], initializers });
  };
  const stacking = (count) => counting(count, [], { go: null, next: null, value: null }, "last y");
  const summing = (count) => {
    const outputs = { next: null, value: null };
    const body = graph({ inputs: { value: null, row: null }, outputs, nodes: [node("Add", "value row", "next")] });
    const nodes = [
      node("Expand", "x shape", "rows"),
      node("Scan", "start rows", "last y", { body, num_scan_inputs: 1 }),
    ];
    return model({ nodes, initializers: { shape: longs([count]), start: floats(0) } });
  };

  test.each([stacking, summing])("with rows, and a gradient: %o", async (describing) => {
    const device = await wasm({ threads: 1 });
    const x = tensor(2, { device, requiresGrad: true });
    const { y } = (await loadOnnx(describing(3000), { device })).forward({ x });
    expect(await y.toArray()).toEqual(Array.from({ length: 3000 }, (_, i) => 2 * i));
    expect(stats(device).kernelsCompiled).toBeLessThan(8);
    expect(await grad(y.slice(-1), x)[0].item()).toBe(2999);
  });

  test("if its data ends it, which then needs no waiting", async () => {
    for (const [count, last] of [
      [MAX, 501],
      [100, 300],
    ]) {
      const loaded = await loadOnnx(counting(count, [node("Less", "next end", "again")], { again: null, next: null }));
      expect(await loaded.forward({ x: tensor(3) }).y.item()).toBe(last);
    }
  });

  test("and draws anew in each iteration, from a stream of its own too", async () => {
    const nodes = [node("RandomUniformLike", "x", "item", { seed: real(1) })];
    const loaded = await loadOnnx(counting(40, nodes, { go: null, next: null, item: null }, "last y"));
    expect(new Set(await loaded.forward({ x: tensor(1) }).y.toArray()).size).toBe(40);
  });

  test("unless what it carries grows", async () => {
    const body = graph({
      ...state,
      outputs: { go: null, next: null },
      nodes: [node("Concat", "value x", "next", { axis: 0 })],
    });
    const description = {
      nodes: [node("Loop", ["count", "", "x"], "y", { body })],
      initializers: { count: longs(18) },
    };
    expect(await outputsOf(description, { x: floats([7]) })).toEqual([floats(Array(19).fill(7))]);
  });
});

describe("with no iterations", () => {
  const branch = graph({ outputs: { inner: null }, nodes: [node("Shape", "x", "inner")] });

  // biome-ignore format: a case a line
  test.each([
    ["its counter", [node("Identity", "i", "item")], null, longs([])],
    ["a comparison", [node("Less", "x x", "item")], null, array("bool", [], [0, 0, 3])],
    ["a row that is not there", [node("Gather", "x i", "row"), node("Cast", "row", "item", { to: 6 })], null, array("int32", [])],
    ["a branch on data", [node("ReduceSum", "x", "sum"), node("IsNaN", "sum", "flag"), node("If", "flag", "item", { then_branch: branch, else_branch: branch })], null, longs([])],
    ["a declared shape", [node("Shape", "x", "item")], ["int64", [2]], longs([], [0, 2])],
  ])("a Loop that would give %s has its type", async (_, nodes, item, answer) => {
    expect(await outputsOf(scanning(0, nodes, { item, dtype: answer.dtype }), { x: floats([], [0, 3]) })).toEqual([answer]);
  });

  test("the type that an operator of the user's gives is found too", async () => {
    const operators = { Rank: (n) => n.input(0).argmax(0) };
    const description = scanning(0, [node("Rank", "x", "item")], { dtype: "int32" });
    expect(await outputsOf(description, { x: floats([1, 2]) }, { operators })).toEqual([array("int32", [])]);
  });

  test("a carried value's shape counts only where the body declares it, since it could change", async () => {
    for (const [carried, shape] of [
      ["int64", [0]],
      [
        ["int64", [2]],
        [0, 2],
      ],
    ]) {
      const body = graph({
        inputs: { i: "int64", go: "bool", v: carried },
        outputs: { go: null, v: null, item: null },
        nodes: [node("Neg", "v", "item")],
      });
      const description = { nodes: [node("Loop", ["count", "", "x"], "last y", { body })], outputs: { y: "int64" } };
      expect(await outputsOf(description, { count: longs(0), x: longs([1, 2]) })).toEqual([longs([], shape)]);
    }
  });

  const body = graph({
    inputs: { row: null },
    outputs: { item: null },
    nodes: [node("Cast", "row", "item", { to: 7 })],
  });

  test("a Scan's output has its type and its shape", async () => {
    const nodes = [node("Scan", "x", "y", { body, num_scan_inputs: 1, scan_output_axes: [1] })];
    expect(await outputsOf({ nodes, outputs: { y: "int64" } }, { x: floats([], [0, 3]) })).toEqual([longs([], [3, 0])]);
  });

  test("so has that of an empty batch, before opset 9", async () => {
    const nodes = [node("Scan", ["", "x"], "y", { body, num_scan_inputs: 1 })];
    const outputs = await outputsOf({ opset: 8, nodes, outputs: { y: "int64" } }, { x: floats([], [0, 2, 3]) });
    expect(outputs).toEqual([longs([], [0, 2, 3])]);
  });

  test("each operator's outputs have the types that ONNX Runtime gives them", async () => {
    const [found, wanted] = [{}, {}];
    for (const [name, { operator, opset, inputs, attributes }] of cases) {
      const dtypes = recorded.get(name).map(([dtype]) => dtype);
      const [names, results] = [inputs.map((given, i) => (given ? `in${i}` : "")), dtypes.map((_, i) => `out${i}`)];
      const inner = graph({
        inputs: { i: "int64", go: "bool" },
        // With the shapes declared nothing is run, so the types can come only from the importer's rules.
        outputs: { go: null, ...Object.fromEntries(results.map((result) => [result, ["undefined", []]])) },
        nodes: [node(operator, names, results, attributes)],
      });
      const stacks = results.map((result) => `${result}s`);
      const outputs = await outputsOf({
        opset,
        nodes: [node("Loop", ["count", ""], stacks, { body: inner })],
        outputs: Object.fromEntries(stacks.map((stack, i) => [stack, dtypes[i]])),
        initializers: {
          count: longs(0),
          ...Object.fromEntries(names.map((each, i) => [each, inputs[i]]).filter(([each]) => each)),
        },
      });
      found[name] = outputs.map(({ dtype }) => dtype);
      wanted[name] = dtypes;
    }
    expect(found).toEqual(wanted);
  });
});
