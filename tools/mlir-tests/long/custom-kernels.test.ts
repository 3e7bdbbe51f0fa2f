import { guardCases, kernelCases } from "../../../packages/tensor/test/kernel/cases.ts";
import { cooperativeCases, guardedLoopCases, loopCases } from "../../../packages/tensor/test/kernel/control-cases.ts";
import { simulator } from "../support/simulator.ts";

const device = simulator();
for (const suite of [kernelCases, guardCases, loopCases, guardedLoopCases, cooperativeCases]) suite(device);
