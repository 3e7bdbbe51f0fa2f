import * as cases from "../../../packages/tensor/test/kernel/cases.js";
import { cooperativeCases, guardedLoopCases, loopCases } from "../../../packages/tensor/test/kernel/control-cases.js";
import { randomKernelCases } from "../../../packages/tensor/test/kernel/random-cases.js";
import { deviceForFile, host, isFull, runs, seed } from "../support/device.js";

const device = await deviceForFile();
loopCases(device);
guardedLoopCases(device);
if (device.renderer.target.writes === "own-element") cases.ownElementCases(device);
else {
  cases.matmulAndScanCases(device);
  cases.guardCases(device);
  cooperativeCases(device);
  if (isFull) randomKernelCases(device, { seed, runs });
  // Shaders are slow to compile, so the sample leaves arithmetic to Wasm.
  cases.kernelCases(device);
  if (isFull || host === "wasm") cases.pointwiseCases(device);
}
