// `parse` and JSON on the graphs that the compiler makes. The tests of @weft/uop draw the odd ones.
import { lowerKernel } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { schedule } from "@weft/schedule";
import { fromJson, parse, print, toJson, trace, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { choicesFor } from "../../conformance/dist/random/choices.js";
import { randomGraph } from "../../conformance/dist/random/graph.js";
import { graphOf } from "./support/graph.ts";
import { randomLoops } from "./support/random-loops.ts";

const count = import.meta.env.MODE === "full" ? 600 : 40;
const renderers = [wasmRenderer(), wgslRenderer()];

test("random tensor graphs, and some of their kernels at every stage, are read back from text and from JSON", () => {
  const seen = new Set();
  for (let stream = 0; stream < count; stream++) {
    const choices = choicesFor(1, stream);
    const renderer = choices.pick(renderers);
    const runs = 1 + choices.below(2);
    const [{ outputs }] =
      stream % 5 ? randomGraph(choices, renderer.target, runs) : randomLoops(choices, runs).computations;
    const { sections } = trace(() => {
      const kernels =
        stream % 4
          ? []
          : schedule(graphOf(...outputs), renderer.target).steps.flatMap(({ kernel }) => kernel?.root ?? []);
      for (const root of kernels.slice(0, 2)) lowerKernel(root, renderer);
    });
    for (const graph of [
      UOp.sink(outputs),
      ...sections.flatMap(({ stages }) => stages.flatMap(({ graphs }) => graphs)),
    ]) {
      for (const { op } of graph.toposort()) seen.add(op);
      const text = print(graph, { exact: true });
      expect(parse(text).equals(graph), text).toBe(true);
      expect(fromJson(JSON.stringify(toJson(graph))).equals(graph), text).toBe(true);
    }
  }
  // biome-ignore format: one list
  const wanted = [
    "IOTA", "RESHAPE", "PERMUTE", "EXPAND", "PAD", "SHRINK", "FLIP", "WINDOW", "UNWINDOW", "REDUCE", "COMBINE", "SCAN", "GATHER",
    "SCATTER", "CONCAT", "REPEAT", "VARIABLE", "LOOP", "FOLD",
  ];
  expect(wanted.filter((op) => !seen.has(op))).toEqual([]);
});
