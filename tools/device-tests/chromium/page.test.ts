import { webgpu } from "@weft/runtime-webgpu";
import { expect, onTestFinished, test, vi } from "vitest";
import { fillAndDrop, stepBesideTimers } from "../engines/programs/memory.js";

test("a worker has a device of its own", async () => {
  const worker = new Worker(new URL("../support/worker.ts", import.meta.url), { type: "module" });
  onTestFinished(() => worker.terminate());
  const answer = await new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = reject;
  });
  expect(answer).toBe(14);
});

test("a page without WebGPU is told what to do", async () => {
  const gpu = vi.spyOn(Navigator.prototype, "gpu", "get").mockReturnValue(undefined);
  onTestFinished(() => gpu.mockRestore());
  await expect(webgpu()).rejects.toThrow(/navigator.gpu is missing.*HTTPS/);
});

test("an awaited loop lets timers run, and the page paint", async () => {
  expect(await stepBesideTimers(5)).toEqual({ timer: 5, frame: 5 });
});

test("a full device takes a tensor as soon as the others are dropped", async () => {
  expect(await fillAndDrop(32)).toEqual({ made: 8, most: 7 });
});
