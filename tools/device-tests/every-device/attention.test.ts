import { test } from "vitest";
import { attentionCases, checkInBlocks } from "../../../packages/nn/test/support/attention-cases.js";
import { deviceForFile, host, isFull } from "../support/device.js";

const device = await deviceForFile();
// Shaders are slow to compile, so the sample is one case. Wasm has every case in the package's own tests.
const hasFloat64 = device.renderer.target.dtypes.some(({ name }) => name === "float64");
const names = Object.keys(attentionCases)
  .filter((name) => hasFloat64 || name !== "float64")
  .slice(0, isFull ? undefined : 1);
const isSkipped = !isFull && host !== "dawn";

test.skipIf(isSkipped).each(names)("attention in blocks: %s", (name) => checkInBlocks(name, device));
