import { dtypes } from "@weft/dtype";
import { fromJson, Ops, parse, print, toJson, UOp } from "@weft/uop";
import { repeat, resultsOf } from "@weft/uop/internal";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chain, diamond, input, repeat as repeated, tensorOp, x, y } from "../graphs.js";
import { graphsFrom } from "./random.js";

const numRuns = import.meta.env.MODE === "full" ? 5000 : 150;
const { bool, float32, index, int32 } = dtypes;

function expectRoundTrips(graph) {
  const text = print(graph, { exact: true });
  const read = parse(text);
  if (!read.equals(graph)) expect.fail(`${text}\nis read as\n${print(read, { exact: true })}`);
  expect(fromJson(JSON.stringify(toJson(graph))).equals(graph), text).toBe(true);
}

const graphs = (kind) =>
  fc
    .noShrink(fc.infiniteStream(fc.noBias(fc.nat())))
    .map((numbers) => graphsFrom((count) => numbers.next().value % count)[kind]());

const m = input("m", [x, 4]);
const wide = repeated(x, 40, (size) => size.mul(size).floorMod(7));
const composite = (arg, dtype, ...src) => UOp.of("COMPOSITE", dtype, src, arg);
const [query, scale] = [input("q", [2, 3]), UOp.const(float32, 0.5)];
const masking = { causal: undefined, zeroesBlind: true };
const column = input("column", [2, 1]);

function loops() {
  const [total, going] = [input("total", [x, 4]), input("going", [], bool)];
  const iteration = UOp.variable("#iteration0", 0, 9);
  const carries = [
    { input: total, first: m, next: total.add(m).add(iteration.cast(float32)) },
    { input: going, first: UOp.const(bool, true), next: iteration.lt(3) },
  ];
  const [sum] = resultsOf(repeat({ iteration, carries, condition: 1 }).replace({ tag: "t" }));
  const parts = [{ value: sum.shrink([0, iteration], [x, 1]), starts: [0, iteration], shape: [x, 4] }];
  return resultsOf(repeat({ iteration, count: y.add(1), carries: [], parts, parallel: { name: "a kernel" } }))[0];
}

// The tests of @weft/schedule draw tensor graphs at random. These are what they leave out.
const tensors = {
  "two inputs of one name, and a tag on one": input("m", [4])
    .add(input("m", [4]).replace({ tag: "b" }))
    .mul(input("m", [])),
  "sizes that are long, or constant nodes": input("m", [wide, UOp.const(index, 2)]).pad([wide, 0], [0, y], NaN),
  "a tensor of literals": m.lt(0).where(UOp.const(int32, 1), 0),
  "a call": UOp.of("OUTPUT", int32, [UOp.of("CALL", dtypes.void, [m], { name: "a, b)", id: 3 }), scale], 1),
  "loops, nested by their results": loops(),
  "a composite of another type": composite({ kind: "dequantize" }, float32, input("k", [], int32), scale),
  "an attention": composite(
    { kind: "attention", ...masking, result: 1, hiddenScore: -0, widths: [3, 3] },
    float32,
    query,
    query,
    query,
    scale,
  ),
  "its gradient": composite(
    { kind: "attention-gradient", ...masking, causal: "end", result: 0 },
    float32,
    query,
    column,
    column,
    column,
    query,
    query,
    query,
    scale,
  ),
  "a convolution": composite(
    { kind: "convolution", groups: 1, slides: [{ size: 2, stride: 1, dilation: 1, before: -1, after: 2 }] },
    float32,
    input("image", [1, 1, 5]),
    input("weight", [1, 1, 2]),
  ),
  "a placement": composite(
    { kind: "send" },
    float32,
    composite({ kind: "place", layout: { axis: 1, sizes: [2, 2] } }, float32, m),
  ).replace({ tag: "0:1" }),
  "names that are declarations' words": tensorOp("CONCAT", { axis: 0 }, input("input", [1]), input("stage", [1]).neg()),
};

test.each(Object.entries(tensors))("%s", (_, graph) => {
  expectRoundTrips(graph);
  expect(print(graph)).toBe(print(graph, { exact: true }));
});

test("random expressions and kernels, among which is every operation but those of tensors", () => {
  const seen = new Set();
  for (const kind of ["expression", "kernel", "gathered"]) {
    for (const graph of fc.sample(graphs(kind), { seed: 1, numRuns })) {
      for (const { op } of graph.toposort()) seen.add(op);
      expectRoundTrips(graph);
    }
  }
  const all = Object.values(Ops);
  expect(all.filter((op) => !seen.has(op))).toEqual(all.slice(all.indexOf("INPUT"), all.indexOf("BUFFER")));
});

test("an expression that is not exact is read with its names in scope", () => {
  const hasDistinctNames = (graph) => !/'\d/.test(print(graph, { exact: true }));
  const drawn = fc.sample(graphs("expression"), { seed: 2, numRuns }).filter(hasDistinctNames);
  expect(drawn.length).toBeGreaterThan(numRuns / 4);
  // The type of a result that is made of literals alone is left out too.
  for (const graph of drawn.map((each) => each.ne(each))) {
    expect(parse(print(graph), { scope: [graph] }).equals(graph), print(graph)).toBe(true);
  }
});

test.each([
  ["deep", import.meta.env.MODE === "full" ? chain : () => repeated(x, 15_000, (node) => node.add(1))],
  ["deep on the right, of literals", () => repeated(UOp.const(int32, 1), 3000, (node) => node.constLike(2).sub(node))],
  ["shared", diamond],
])("a graph that is %s", (_, make) => expectRoundTrips(make()));

test("a text with one word changed is a graph or a ParseError, and JSON likewise a TypeError", () => {
  const sample = [...Object.values(tensors), ...fc.sample(graphs("gathered"), { seed: 3, numRuns: 20 })];
  const formats = [
    [sample.map((graph) => print(graph)), parse, /^ParseError: parse: line/],
    [sample.map((graph) => JSON.stringify(toJson(graph))), fromJson, /^TypeError: fromJson: /],
  ];
  for (const [texts, read, error] of formats) {
    for (const [which, at, from] of fc.sample(fc.noBias(fc.tuple(fc.nat(), fc.nat(), fc.nat())), {
      seed: 4,
      numRuns: 2 * numRuns,
    })) {
      const words = texts[which % texts.length].split(/\b/);
      const other = from % 5 === 0 ? "" : words[(2 * from + ((at % words.length) % 2)) % words.length];
      const changed = words.with(at % words.length, other).join("");
      let graph: UOp | undefined;
      try {
        graph = read(changed);
      } catch (thrown) {
        expect(String(thrown), changed).toMatch(error);
      }
      if (graph) expectRoundTrips(graph);
    }
  }
});
