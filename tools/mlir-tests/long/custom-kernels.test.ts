import { guardCases, kernelCases } from "../../../packages/tensor/test/kernel/cases.ts";
import { simulator } from "../support/simulator.ts";

const device = simulator();
kernelCases(device);
guardCases(device);
