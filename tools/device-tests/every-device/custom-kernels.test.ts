import { guardCases, kernelCases } from "../../../packages/tensor/test/kernel/cases.js";
import { deviceForFile } from "../support/device.js";

const device = await deviceForFile();
kernelCases(device);
guardCases(device);
