import { checkBackend } from "@weft/conformance";
import { expect, test } from "vitest";
import { deviceForFile, host, isFull, runs, seed } from "../support/device.ts";

const device = await deviceForFile();

// Compiling takes nearly all the time on these hosts. Chromium runs the same renderer as Dawn.
const samples = {
  wasm: /./,
  native: /^(buffers|launches|memory: locals|vectors|(vector )?operations: float32|fused: (matmul|softmax))/,
  dawn: /^(?!lowered|nested|fused)|^lowered (operations|casts): (bool|int8|int64)$|^nested.*float32/,
  chromium: /^(buffers|operations|constants|casts|grids|scalars|launches|vector operations: float32|random: planned)/,
  webgl: /^(buffers|operations|statements|launches|memory|lowered (operations|casts): (bool|int8|int64)|random)/,
};

test("the back end conforms", async () => {
  const { passed } = await checkBackend(device, { seed, runs, filter: (name) => isFull || samples[host].test(name) });
  expect(passed).toContain("operations: float32");
});
