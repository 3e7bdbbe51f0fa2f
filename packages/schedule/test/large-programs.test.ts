// Random programs that are large enough for the plans that only size triggers, against the oracle, on two threads.
import { printProgram } from "@weft/codegen";
import { schedule } from "@weft/schedule";
import { trace } from "@weft/uop";
import { expect, onTestFinished, test, vi } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { choicesFor } from "../../conformance/dist/random/choices.js";
import { wasm } from "../../runtime-wasm/dist/index.js";
import { checkRuns } from "./support/check.ts";
import { planAsJit, planWithLayouts } from "./support/jit-plan.ts";
import { cores, largeProgram } from "./support/large-programs.ts";
import { compile } from "./support/run.ts";

const seed = Number(process.env.WEFT_SEED ?? 1);
const numRuns = Number(process.env.WEFT_RUNS ?? effort(1, 20));

// The least work that the Wasm runtime shares among its threads.
const SHARED_WORK = 2 ** 16;

const device = await wasm({ threads: 2 });
const { target } = device.renderer;

const kernelsOf = ({ steps }) => steps.map(({ kernel }) => kernel.root.hash).join();

// Each says whether a program got some kind of plan.
const blocksSum = ({ stages }) => stages.includes("split-reduction");
const foldsInParts = ({ programs }) => programs.some(({ name }) => name.endsWith("_parts"));
const packs = ({ programs }) => programs.some(({ name }) => name.startsWith("pack_"));
const stages = (local) => (seen) =>
  seen.programs.some(({ locals }) => locals.some(({ name }) => name.startsWith(local)));
const turnsSquares = ({ programs }) => programs.some((each) => /x4\(\w+\.0, \w+\.0, \w+\.1, /.test(printProgram(each)));
const sharesWork = ({ launches }) => launches.some(({ work, grid }) => work >= SHARED_WORK && grid.some((n) => n > 1));
const changesLayout = ({ graph }) => kernelsOf(planWithLayouts(graph, target)) !== kernelsOf(schedule(graph, target));

test.each([
  ["a long sum is blocked", cores.longSum, schedule, [blocksSum]],
  ["long columns are blocked", cores.longColumns, schedule, [blocksSum]],
  ["a long reduction is two kernels", cores.longReduction, schedule, [foldsInParts]],
  ["a reduction of over 2^18 elements leaves its consumer", cores.centredRow, schedule, [foldsInParts, sharesWork]],
  ["a deep product is two kernels", cores.deepProduct, schedule, [foldsInParts, sharesWork]],
  ["a product stages a panel", cores.wideProduct, schedule, [stages("panel")]],
  ["a transposed product stages a strip", cores.gradientProduct, schedule, [stages("strip")]],
  ["a transpose goes by squares", cores.transpose, schedule, [turnsSquares, sharesWork]],
  ["a window pads its own planes", cores.paddedPlanes, schedule, [stages("plane")]],
  ["jit packs a layer's weights", cores.layer, planAsJit, [packs]],
  ["jit lays out images between convolutions", cores.convolutions, planAsJit, [changesLayout, packs]],
])(
  "programs equal the oracle where %s",
  async (_, core, planFor, wanted) => {
    const [compiled, ran] = ["compile", "run"].map((method) => vi.spyOn(device.runtime, method));
    onTestFinished(() => vi.restoreAllMocks());

    // A random step may spoil the plan. Such a program is checked too, but does not count.
    let reached = 0;
    for (let drawn = 0; reached < numRuns && drawn < 10 * numRuns; drawn++) {
      vi.clearAllMocks();
      const program = largeProgram(choicesFor(seed, drawn), core);
      const { graph } = program;
      const traced = trace(() => compile(graph, device, undefined, planFor(graph, target)), { maxRewrites: 0 });
      await checkRuns(program, traced.result);
      const seen = {
        graph,
        stages: traced.sections.flatMap((section) => section.stages.map(({ name }) => name)),
        programs: compiled.mock.calls.map(([, each]) => each),
        launches: ran.mock.calls.flatMap(([launches]) => launches),
      };
      if (wanted.every((isReached) => isReached(seen))) reached++;
    }
    expect(reached).toBe(numRuns);
  },
  120_000 * numRuns,
);
