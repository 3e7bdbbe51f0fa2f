import { wasm } from "@weft/runtime-wasm";
import { test } from "vitest";
import { checkHistories } from "../../../packages/tensor/test/history/check.ts";
import { deviceForFile, histories, seed } from "../support/device.ts";

const hosts = [await deviceForFile(), await wasm({ threads: 1 })];

test(
  "random programs give what the model does, whatever ran before them",
  () => checkHistories(hosts, { seed, numRuns: histories }),
  600_000 + 10_000 * histories,
);
