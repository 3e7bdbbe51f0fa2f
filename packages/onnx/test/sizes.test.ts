// Models whose inputs change size. Each run must give what a new model gives, and few may need a trace.
import { loadOnnx } from "@weft/onnx";
import { dim, jit, ShapeError, TraceError } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { effort, isFull } from "../../../tools/repo/src/effort.mjs";
import { recorded } from "./support/answers.mjs";
import { array, floats, graph, longs, model, modelOfCase, node, toTensor } from "./support/build.mjs";
import { cases } from "./support/cases.mjs";
import { resized, runInTurn, sizesIn } from "./support/sizes.mjs";

const MAX = 2n ** 63n - 1n;
const count = (shape) => shape.reduce((a, b) => a * b, 1);
const wave = (...shape) =>
  floats(
    Array.from({ length: count(shape) }, (_, i) => Math.sin(7 * i + shape.length)),
    shape,
  );
const sum = (runs, key) => runs.reduce((total, run) => total + run[key], 0);

/** Whole numbers from `least` to `most`, the same ones in every run. */
function drawing(seed) {
  let state = seed;
  return (least, most) => {
    state = (state * 48271) % (2 ** 31 - 1);
    return least + (state % (most - least + 1));
  };
}

async function expectRight(bytes, sequence) {
  const runs = await runInTurn(bytes, sequence);
  for (const { got, want } of runs) expect(got).toEqual(want);
  return runs;
}

const numbers = Object.fromEntries(
  [-1, 0, 1, 2, 3, 4].flatMap((value) => [
    [`${value}`, longs(value)],
    [`[${value}]`, longs([value])],
  ]),
);

/** A model from its nodes. Every input and output holds floats, and "2" and "[2]" are a scalar and a vector. */
const modelOf = (inputs, nodes, initializers = {}) =>
  model({
    inputs: Object.fromEntries(inputs.split(" ").map((name) => [name, "float32"])),
    initializers: { ...numbers, "[max]": longs([MAX]), ...initializers },
    nodes,
  });

/** The nodes that make `name` the size of an axis, as a scalar, and `[name]` the same as a vector. */
const sizeOf = (of, axis, name) => [
  node("Shape", of, `${name}.shape`),
  node("Gather", `${name}.shape ${axis}`, name),
  node("Unsqueeze", `${name} [0]`, `[${name}]`),
];

const branch = (operator) => graph({ outputs: { result: "float32" }, nodes: [node(operator, "x", "result")] });

