import { checkBackend } from "@weft/conformance";
import { expect, test } from "vitest";
import { deviceForFile, host, isFull, runs, seed } from "../support/device.ts";

const device = await deviceForFile();

// Compiling takes nearly all the time on these hosts.
const samples = {
  wasm: /./,
  native:
    /^(buffers|launches|memory: locals|vectors|(vector )?operations: float32|shortcuts: float32|fused: (matmul|softmax))/,
  dawn: /^(?!lowered|nested|intermediate|shortcuts|fused)|^lowered (operations|casts): int64$/,
  webgl: /^(buffers|operations|statements|launches|memory|lowered (operations|casts): int8|random)/,
};

test("the back end conforms", async () => {
  const { passed } = await checkBackend(device, { seed, runs, filter: (name) => isFull || samples[host].test(name) });
  expect(passed).toContain("operations: float32");
});
