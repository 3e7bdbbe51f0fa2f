import * as weft from "@weft/tensor";
import { expect, test } from "vitest";
import { cpuDevices, describeCases, missingOps } from "../torch-cases/runner.js";

const namespaces = { method: weft.Tensor.prototype, function: weft };

for (const [name, makeDevice] of cpuDevices) describeCases(name, makeDevice, namespaces);

// An op that lost its export would otherwise lose its tests too.
test("every op that has cases exists", () => {
  expect(missingOps(namespaces)).toEqual([]);
});
