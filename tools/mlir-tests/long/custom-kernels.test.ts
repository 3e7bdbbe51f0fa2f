import { guardCases, kernelCases } from "../../../packages/tensor/test/kernel/cases.ts";
import { cooperativeCases, guardedLoopCases, loopCases } from "../../../packages/tensor/test/kernel/control-cases.ts";
import { randomKernelCases } from "../../../packages/tensor/test/kernel/random-cases.ts";
import { simulator } from "../support/simulator.ts";

const device = simulator();
for (const suite of [kernelCases, guardCases, loopCases, guardedLoopCases, cooperativeCases]) suite(device);

const { WEFT_SEED = 1, WEFT_RUNS = 40 } = process.env;
randomKernelCases(device, { seed: Number(WEFT_SEED), runs: Number(WEFT_RUNS) });
