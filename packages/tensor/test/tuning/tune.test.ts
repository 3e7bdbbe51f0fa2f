import { CompileError, printProgram, reference } from "@weft/codegen";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { wasm } from "@weft/runtime-wasm";
import { jit, saveTuning, stats, tensor, tune } from "@weft/tensor";
import { afterEach, expect, test, vi } from "vitest";
import { accumulators, clocked, filled, smallIsQuick } from "./devices.js";

const real = await wasm({ threads: 1 });
afterEach(() => vi.restoreAllMocks());
const choicesOf = (device) => JSON.parse(saveTuning({ device })).kernels;

test.each([
  ["a cached plan", (w) => (x) => x.matmul(w)],
  ["a traced function that packs its weights", (w) => jit((x) => x.matmul(w))],
  [
    "a traced function of two arguments",
    (w, product = jit((a, b) => a.matmul(b))) =>
      (x) =>
        product(x, w),
  ],
])("the quickest plan takes effect in %s", async (_, make) => {
  const device = clocked(real, smallIsQuick);
  const [x, layer] = [filled(device, [9, 37]), make(filled(device, [37, 45]))];
  const want = await layer(x).data();
  expect(accumulators(device.ran.at(-1))).toBeGreaterThan(4);
  const { result, kernels } = await tune(() => layer(x), { budgetMs: 1e5 });
  expect(kernels).toMatchObject([{ name: "matmul_9x45", tunedMs: 30, rejected: 0 }]);
  expect(kernels[0].plannedMs).toBeGreaterThan(60);
  expect([await result.data(), await layer(x).data()]).toEqual([want, want]);
  expect(accumulators(device.ran.at(-1))).toBe(1);

  // A second search has nothing to add, and loses nothing even with no time to climb.
  await tune(() => layer(x), { budgetMs: 1 });
  expect(choicesOf(device)).toHaveLength(1);
});

test("the planner's plan stays if nothing is clearly quicker", async () => {
  let compiled = 0;
  const device = clocked(real, () => (compiled++ < 2 ? 100 : 99));
  const x = filled(device, [16, 16]);
  const { kernels } = await tune(() => x.matmul(x), { budgetMs: 1e4 });
  expect(kernels[0].tried).toBeGreaterThan(3);
  expect([kernels[0].plannedMs, kernels[0].tunedMs, choicesOf(device)]).toEqual([100, 100, []]);
});

test("a candidate with the wrong result is rejected, however quick", async () => {
  const isBroken = (program) => accumulators(program) < 3;
  const device = clocked(real, smallIsQuick, isBroken);
  const x = filled(device, [24, 24]);
  const { result, kernels } = await tune(() => x.matmul(x), { budgetMs: 1e5 });
  expect(kernels[0].rejected).toBeGreaterThan(0);
  expect(kernels[0].tunedMs).toBeGreaterThanOrEqual(50);
  expect(await x.matmul(x).data()).toEqual(await result.data());
});

test("a candidate that cannot be compiled is passed over, but a crash of the compiler ends the search", async () => {
  async function search(error) {
    const sound = clocked(real, smallIsQuick);
    const render = (program) => {
      if (accumulators(program) < 3) throw error;
      return sound.renderer.render(program);
    };
    const x = filled({ ...sound, renderer: { ...sound.renderer, render } }, [24, 24]);
    return (await tune(() => x.matmul(x), { budgetMs: 1e5 })).kernels[0].tunedMs;
  }
  expect(await search(new CompileError("too small a tile"))).toBeGreaterThanOrEqual(50);
  await expect(search(new TypeError("a bug"))).rejects.toThrow("a bug");
});

test("an update in place happens once, and the search leaves no memory behind", async () => {
  const device = clocked(real, smallIsQuick);
  const [table, rows] = [filled(device, [6, 40]), tensor([4, 1], { dtype: "int32", device })];
  const before = await table.toArray();
  const step = jit(() => {
    table.indexCopy_(0, rows, table.indexSelect(0, rows).add(1));
  });
  await tune(step);
  expect(await table.toArray()).toEqual(before.map((row, i) => row.map((value) => value + Number(i === 4 || i === 1))));
  let held = 0;
  await tune(async () => {
    await table.sum(1).data();
    held = stats(device).liveBytes;
  });
  expect(stats(device).liveBytes).toBeLessThanOrEqual(held);
});

