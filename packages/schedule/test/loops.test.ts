import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes } from "@weft/dtype";
import { schedule } from "@weft/schedule";
import { bindVariables, evaluate, UOp } from "@weft/uop";
import { repeat, resultsOf } from "@weft/uop/internal";
import { describe, expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { words } from "../../codegen/test/decompose/targets.ts";
import { checkRuns, forEachProgram } from "./support/check.ts";
import * as g from "./support/graph.ts";
import { planAsJit } from "./support/jit-plan.ts";
import { randomLoops } from "./support/random-loops.ts";
import { programOf } from "./support/random-programs.ts";
import { compile } from "./support/run.ts";

const numRuns = Number(process.env.WEFT_RUNS ?? effort(3, 300));
const seed = Number(process.env.WEFT_SEED ?? 1);
const { target } = wasmRenderer();

test.each([
  ["Wasm's target", reference({ renderer: wasmRenderer() }), planAsJit],
  ["four buffers", reference({ target: { maxBuffers: 4 } }), schedule],
  ["texels", reference({ renderer: glslRenderer({ maxBuffers: 6 }) }), schedule],
  ["32-bit words", reference({ target: { ...words, maxLocalBytes: 2 ** 20 } }), schedule],
])(
  "random loops equal the oracle with %s",
  (_, device, planFor) =>
    forEachProgram(
      (choices) => {
        const program = programOf(randomLoops(choices, choices.pick([1, 2])).computations);
        return checkRuns(
          program,
          compile(program.graph, device, undefined, planFor(program.graph, device.renderer.target)),
        );
      },
      { seed, numRuns },
    ),
  numRuns * 3000,
);

test(
  "the carries of a closed loop are what its open body gives, one iteration after another",
  () =>
    forEachProgram(
      async (choices) => {
        const { computations, open } = randomLoops(choices, 2);
        const [bindings] = programOf(computations).runs;
        const sizes = computations[0].variables;
        for (const loop of open) {
          const { count, iteration, carries, condition } = loop;
          const limit = typeof count === "number" ? count : evaluate(count, bindings);
          let state = carries.map(({ first }) => evaluate(first, bindings));
          for (let i = 0; i < limit && (state[condition] ?? true); i++) {
            const named = Object.fromEntries(carries.map(({ input }, k) => [input.arg.name, state[k]]));
            state = carries.map(({ next }) => evaluate(next, { ...bindings, ...named, [iteration.arg.name]: i }));
          }
          const results = resultsOf(repeat(loop)).slice(0, carries.length);
          expect(results.map((result) => evaluate(result, bindings))).toEqual(state);
          expect(results.map((result) => evaluate(bindVariables(result, sizes), computations[0].inputs))).toEqual(
            state,
          );
        }
      },
      { seed, numRuns },
    ),
  numRuns * 3000,
);

test("random loops nest, end early, and have several carries", async () => {
  const seen = new Set();
  const note = ({ loops, condition, swaps }) => {
    if (loops.length > 0) seen.add("nested");
    if (condition !== undefined) seen.add("condition");
    if (swaps.length > 1) seen.add("several carries");
  };
  await forEachProgram(
    async (choices) => schedule(programOf(randomLoops(choices, 2).computations).graph, target).loops.forEach(note),
    { seed, numRuns: 20 },
  );
  expect([...seen].sort()).toEqual(["condition", "nested", "several carries"]);
});

describe("the plan of a loop", () => {
  const iteration = UOp.variable("i", 0, 99);
  const [xs, w, state] = [g.input("xs", [100, 16]), g.input("w", [16, 16]), g.input("state", [1, 16])];
  const row = xs.shrink([iteration, 0], [1, 16]);
  const next = g.matmul(state, w.mul(2).permute([1, 0])).add(row);
  const carry = { input: state, first: g.input("first", [1, 16]), next };
  const part = (value) => ({ value, starts: [iteration, 0], shape: [100, 16] });
  const namesInLoop = (...outputs) => {
    const { steps, loops } = schedule(g.graphOf(...outputs), target);
    return steps.slice(loops[0].first, loops[0].end).map(({ kernel }) => kernel.name);
  };

  test("one kernel writes a carry and its part, and what does not change is computed before the loop", () => {
    const [, all] = resultsOf(repeat({ count: 100, iteration, carries: [carry], parts: [part(next)] }));
    expect(namesInLoop(all)).toHaveLength(1);
  });

  test("what no result needs is not computed", () => {
    const parts = [part(row.exp()), part(row.log())];
    const [, , logs] = resultsOf(repeat({ count: 100, iteration, carries: [carry], parts }));
    expect(namesInLoop(logs)).toEqual(["log_16"]);
  });

  test("a scatter updates its carry in place", () => {
    const cache = g.input("cache", [100, 16]);
    const where = iteration.cast(dtypes.int32).reshape([1, 1]).expand([1, 16]);
    const updated = UOp.of("SCATTER", dtypes.float32, [cache, where, row], { axis: 0, mode: "set" });
    const [last] = resultsOf(repeat({ count: 100, iteration, carries: [{ input: cache, first: xs, next: updated }] }));
    expect(namesInLoop(last)).toEqual(["cast_scatter_16"]);
  });
});
