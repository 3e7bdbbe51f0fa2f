import { dtypes } from "@weft/dtype";
import { expect, test } from "vitest";
import {
  edgesOf,
  mistakes,
  runArithmetic,
  runCasts,
  tableTypes,
} from "../../../packages/schedule/test/support/dtype-table.ts";
import { deviceForFile, isFull, isGpu } from "../support/device.ts";
import { agreesOnGpu } from "../support/tolerance.ts";

const device = await deviceForFile();
const sample = ["bool", "int8", "int32", "uint32", "int64", "float32"].map((name) => dtypes[name]);
const types = isFull ? tableTypes : sample;

// Any device may round a multiply-add once.
const agrees = (actual, expected, row, values) =>
  isGpu || row.op === "MUL_ADD" ? agreesOnGpu(actual, expected, row, values) : Object.is(actual, expected);

test.each(types)("computes with $name as execAlu does", async (dtype) => {
  expect(mistakes(await runArithmetic(device, dtype, edgesOf(dtype, isGpu)), agrees)).toEqual([]);
});

test.each(types)("casts $name as execAlu does", async (dtype) => {
  expect(mistakes(await runCasts(device, dtype, edgesOf(dtype, isGpu)), agrees)).toEqual([]);
});