// Each has its model, a draw of its inputs, and how many traces all sizes of 2 or more need, after the first size's own.
const families = {
  "a decoder with a cache, a causal mask and positions": {
    bytes: modelOf(
      "x past",
      [
        ...sizeOf("x", 0, "new"),
        ...sizeOf("past", 0, "old"),
        node("Add", "old new", "total"),
        node("Range", "old total 1", "places"),
        node("Gather", "table places", "rows"),
        node("Add", "x rows", "query"),
        node("Concat", "past query", "keys", { axis: 0 }),
        node("Range", "0 total 1", "columns"),
        node("Reshape", "places column", "lines"),
        node("Greater", "columns lines", "hidden"),
        node("Concat", "[new] [-1]", "wanted", { axis: 0 }),
        node("Equal", "wanted [-1]", "isFree"),
        node("Where", "isFree [1] wanted", "sizes"),
        node("Expand", "hidden sizes", "mask"),
        node("Shape", "query", "[width]", { start: -1 }),
        node("Cast", "[width]", "width", { to: 1 }),
        node("Sqrt", "width", "root"),
        node("Gemm", "query keys", "products", { transB: 1 }),
        node("Div", "products root", "scores"),
        node("Where", "mask low scores", "masked"),
        node("Softmax", "masked", "weights"),
        node("MatMul", "weights keys", "y"),
      ],
      { table: wave(40, 4), column: longs([-1, 1]), low: floats(-1e9) },
    ),
    draw: (between, least) => ({ x: wave(1, 4), past: wave(between(least, 30), 4) }),
    traces: 1,
  },
  "a recurrent layer, a Scan and a Loop, along the length": {
    bytes: modelOf(
      "x",
      [
        ...sizeOf("x", 0, "n"),
        node("Shape", "x", "[batch]", { start: 1, end: 2 }),
        node("Concat", "[batch] [-1]", "flat", { axis: 0 }),
        node("GRU", "x w w", "states", { hidden_size: 2, direction: "reverse" }),
        node("Scan", "states", "rows", {
          num_scan_inputs: 1,
          body: graph({
            inputs: { state: null },
            outputs: { row: null },
            nodes: [node("Reshape", "state flat", "row")],
          }),
        }),
        node("Loop", ["n", "", "rows"], "y", {
          body: graph({
            inputs: { i: "int64", go: "bool", sum: null },
            outputs: { go: null, next: null },
            nodes: [node("Gather", "rows i", "term"), node("Add", "sum term", "next")],
          }),
        }),
      ],
      { w: wave(1, 6, 2) },
    ),
    draw: (between, least) => ({ x: wave(between(least, 30), 2, 2) }),
    traces: 1,
  },
  "a mask that is one longer than the cache": {
    bytes: modelOf("past mask", [node("Concat", "past first", "all", { axis: 0 }), node("Mul", "all mask", "y")], {
      first: floats([5]),
    }),
    draw(between, least) {
      const length = between(least, 30);
      return { past: wave(length), mask: wave(length + 1) };
    },
    traces: 1,
  },
  "grouped attention, as ONNX Runtime's model builder writes it": {
    bytes: modelOf(
      "x past mask",
      [
        ...sizeOf("mask", 1, "length"),
        node("Cast", "length", "total", { to: 6 }),
        node("ReduceSum", "mask [1]", "counts", { keepdims: 0 }),
        node("Cast", "counts", "ends", { to: 7 }),
        node("Sub", "ends 1", "lasts"),
        node("Cast", "lasts", "last", { to: 6 }),
        node(
          "com.microsoft.GroupQueryAttention",
          ["x", "", "", "past", "past", "last", "total", "cos", "sin"],
          "y k v",
          {
            num_heads: 2,
            kv_num_heads: 1,
            do_rotary: 1,
          },
        ),
      ],
      { cos: wave(40, 2), sin: wave(40, 2) },
    ),
    draw(between, least) {
      const length = between(least, 30);
      const mask = floats(Array(length + 1).fill(1), [1, length + 1]);
      return { x: wave(1, 1, 16), past: wave(1, 1, length, 4), mask };
    },
    traces: 1,
  },
  "pools that pad, and round up": {
    bytes: modelOf("x", [
      node("AveragePool", "x", "means", { kernel_shape: [3], strides: [2], pads: [1, 0], ceil_mode: 1 }),
      node("MaxPool", "means", "y", { kernel_shape: [2], strides: [3], auto_pad: "SAME_LOWER" }),
    ]),
    draw: (between, least) => ({ x: wave(1, 2, between(least, 30)) }),
    traces: 1,
  },
  "a U-Net, whose levels meet only at even sizes": {
    bytes: modelOf(
      "x",
      [
        node("Conv", "x w", "down", { strides: [2, 2], auto_pad: "SAME_UPPER" }),
        node("Resize", ["down", "", "twice"], "up"),
        node("Add", "up x", "y"),
      ],
      { w: wave(2, 2, 3, 3), twice: floats([1, 1, 2, 2]) },
    ),
    draw: (between, least) => ({ x: wave(1, 2, least < 2 ? between(0, 5) : 2 * between(1, 4), 2 * between(5, 9)) }),
    traces: 1,
  },
  "sizes that are worked out in floats": {
    bytes: modelOf(
      "x",
      [
        node("Shape", "x", "shape"),
        node("Cast", "shape", "wide", { to: 1 }),
        node("Mul", "wide factor", "scaled"),
        node("Floor", "scaled", "floored"),
        node("Div", "floored divisor", "quotient"),
        node("Ceil", "quotient", "whole"),
        node("Cast", "whole", "sizes", { to: 7 }),
        node("Resize", ["x", "", "", "sizes"], "y", { mode: "linear" }),
      ],
      { factor: floats(2.5), divisor: floats(3) },
    ),
    draw: (between, least) => ({ x: wave(between(least, 40)) }),
    traces: 1,
  },
  "padding to a multiple, and a count of the elements": {
    bytes: modelOf("x", [
      ...sizeOf("x", 0, "n"),
      node("Mod", "[n] [4]", "rest"),
      node("Sub", "[4] rest", "missing"),
      node("Concat", "[0] missing", "pads", { axis: 0 }),
      node("Pad", "x pads", "padded", { mode: "edge" }),
      node("Concat", "[-1] [4]", "rows", { axis: 0 }),
      node("Reshape", "padded rows", "matrix"),
      node("Shape", "matrix", "sizes"),
      node("ReduceProd", "sizes", "count"),
      node("Cast", "count", "divisor", { to: 1 }),
      node("Div", "matrix divisor", "y"),
    ]),
    draw: (between, least) => ({ x: wave(between(least, 40)) }),
    traces: 1,
  },
  "a window of the last 8, backwards": {
    bytes: modelOf("x", [node("Slice", "x start [max]", "last"), node("Slice", "last [-1] end [0] step", "y")], {
      start: longs([-8]),
      end: longs([-MAX]),
      step: longs([-2]),
    }),
    draw: (between, least) => ({ x: wave(between(least, 16)) }),
    traces: 3,
  },
  "a branch on a size": {
    bytes: modelOf("x", [
      ...sizeOf("x", 0, "n"),
      node("Mod", "n 2", "parity"),
      node("Equal", "parity 0", "isEven"),
      node("If", "isEven", "y", { then_branch: branch("Neg"), else_branch: branch("Relu") }),
    ]),
    draw: (between, least) => ({ x: wave(between(least, 40)) }),
    traces: 2,
  },
  "a size that is needed after a read": {
    bytes: modelOf("x", [
      ...sizeOf("x", 0, "n"),
      node("Relu", "x", "positive"),
      node("NonZero", "positive", "found"),
      node("Cast", "found", "places", { to: 1 }),
      node("Concat", "[n] [1]", "repeats", { axis: 0 }),
      node("Tile", "places repeats", "y"),
    ]),
    draw: (between, least) => ({ x: wave(between(least, 12)) }),
    traces: 1,
    isInterpreted: true,
  },
};

