// Holds WebGPU's plans to bounds on what a GPU would pay for them. docs/webgpu.md explains the counts.
import { describe, expect, test } from "vitest";
import { effort } from "../../../../tools/repo/src/effort.mjs";
import { cases, families, workOf } from "./cases.mjs";
import { countingDevice, faultsIn } from "./counting.mjs";

test.each(Object.entries(cases))("%s keeps within the bounds", async (_, each) => {
  const { device, countsOf } = countingDevice();
  expect(faultsIn(await countsOf(workOf(each, device)), each[2])).toEqual([]);
});

// On one device, so that all but the first sizes get plans for variable ones. An ordinary run takes the first family.
describe.each(Object.entries(families).slice(0, effort(1, Infinity)))("%s", (_, family) => {
  test("keeps within the bounds at any size", async () => {
    const { device, countsOf } = countingDevice();
    let state = Number(process.env.WEFT_SEED ?? 1);
    const size = (least, most) => {
      state = (state * 48271) % (2 ** 31 - 1);
      return Math.round(least * (most / least) ** ((state % 1000) / 1000));
    };
    for (let run = 0; run < Number(process.env.WEFT_RUNS ?? effort(2, 30)); run++) {
      const each = family(size);
      expect.soft(faultsIn(await countsOf(workOf(each, device)), each[2]), JSON.stringify(each[0])).toEqual([]);
    }
  });
});
