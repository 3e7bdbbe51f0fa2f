// Folds with combiners of their own, at lengths that bring out lanes, workgroups, partial folds and passes.
import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { schedule } from "@weft/schedule";
import { combiner, evaluate, UOp } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { minimal, words } from "../../codegen/test/decompose/targets.ts";
import { choicesFor } from "../../conformance/dist/random/choices.js";
import { randomFold } from "../../conformance/dist/random/combiners.js";
import { graphBuilder } from "../../conformance/dist/random/graph.js";
import { wasm } from "../../runtime-wasm/dist/index.js";
import { checkRuns } from "./support/check.ts";
import { graphOf, input } from "./support/graph.ts";
import { programOf, randomPlanner } from "./support/random-programs.ts";
import { compile } from "./support/run.ts";

const { float32, int32, int64 } = dtypes;
const seed = Number(process.env.WEFT_SEED ?? 1);
const numRuns = Number(process.env.WEFT_RUNS ?? effort(8, 100));

const real = await wasm({ threads: 1 });
const devices = [
  ["Wasm's target", reference({ renderer: wasmRenderer() })],
  ["WebGPU's target", reference({ renderer: wgslRenderer() })],
  ["workgroups with little memory", reference({ target: { ...words, maxLocalBytes: 1024 } })],
  ["texels", reference({ renderer: glslRenderer() })],
  ["the least target", reference({ target: minimal })],
];

const resultsOf = (own, terms, axes) =>
  own.start.map(({ dtype }, result) => UOp.of("COMBINE", dtype, terms, { combiner: own, axes, result }));

/** The greatest element, and the sum of the exponentials as scaled to it. */
const runningSum = combiner("running_sum", [UOp.const(float32, -1e30), UOp.const(float32, 0)], ([a, s], [b, t]) => {
  const greatest = a.maximum(b);
  return [greatest, s.mul(a.sub(greatest).exp()).add(t.mul(b.sub(greatest).exp()))];
});

/** A fold along or across rows of `least` to `most` elements. */
function longFold(choices, least, most) {
  const { below, pick } = choices;
  const { sizes, fresh, finish } = graphBuilder(choices, { types: [], runs: pick([1, 2]), maxElements: 0 });
  const axis = below(2);
  const shape = [1 + below(5)].toSpliced(
    axis,
    0,
    sizes.draw(() => least + below(most - least), least),
  );
  const [x, other] = [fresh(shape, pick([float32, float32, int32, int64])), fresh(shape, float32)];
  return programOf(finish(randomFold(choices, x, other, [axis])));
}

describe.each(devices)("on %s", (_, device) => {
  test(
    "random folds equal the oracle, with the planners' transforms and with random ones",
    async () => {
      for (let run = 0; run < numRuns; run++) {
        const choices = choicesFor(seed, run);
        const program = longFold(choices, 1, run % 2 ? 60 : 900);
        await checkRuns(program, compile(program.graph, device, run % 2 ? randomPlanner(choices, {}) : undefined));
      }
    },
    numRuns * 5000,
  );

  test("a combiner may use what the target lacks", async () => {
    const graph = graphOf(...resultsOf(runningSum, [input("x", [2, 203]), UOp.const(float32, 1)], [1]));
    const bindings = { x: Array.from({ length: 406 }, (_, i) => Math.fround(95 + 5 * Math.sin(i))) };
    const [greatest, total] = await compile(graph, device)(bindings);
    expect(greatest).toEqual(evaluate(graph.outputs[0], bindings));
    const expected = evaluate(graph.outputs[1], bindings);
    for (const [i, sum] of total.entries()) expect(sum / expected[i]).toBeCloseTo(1, 5);
  });
});

test("a long fold is two kernels, which pass on every accumulator", async () => {
  const program = longFold(choicesFor(seed, 0), 2 ** 16, 2 ** 16 + 99);
  const { steps } = schedule(program.graph, real.renderer.target);
  expect(steps.map(({ kernel }) => kernel.name.endsWith("_parts"))).toEqual([true, false]);
  await checkRuns(program, compile(program.graph, real));
}, 20_000);

describe("the results of one fold share one loop", () => {
  const x = input("x", [8, 40]);
  const [greatest, total] = resultsOf(runningSum, [x, UOp.const(float32, 1)], [1]);
  test.each([
    ["in one expression", [total.log().add(greatest)], [1]],
    ["before a loop over the row", [x.sub(greatest.expand(x.shape)).div(total.expand(x.shape))], [1]],
    ["as two outputs", [greatest, total], [1]],
    ["for two later kernels", [greatest.neg(), total.log()], [1, 0, 0]],
  ])("%s", (_, outputs, folds) => {
    const { steps } = schedule(graphOf(...outputs), real.renderer.target);
    expect(steps.map(({ kernel }) => kernel.root.toposort().filter(({ op }) => op === "FOLD").length)).toEqual(folds);
  });
});
