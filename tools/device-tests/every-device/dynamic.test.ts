import { F } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import * as weft from "@weft/tensor";
import { expect, test } from "vitest";
import { checkDynamicProgram } from "../../../packages/tensor/test/dynamic/random-programs.ts";
import { describeDynamicCases } from "../../../packages/tensor/test/dynamic/sweep.ts";
import { deviceForFile, host, isFull, isGpu, seed } from "../support/device.ts";

const device = await deviceForFile();
const plain = await wasm({ threads: 1 });

test("random programs give under dynamic what they give without jit", async () => {
  let agreed = 0;
  // A program in which a Dim would have to broadcast has no results, so only all of them together must have some.
  for (let i = 0; i < (isFull ? 100 : agreed > 0 ? 1 : 5); i++)
    agreed += await checkDynamicProgram(1000 * seed + i, device, plain);
  expect(agreed).toBeGreaterThan(0);
});

const namespaces = { method: weft.Tensor.prototype, function: weft, functional: F };
if (isFull) describeDynamicCases(() => device, namespaces, { gpu: isGpu, isSample: host !== "wasm" });
