import { test } from "vitest";
import {
  checkCase,
  EXACT_KINDS,
  exactCase,
  MATRIX_KINDS,
  matrixCase,
} from "../../../packages/onnx/test/support/packed-cases.mjs";
import { deviceForFile } from "../support/device.js";

const device = await deviceForFile();
const withSeeds = (kinds: string[]) => kinds.flatMap((kind, i) => [0, 1].map((seed) => [kind, 10 * i + seed] as const));

test.each(withSeeds(EXACT_KINDS))("%s of bytes is exact: seed %i", (kind, seed) =>
  checkCase(exactCase(kind, seed), device),
);

test.each(withSeeds(MATRIX_KINDS))("a matrix of %s: seed %i", (kind, seed) =>
  checkCase(matrixCase(kind, seed), device),
);