describe.each(Object.entries(families))("%s", (_, { bytes, draw, traces, isInterpreted }) => {
  test("is traced for its first size, and then for each case and not each size", async () => {
    const between = drawing(1);
    const runs = await expectRight(
      bytes,
      Array.from({ length: effort(10, 60) }, () => draw(between, 2)),
    );
    expect(runs.filter(({ want }) => typeof want === "string")).toEqual([]);
    expect(sum(runs, "traces")).toBeLessThanOrEqual(1 + traces);
    const replays = runs.filter((run) => run.traces === 0);
    if (!isInterpreted) expect(sum(replays, "compilations")).toBe(0);
  });

  test("is right among sizes of 0 and 1, and sizes that it refuses", async () => {
    const between = drawing(2);
    const often = (least, most) =>
      between(0, 2) === 0 ? between(least, Math.min(least + 2, most)) : between(least, most);
    await expectRight(
      bytes,
      Array.from({ length: effort(8, 80) }, () => draw(often, 0)),
    );
  });
});

describe("a file that lies", () => {
  const adding = (a, b) =>
    model({ inputs: { a: ["float32", a], b: ["float32", b] }, nodes: [node("Add", "a b", "y")] });
  const pairs = (...sizes) => sizes.map(([a, b]) => ({ a: wave(...a), b: wave(...b) }));

  test("gives one name to sizes that differ", async () => {
    const sizes = [
      [2, 3],
      [4, 4],
      [5, 6],
      [9, 7],
      [8, 8],
      [3, 11],
    ].map(([a, b]) => [
      [a, 1],
      [1, b],
    ]);
    const runs = await expectRight(adding(["n", 1], [1, "n"]), pairs(...sizes));
    expect(runs.map(({ traces }) => traces)).toEqual([1, 1, 1, 0, 0, 0]);
  });

  test("gives odd names, or none, to sizes that agree or broadcast", async () => {
    const sizes = [
      [2, 2],
      [3, 3],
      [4, 1],
      [4, 5],
      [6, 6],
      [7, 1],
      [5000, 5000],
      [6000, 6000],
    ].map(([a, b]) => [[a], [b]]);
    const runs = await expectRight(adding(["past + 1"], [null]), pairs(...sizes));
    expect(runs[3].got).toBe("ShapeError");
    expect(runs.map(({ traces }) => traces).toSpliced(3, 1)).toEqual([1, 1, 1, 0, 0, 1, 0]);
  });
});

