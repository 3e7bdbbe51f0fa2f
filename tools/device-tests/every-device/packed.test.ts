import { test } from "vitest";
import { checkScheme, schemes } from "../../../packages/nn/test/support/packed-cases.js";
import { deviceForFile, host, isFull } from "../support/device.js";

const device = await deviceForFile();
// Kernels are slow to compile here, so the sample is one scheme. Wasm has every one in the package's own tests.
const names = isFull ? Object.keys(schemes) : ["4 bits with an offset"];
const isSkipped = !isFull && host !== "dawn";

// With 1,100 rows and 32 of activations, a GPU's threads each take a tile of their own.
test.skipIf(isSkipped).each(names)("a packed matrix of %s", (name) =>
  checkScheme(name, device, isFull ? { rows: 1100, counts: [1, 33] } : {}),
);
