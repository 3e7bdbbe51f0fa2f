// The plans that only targets with workgroups have, against the oracle, on the device that finds races.
import { reference } from "@weft/codegen";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test, vi } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { choicesFor } from "../../conformance/dist/random/choices.js";
import { checkRuns } from "./support/check.ts";
import { graphOf, input } from "./support/graph.ts";
import { planAsJit } from "./support/jit-plan.ts";
import { largeProgram } from "./support/large-programs.ts";
import { compile } from "./support/run.ts";
import { workgroupCores as cores } from "./support/workgroup-cores.ts";

const seed = Number(process.env.WEFT_SEED ?? 1);
const numRuns = Number(process.env.WEFT_RUNS ?? effort(1, 20));

const stages = (local) => (program) => program.locals.some(({ name }) => name.startsWith(local));
const named = (pattern) => (program) => pattern.test(program.name);
const hasAtomics = ({ buffers }) => buffers.some(({ atomic }) => atomic);

// The first is WebGPU's least. The others have limits that no tile fits.
const limits = [{}, { maxThreads: 100, maxLocalBytes: 5000 }, { maxThreads: 64, maxBuffers: 4 }];

test.each([
  ["threads share columns", cores.columns, stages("shares")],
  ["threads share short rows", cores.shortRows, stages("shares")],
  ["a fold over several axes is cut into parts", cores.channels, named(/_parts$/)],
  ["a product stages its factors", cores.product, stages("strip")],
  ["a convolution is cut into parts", cores.deepConvolution, named(/^conv.*_parts$/)],
  ["a transpose stages a tile", cores.tiledTranspose, stages("tile")],
  ["a scan folds its blocks", cores.longScan, stages("terms")],
  ["a scan of columns has blocks", cores.scanOfColumns, named(/scan_\w+x16x/)],
  ["several threads own a line of a scatter", cores.scatterOfRows, named(/scatter_\d+x\w+x\w+$/)],
  ["a scatter uses atomics", cores.longScatter, hasAtomics],
])(
  "programs equal the oracle where %s",
  async (_, core, isWanted) => {
    // A random step may spoil the plan. Such a program is checked too, but does not count.
    let reached = 0;
    for (let drawn = 0; reached < numRuns && drawn < 10 * numRuns; drawn++) {
      const device = reference({ renderer: wgslRenderer(limits[drawn % limits.length]) });
      const compiled = vi.spyOn(device.runtime, "compile");
      const program = largeProgram(choicesFor(seed, drawn), core);
      const plan = drawn % 2 === 0 ? planAsJit(program.graph, device.renderer.target) : undefined;
      await checkRuns(program, compile(program.graph, device, undefined, plan));
      if (compiled.mock.calls.some(([, each]) => isWanted(each))) reached++;
    }
    expect(reached).toBe(numRuns);
  },
  120_000 * numRuns,
);

test("many floats that are scattered sum as if exactly, whatever their sizes", async () => {
  const wave = (scale) => Array.from({ length: 2100 }, (_, i) => Math.fround(scale * Math.sin(i * 12.9898)));
  const bins = [
    wave(1),
    wave(1e30),
    wave(1e-30),
    [2 ** 24, ...Array(2000).fill(1)],
    [2 ** -149, 2 ** -140],
    [1, Infinity],
    [-Infinity, 1, -Infinity],
    [Infinity, -Infinity],
    [2, Number.NaN],
    [3e38, 3e38].map(Math.fround),
    [],
  ];
  const [at, values] = [bins.flatMap((bin, i) => bin.map(() => i)), bins.flat()];
  const sources = [
    input("base", [bins.length], dtypes.float32),
    input("at", [at.length], dtypes.int32),
    input("values", [at.length], dtypes.float32),
  ];
  const sums = UOp.of("SCATTER", dtypes.float32, sources, { axis: 0, mode: "add" });
  const run = compile(graphOf(sums), reference({ renderer: wgslRenderer() }));
  const [actual] = await run({ base: bins.map(() => -0), at, values });
  expect(actual).toEqual(bins.map((bin) => Math.fround(bin.reduce((sum, value) => sum + value, -0))));
});
