import * as cases from "../../../packages/tensor/test/kernel/cases.js";
import { deviceForFile, host, isFull } from "../support/device.js";

const device = await deviceForFile();
if (device.renderer.target.writes === "own-element") cases.ownElementCases(device);
else {
  cases.matmulAndScanCases(device);
  cases.guardCases(device);
  // Shaders are slow to compile, so the sample leaves arithmetic to Wasm.
  cases.kernelCases(device);
  if (isFull || host === "wasm") cases.pointwiseCases(device);
}
