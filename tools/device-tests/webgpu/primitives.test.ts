// The GPU primitives on a real adapter: natively, as far as it has them, and decomposed.
import { type Target, verifyProgram } from "@weft/codegen";
import { lowerCollectives } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { describe, expect, test } from "vitest";
import {
  atomics,
  type Case,
  ids,
  matrices,
  placesOf,
  reductions,
  runCase,
  scan,
  shuffles,
} from "../../../packages/codegen/test/collectives/cases.js";
import { checkProduct, halfMatmul, halfProducts } from "../../../packages/schedule/test/support/half-products.js";
import { deviceForFile, subgroupSize } from "../support/device.js";

const { int32, uint32, float16, float32 } = dtypes;
const device = await deviceForFile();
const { target } = device.renderer;
const { subgroups } = target.workgroups;
const numbers = [int32, uint32, float32, float16].filter((dtype) => target.dtypes.includes(dtype));
const configurations = subgroups?.matrices ?? [];

const withSubgroups = (changes?: object): Target => ({
  ...target,
  workgroups: { ...target.workgroups, subgroups: changes && { ...subgroups, ...changes } },
});

// No adapter has subgroups this small, so the size that the threads write down tells which path ran.
const EMULATED_LANES = 2;

/** Runs a case as lowered for a target, and gives its source and the size of the subgroups that its threads saw. */
async function run(each: Case, chosen: Target, emulatedLanes = EMULATED_LANES) {
  const lowered = lowerCollectives(each.program, chosen, emulatedLanes);
  verifyProgram(lowered, chosen);
  const [notes] = await runCase(device, each, lowered);
  return { source: device.renderer.render(lowered).source, lanes: placesOf(notes, lowered.threads)[0].lanes };
}

const cases: [name: string, each: Case, builtin: string][] = [
  ["ids", ids(70), "subgroup_invocation_id"],
  ["a scan by shuffles", scan(128), "subgroupShuffleUp"],
  ...numbers.flatMap((dtype) => [
    [`shuffles of ${dtype}`, shuffles(dtype, 45), "subgroupShuffleXor"],
    [`subgroup reductions of ${dtype}`, reductions("SUBGROUP_REDUCE", dtype, 70), "subgroupMul"],
    [`workgroup reductions of ${dtype}`, reductions("WORKGROUP_REDUCE", dtype, 101), "subgroupAdd"],
  ]),
];

test.each([int32, uint32])("atomics on %s", async (dtype) => {
  const each = atomics(dtype, 50);
  await runCase(device, each, lowerCollectives(each.program, target));
});

describe("without subgroups", () => {
  test.each(cases)("%s", async (_, each) => {
    const { source, lanes } = await run(each, withSubgroups(), 32);
    expect([lanes, source.includes("enable subgroups")]).toEqual([32, false]);
  });

  test("matrices", async () => {
    const each = matrices({ input: float32, result: float32, rows: 8, columns: 4, depth: 2 }, 70);
    expect((await run(each, withSubgroups(), 32)).source).not.toContain("subgroupMatrix");
  });
});

describe.runIf(subgroups)("with the adapter's subgroups", () => {
  test.each(cases)("%s", async (_, each, builtin) => {
    for (const numbered of new Set([subgroups.numbered, false])) {
      const { source, lanes } = await run(each, withSubgroups({ numbered }));
      expect(source).toContain(builtin);
      expect(lanes).toBeGreaterThanOrEqual(subgroups.minSize);
      expect(lanes).toBeLessThanOrEqual(subgroups.maxSize);
    }
  });
});

describe.runIf(configurations.length > 0)("with the adapter's subgroup matrices", () => {
  test.each(configurations)("$input.name into $result.name, $rows by $columns by $depth", async (configuration) => {
    const each = matrices(configuration, 2 * subgroups.maxSize);
    const { source, lanes } = await run(each, target);
    expect(source).toContain("subgroupMatrixMultiplyAccumulate");
    expect(lanes).toBeGreaterThanOrEqual(subgroups.minSize);
    expect((await run(each, withSubgroups({ matrices: [] }), 32)).lanes).toBe(32);
  });
});

const unit = configurations.find(({ input, result }) => input === float16 && result === float32);

test.runIf(subgroupSize > 0)(
  "the adapter that was asked for has subgroups of that size, and at 8 matrices too",
  async () => {
    expect((await run(ids(70), target)).lanes).toBe(subgroupSize);
    expect(unit !== undefined).toBe(subgroupSize === 8);
  },
);

describe.runIf(unit)("contractions of float16", () => {
  const on = (chosen: Target) => ({ ...device, renderer: { ...device.renderer, target: chosen } });
  const usesMatrices = (sources: string[]) => sources[0].includes("subgroupMatrixMultiplyAccumulate");

  test.each(halfProducts)("%s", async (_, output, variables) => {
    const isNative = usesMatrices(await checkProduct(device, output, variables));
    // Larger matrices are too large for some of these.
    if (Math.max(unit.rows, unit.columns, unit.depth) <= 8) expect(isNative).toBe(true);
    expect(usesMatrices(await checkProduct(on(withSubgroups({ matrices: [] })), output, variables))).toBe(false);
  });

  test("with more subgroups than were sure, which number themselves", async () => {
    const unsure = withSubgroups({ maxSize: 2 * subgroups.maxSize, numbered: false });
    expect(usesMatrices(await checkProduct(on(unsure), halfMatmul(67, 35, 70)))).toBe(true);
  });
});