test("the first size keeps its own trace, and no size is traced twice", async () => {
  // The host lets go of a weight this large in the first trace, which must not count as a change.
  const bytes = modelOf("x", [node("Gather", "w 0", "row"), node("Mul", "x row", "y")], { w: wave(2 ** 19 + 1) });
  const runs = await expectRight(
    bytes,
    [3, 3, 4, 4, 3, 5].map((length) => ({ x: wave(length) })),
  );
  expect(runs.map(({ traces }) => traces)).toEqual([1, 0, 1, 0, 0, 0]);
});

test("a size that is refused leaves no mark", async () => {
  const bytes = modelOf("x", [node("Conv", "x w", "y")], { w: wave(2, 3, 1) });
  const sequence = [
    [4, 5],
    [3, 5],
    [2, 6],
    [3, 6],
    [3, 7],
  ].map((sizes) => ({ x: wave(1, ...sizes) }));
  const runs = await expectRight(bytes, sequence);
  expect(runs.map(({ got }) => got === "ShapeError")).toEqual([true, false, true, false, false]);
  expect(runs[4].traces).toBe(0);
});

test("a size that comes to 1 within the graph still broadcasts", async () => {
  const bytes = modelOf("x z", [node("Slice", "x [1] [max]", "rest"), node("Add", "rest z", "y")]);
  const sequence = [
    [4, 3],
    [5, 4],
    [2, 6],
    [7, 6],
    [2, 9],
  ].map(([a, b]) => ({ x: wave(a), z: wave(b) }));
  const runs = await expectRight(bytes, sequence);
  expect(runs.map(({ got: [{ shape }] }) => shape[0])).toEqual([3, 4, 6, 6, 9]);
});

test("a graph that needs a number is traced for each size, and tries Dims once", async () => {
  const bytes = modelOf("x", [
    node("Shape", "x", "shape"),
    node("Cast", "shape", "wide", { to: 1 }),
    node("Sqrt", "wide", "root"),
    node("Cast", "root", "side", { to: 7 }),
    node("Concat", "side side", "square", { axis: 0 }),
    node("Reshape", "x square", "y"),
  ]);
  const runs = await expectRight(
    bytes,
    [4, 9, 16, 9, 25, 4].map((length) => ({ x: wave(length) })),
  );
  expect(runs.map(({ traces }) => traces)).toEqual([1, 2, 1, 0, 1, 0]);
});

test("a switch and a dynamic size work together", async () => {
  const nodes = [node("If", "flag", "y", { then_branch: branch("Neg"), else_branch: branch("Relu") })];
  const sequence = [2, 3, 4, 5, 6, 7].map((length) => ({ x: wave(length), flag: array("bool", length % 2) }));
  const runs = await expectRight(model({ inputs: { x: "float32", flag: "bool" }, nodes }), sequence);
  expect(sum(runs.slice(3), "traces")).toBe(0);
});

