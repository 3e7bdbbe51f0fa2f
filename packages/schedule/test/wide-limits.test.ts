// The planners' own plans for a size from 1 to far more than any call has, at sizes on each side of their tiles' edges.
// The reference device checks every access.

import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { schedule } from "@weft/schedule";
import { bindVariables, UOp } from "@weft/uop";
import { describe, expect, test, vi } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { checkRuns } from "./support/check.ts";
import { convolve, graphOf, input, matmul } from "./support/graph.ts";
import { planAsJit } from "./support/jit-plan.ts";
import { compile } from "./support/run.ts";

const n = UOp.variable("n", 1, 4096);
const transposed = (x) => x.permute([1, 0]);
const centred = (x, axis) => x.sub(x.reduce("max", [axis]).expand(x.shape));
/** Many steps, which are exact on small whole numbers. */
const costly = (x) => [1, 2, 3, 4, 5, 6].reduce((y, step) => y.mul(x).add(step).minimum(7).maximum(-7), x);
const shareOfTotal = (x, axis) => x.mul(x.reduce("sum", [axis]).expand(x.shape));

const linear = (n) => matmul(input("x", [n, 18]), transposed(input("w", [24, 18])));
const graphsFor = (n) => ({
  "rows of a product": () => linear(n),
  "columns of a product": () => matmul(input("w", [9, 17]), input("x", [17, n])),
  "the depth of a product": () => matmul(transposed(input("g", [n, 17])), input("x", [n, 20])),
  "both sides of a product": () => matmul(input("q", [n, 9]), transposed(input("k", [n, 9]))),
  "the rows of a matrix times a vector": () =>
    input("x", [n, 260])
      .mul(input("v", [1, 260]).expand([n, 260]))
      .reduce("sum", [1]),
  "a row that keeps its terms": () => shareOfTotal(costly(centred(input("x", [5, n]), 1)), 1),
  "columns that are folded side by side": () => shareOfTotal(centred(input("x", [11, n]), 0), 0),
  "a vector": () => costly(input("x", [n])),
  "a transpose": () => transposed(input("x", [n, 33])).add(1),
  "the width of an image": () => convolve(input("x", [1, 2, 3, n]), input("w", [8, 2, 3, 3]), { padding: 1 }),
});

function bindingsAt({ inputs }, size) {
  const dataFor = (node, seed) => {
    const length = bindVariables(node, { n: size }).shape.reduce((a, b) => a * b);
    return Array.from({ length }, (_, i) => ((i * i + 3 * i + seed) % 7) - 3);
  };
  return { n: size, ...Object.fromEntries(inputs.map((node, seed) => [node.arg.name, dataFor(node, seed)])) };
}

const processor = reference({ renderer: wasmRenderer() });

describe.each([
  ["a processor", processor, planAsJit, [1, 2, 3, 4, 7, 17, 35]],
  ["workgroups", reference({ renderer: wgslRenderer() }), schedule, [1, 7]],
])("on %s, one plan is right at every size of", (_, device, planFor, sizes) => {
  test.each(Object.entries(graphsFor(n)))("%s", async (_, build) => {
    const graph = graphOf(build());
    const run = compile(graph, device, undefined, planFor(graph, device.renderer.target));
    await checkRuns({ graph, runs: sizes.map((size) => bindingsAt(graph, size)) }, run);
  });
});

// A limit that is just one tile lets the simplifier drop much of what keeps a short tile in bounds.
test.each(effort([8], [2, 3, 4, 5, 8, 12, 16, 17, 64, 2 ** 20]))(
  "one plan is right up to a limit of %i",
  async (max) => {
    for (const build of Object.values(graphsFor(UOp.variable("n", 1, max)))) {
      const graph = graphOf(build());
      const runs = [1, Math.min(max - 1, 21), Math.min(max, 40)].map((size) => bindingsAt(graph, size));
      await checkRuns(
        { graph, runs },
        compile(graph, processor, undefined, planAsJit(graph, processor.renderer.target)),
      );
    }
  },
  60_000,
);

test("weights are packed for a variable number of rows, and one row does not pay for a whole tile", async () => {
  const graph = graphOf(linear(n));
  const plan = planAsJit(graph, processor.renderer.target);
  expect(plan.steps.map(({ kernel }) => kernel.name.split("_")[0])).toEqual(["pack", "matmul"]);

  const launched = vi.spyOn(processor.runtime, "run");
  const run = compile(graph, processor, undefined, plan);
  const work = [];
  for (const size of [1, 4, 40]) {
    await run(bindingsAt(graph, size));
    work.push(launched.mock.lastCall[0][0].work);
  }
  expect(work[0]).toBeLessThan(0.7 * work[1]);
  expect(work[2]).toBeLessThan(15 * work[1]);
});

test("loops that move together are one, even where their sizes vary", () => {
  const x = input("x", [3, n, n]);
  const [{ kernel }] = schedule(graphOf(x.add(1).reshape([3, n.mul(n)])), processor.renderer.target).steps;
  expect(kernel.root.bound).toHaveLength(1);
});

test.each([
  ["a processor", processor],
  ["texels", reference({ renderer: glslRenderer() })],
])("on %s, a sum that may be very long has as many parts as it needs", async (_, device) => {
  const graph = graphOf(input("x", [UOp.variable("n", 1, 2 ** 24)]).reduce("sum", [0]));
  const plan = schedule(graph, device.renderer.target);
  expect(plan.steps.map(({ kernel }) => kernel.name)).toEqual(["sum_1_parts", "sum_1"]);
  const runs = [1, 7, 2 ** 14 + 5].map((size) => bindingsAt(graph, size));
  await checkRuns({ graph, runs }, compile(graph, device, undefined, plan));
});

test("weights are packed for an image of any size, since it may be small", () => {
  const graph = graphOf(convolve(input("x", [1, 8, n, n]), input("w", [16, 8, 3, 3])));
  const { steps } = planAsJit(graph, processor.renderer.target);
  expect(steps.map(({ kernel }) => kernel.name.split("_")[0])).toEqual(["pack", "conv"]);
});
