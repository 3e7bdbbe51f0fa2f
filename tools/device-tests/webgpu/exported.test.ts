import { exportProgram } from "@weft/export";
import { IndexError, loadProgram } from "@weft/run";
import { manualSeed, tensor } from "@weft/tensor";
import { expect, onTestFinished, test } from "vitest";
import { randomProgram } from "../../../packages/export/test/programs.js";
import fixture from "../../../packages/run/test/fixtures/format-1.weft?inline";
import { isFull, seed } from "../support/device.js";

async function onWebGpu(bytes) {
  const program = await loadProgram(bytes, { device: "webgpu" });
  onTestFinished(() => program.dispose());
  return program;
}

test("a file of format 1 runs", async () => {
  const program = await onWebGpu(await fetch(fixture));
  const run = (...at) =>
    program.run({
      at: { data: Int32Array.from(at), shape: [at.length] },
      scale: { data: Float32Array.of(3), shape: [] },
    });
  const { sums, halved } = await run(2, 0, 2);
  expect([[...sums.data], [...halved.data]]).toEqual([[84, 27, 108, 36, 192, 63], [0.75]]);
  await expect(run(3)).rejects.toThrow(IndexError);
  expect((await program.readState()).total.data).toEqual(Float32Array.of(292, 263));
});

// Rounding to fewer bits, and a loop's condition, would turn a last digit into a difference of any size.
const isSmooth = ({ names }) => !names.includes("narrowed") && !names.includes("halved");
const seeds = Array.from({ length: 200 }, (_, i) => seed + i).filter((each) => isSmooth(randomProgram(each)));

test.each(seeds.slice(0, isFull ? 40 : 2))("program %i gives what it gives on Wasm", async (each) => {
  const { fn, example, calls, dynamic, state } = randomProgram(each);
  manualSeed(each);
  const tensors = example.map(({ data, shape }) => tensor(data, { shape }));
  const bytes = await exportProgram(fn, tensors, { dynamic, state, targets: ["wasm", "webgpu"] });
  const programs = [await onWebGpu(bytes), await loadProgram(bytes, { threads: 1 })];
  async function outcomeOf(program, inputs) {
    const [y] = await program.run(inputs).catch((error) => [{ error: String(error), data: [] }]);
    const kept = Object.values(await program.readState()).flatMap(({ data }) => [...data]);
    return { error: y.error, shape: y.shape, values: [...y.data, ...kept] };
  }
  for (const inputs of calls) {
    const [got, want] = await Promise.all(programs.map((program) => outcomeOf(program, inputs)));
    expect([got.error, got.shape]).toEqual([want.error, want.shape]);
    const scale = Math.max(1, ...want.values.map(Math.abs));
    expect(Math.max(0, ...got.values.map((value, i) => Math.abs(value - want.values[i]))) / scale).toBeLessThan(1e-3);
  }
});