test("an operator of the user's is given Dims if it asks for sizes, and else numbers", async () => {
  for (const [lengthOf, traces] of [
    [(n) => n.sizes(1)[0], 2],
    [(n) => n.values(1)[0], 5],
    [(n) => n.input(0).shape[0], 5],
  ]) {
    let calls = 0;
    function Weigh(n) {
      calls++;
      return n.input(0).mul(lengthOf(n));
    }
    const nodes = [node("Shape", "x", "shape"), node("Weigh", "x shape", "y")];
    const loaded = await loadOnnx(model({ nodes }), { operators: { Weigh } });
    for (const length of [2, 3, 4, 5]) {
      const { y } = await loaded.run({ x: toTensor(floats(Array(length).fill(1))) });
      expect(await y.toArray()).toEqual(Array(length).fill(length));
    }
    expect(calls).toBe(traces);
  }
});

describe("forward, in a function with dynamic sizes", () => {
  const dynamic = [{ 0: dim("length", { max: 100 }) }];

  test("is traced once, and checks the sizes that the model fixes", async () => {
    const { bytes } = families["padding to a multiple, and a count of the elements"];
    const loaded = await loadOnnx(bytes);
    let traces = 0;
    const forward = jit(
      (x) => {
        traces++;
        return loaded.forward({ x }).y;
      },
      { dynamic },
    );
    for (const length of [3, 8, 1, 13]) {
      const x = toTensor(wave(length));
      expect(await forward(x).toArray()).toEqual(await loaded.forward({ x }).y.toArray());
    }
    // jit itself traces twice, to compare.
    expect(traces).toBe(2);
    const fixed = await loadOnnx(model({ inputs: { x: ["float32", [3]] }, nodes: [node("Neg", "x", "y")] }));
    const negate = jit((x) => fixed.forward({ x }).y, { dynamic });
    expect(negate(toTensor(wave(3))).shape).toEqual([3]);
    expect(() => negate(toTensor(wave(4)))).toThrow(ShapeError);
  });

  const padding = (mode) => [`Pad by ${mode}`, node("Pad", "x pads", "y", { mode }), { pads: longs([3, 0, 7, 0]) }];
  test.each([
    ["a packed matrix", node("MatMul", "x w", "y"), { w: wave(32, 256) }],
    ...["reflect", "edge", "wrap"].map(padding),
  ])("%s takes them", async (_, only, initializers) => {
    const loaded = await loadOnnx(modelOf("x", [only], initializers));
    const forward = jit((x) => loaded.forward({ x }).y, { dynamic });
    for (const length of [5, 1, 2]) {
      const x = toTensor(wave(length, 32));
      const [got, want] = [forward(x), loaded.forward({ x }).y];
      expect(got.shape).toEqual(want.shape);
      expect(await got.sub(want).abs().amax().item()).toBeLessThan(1e-4);
    }
  });

  test("names the node that needs a number", async () => {
    const nodes = [node("Size", "x", "size"), node("HannWindow", "size", "y")];
    const loaded = await loadOnnx(model({ nodes }));
    const run = () => jit((x) => loaded.forward({ x }).y, { dynamic })(toTensor(wave(4)));
    expect(run).toThrow(TraceError);
    expect(run).toThrow(/HannWindow node "y".*dynamic size length/);
  });
});

describe("each operator, with each size of its inputs changing in turn", () => {
  const names = [...cases.keys()].filter((_, i) => isFull || i % 16 === 0);
  test.each(names)("%s", async (name) => {
    const types = recorded.get(name).map(([dtype]) => dtype);
    const { bytes, feeds } = modelOfCase(cases.get(name), types);
    for (const size of sizesIn(feeds)) {
      const runs = await expectRight(
        bytes,
        [2 * size, size, size + 1].map((to) => resized(feeds, size, to)),
      );
      expect(runs[1].got.length).toBe(types.length);
    }
  });
});
