import { F } from "@weft/nn";
import { expect, test } from "vitest";
import { cpuDevices, describeCases, missingOps } from "../../tensor/test/torch-cases/runner.js";

for (const [name, makeDevice] of cpuDevices) describeCases(name, makeDevice, { functional: F });

// An op that lost its export would otherwise lose its tests too.
test("only these ops have cases and do not exist", () => {
  const missing = `
    adaptiveAvgPool2d avgPool2d batchNorm binaryCrossEntropyWithLogits conv1d conv3d convTranspose2d elu embedding
    groupNorm hardsigmoid hardswish interpolate l1Loss leakyRelu mish oneHot rmsNorm silu softplus`;
  expect(missingOps({ functional: F })).toEqual(missing.trim().split(/\s+/));
});
