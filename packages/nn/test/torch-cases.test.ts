import { F } from "@weft/nn";
import { expect, test } from "vitest";
import { cpuDevices, describeCases, missingOps } from "../../tensor/test/torch-cases/runner.js";

for (const [name, makeDevice] of cpuDevices) describeCases(name, makeDevice, { functional: F });

// An op that lost its export would otherwise lose its tests too.
test("every op that has cases exists", () => {
  expect(missingOps({ functional: F })).toEqual([]);
});
