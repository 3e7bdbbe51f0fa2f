import { expect, inject, test } from "vitest";
import { runOn } from "../support/engines.mjs";

const { host, isFull } = inject("settings");
const results = isFull ? 24_000 : 1200;
// A browser takes seconds to start.
const isCheap = isFull || host !== "firefox";

test.for(isFull ? [0, 16] : [0])(
  `${results} results of 1 MiB, each dropped after %i more, peak under 400 MiB`,
  async (window) => {
    const { result, residentBytes } = await runOn(host, "memory.js", "dropResults", [results, window]);
    expect(result.last).toBe(results);
    expect(result.peakBytes).toBeLessThan(400 * 2 ** 20);
    expect(residentBytes).toBeLessThan(400 * 2 ** 20);
  },
);

test.runIf(isCheap)("a full device takes a tensor as soon as the others are dropped", async () => {
  expect((await runOn(host, "memory.js", "fillAndDrop", [32])).result).toEqual({ made: 8, most: 7 });
});

test.runIf(isCheap)("an awaited loop lets timers run, and a page paint", async () => {
  expect((await runOn(host, "memory.js", "stepBesideTimers", [5])).result).toEqual({ timer: 5, frame: 5 });
});
