import { F } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import * as weft from "@weft/tensor";
import { expect, test } from "vitest";
import { checkDynamicProgram } from "../../../packages/tensor/test/dynamic/random-programs.ts";
import { describeDynamicCases } from "../../../packages/tensor/test/dynamic/sweep.ts";
import { deviceForFile, isFull, isGpu, seed } from "../support/device.ts";

const device = await deviceForFile();
const plain = await wasm({ threads: 1 });

test.each(Array.from({ length: isFull ? 100 : 1 }, (_, i) => 1000 * seed + i))(
  "random program %i gives under dynamic what it gives without jit",
  async (each) => expect(await checkDynamicProgram(each, device, plain)).toBeGreaterThan(0),
);

const namespaces = { method: weft.Tensor.prototype, function: weft, functional: F };
if (isFull) describeDynamicCases(() => device, namespaces, { gpu: isGpu, isSample: isGpu });
