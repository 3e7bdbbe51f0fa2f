import { test } from "vitest";
import { attentionCases, checkAttention } from "../../../packages/nn/test/support/attention-cases.js";
import { deviceForFile, host, isFull } from "../support/device.js";

const device = await deviceForFile();
// Shaders are slow to compile, so the sample is one case. Wasm has every case in the package's own tests.
const names = Object.keys(attentionCases).slice(0, isFull ? undefined : 1);
const isSkipped = host === "webgl" || (!isFull && host !== "dawn");

test.skipIf(isSkipped).each(names)("fused attention: %s", (name) => checkAttention(name, device));