test("the budget holds, progress is reported, and a signal ends the search", async () => {
  const device = clocked(real, () => 20);
  const x = filled(device, [32, 32]);
  const work = () =>
    x
      .matmul(x)
      .softmax(1)
      .matmul(x.narrow(1, 0, 8));
  const seen = [];
  const { kernels, unreached } = await tune(work, { budgetMs: 700, onProgress: (each) => seen.push(each) });
  expect([kernels.length, unreached]).toEqual([2, 1]);
  expect(seen[0]).toMatchObject({ kernel: "matmul_32x32", tried: 1, done: 0, total: 3 });
  expect(seen.at(-1).done).toBe(2);
  expect(seen.at(-1).elapsedMs).toBeLessThan(700 + 200);

  const controller = new AbortController();
  const onProgress = vi.fn(() => controller.abort(new Error("enough")));
  await expect(tune(work, { signal: controller.signal, onProgress })).rejects.toThrow("enough");
  expect(onProgress).toHaveBeenCalledOnce();
  await expect(tune(work, { budgetMs: -1 })).rejects.toThrow("tune: budgetMs must be");
  await expect(tune(work, { budget: 1 })).rejects.toThrow('unknown option "budget"');
});

const workloads = {
  matmul: (device) =>
    filled(device, [13, 18])
      .matmul(filled(device, [18, 12]))
      .relu(),
  softmax: (device) => filled(device, [3, 132]).softmax(1),
  "a sum of logarithms": (device) => filled(device, [70, 18]).log().sum(0),
  argmax: (device) => filled(device, [3, 70]).argmax(1),
  "a transpose": (device) => filled(device, [34, 36]).transpose(0, 1).add(1),
};
const targets = { Wasm: () => real, "workgroups, checked for races": () => reference({ renderer: wgslRenderer() }) };

test.each(Object.keys(targets).flatMap((target) => Object.keys(workloads).map((name) => [name, target])))(
  "every candidate on a walk from the planner's %s is right on %s",
  async (name, target) => {
    // Every third program is quicker than all before it, so the search keeps moving.
    const programs = new Set();
    const device = clocked(targets[target](), (program) => {
      const { size } = programs.add(printProgram(program));
      return size % 3 === 0 ? 100 - size * 2 : 1000;
    });
    const { result, kernels } = await tune(() => workloads[name](device), { budgetMs: 40_000 });
    expect(kernels[0].tried).toBeGreaterThan(2);
    expect(kernels.map(({ rejected }) => rejected)).toEqual(kernels.map(() => 0));
    const [got, want] = [await workloads[name](device).data(), await result.data()];
    expect([...got]).toEqual([...want].map((value) => (Number.isFinite(value) ? expect.closeTo(value, 5) : value)));
  },
);

test("on workgroups the search varies tiles, threads, staging and unrolling", async () => {
  const programs = [];
  const base = reference({ renderer: wgslRenderer() });
  // Nothing is run, since only the candidates are of interest.
  const msOf = (program) => {
    programs.push(program);
    return 20;
  };
  const device = clocked(base, msOf, () => true);
  const x = filled(device, [128, 128]);
  await tune(() => void x.matmul(x).realize(), { budgetMs: 1e5 });
  const variety = (feature) => new Set(programs.map(feature)).size;
  expect(variety(accumulators)).toBeGreaterThan(3);
  expect(variety(({ threads }) => threads)).toBeGreaterThan(2);
  expect(variety(({ locals }) => locals.length)).toBe(2);
  const planned = programs[0];
  const isUnrolled = (each) => accumulators(each) === accumulators(planned) && /k0io/.test(printProgram(each));
  expect(programs.some(isUnrolled)).toBe(true);
  for (const { locals } of programs)
    expect(locals.reduce((sum, { length }) => sum + 4 * length, 0)).toBeLessThan(16385);
});
