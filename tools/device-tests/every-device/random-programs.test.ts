import { test } from "vitest";
import { checkRandomPrograms } from "../../../packages/schedule/test/support/check.ts";
import { randomPlanner } from "../../../packages/schedule/test/support/random-programs.ts";
import { deviceForFile, runs, seed } from "../support/device.ts";

const device = await deviceForFile();

test("random programs equal the oracle with the planners' transforms", () =>
  checkRandomPrograms(device, () => undefined, { seed, numRuns: runs }));

test("and with random transforms", () =>
  checkRandomPrograms(device, (choices) => randomPlanner(choices, {}), { seed: seed + 1, numRuns: runs }));
