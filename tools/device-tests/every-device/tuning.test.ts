import { jit, loadTuning, profile, saveTuning, tensor, tune } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile, firstDifference, isFull, pattern } from "../support/device.ts";

const device = await deviceForFile();
const matrix = (rows, columns) => tensor(pattern(rows * columns, rows), { shape: [rows, columns], device });
const [x, w] = [matrix(70, 50), matrix(50, 72)];
const layer = jit((input) => input.matmul(w).relu());
const want = await layer(x).data();

test("a profile times each launch, with timestamps where the adapter has them", async () => {
  const { result, kernels, wallMs } = await profile(() => [layer(x), layer(x)]);
  expect(kernels).toMatchObject([{ launches: 2, ops: ["matmul", "relu"], flops: 2 * 2 * 70 * 50 * 72 }]);
  const clocks = { wasm: "call", native: "runtime" };
  const hasTimestamps = device.gpuDevice?.features.has("timestamp-query");
  expect(kernels[0].clock).toBe(clocks[device.name] ?? (hasTimestamps ? "runtime" : "wait"));
  if (/swiftshader/i.test(device.adapter) && device.gpuDevice) expect(hasTimestamps && kernels[0].ms > 0).toBe(true);
  expect(kernels[0].ms).toBeLessThanOrEqual(wallMs);
  expect(firstDifference(await result[1].data(), want)).toBe(-1);
});

test("every candidate of a search is right, and so is its choice when loaded", async () => {
  const { kernels } = await tune(() => layer(x), { budgetMs: isFull ? 60_000 : 600 });
  expect(kernels).toMatchObject([{ rejected: 0 }]);
  expect(kernels[0].tunedMs).toBeLessThanOrEqual(kernels[0].plannedMs);
  loadTuning(saveTuning({ device }), { device, onProblem: expect.unreachable });
  expect(firstDifference(await layer(x).data(), want)).toBe(-1);
});
