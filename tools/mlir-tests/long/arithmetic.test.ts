// Every operation and cast on every type, at the values where MLIR's own would be undefined or poison.
import { dtypes } from "@weft/dtype";
import { expect, test } from "vitest";
import {
  edgesOf,
  mistakes,
  runArithmetic,
  runCasts,
  tableTypes,
} from "../../../packages/schedule/test/support/dtype-table.ts";
import { simulator } from "../support/simulator.ts";

const device = simulator();
const types = [...tableTypes, dtypes.float64];

test.each(types)("computes with $name as execAlu does", async (dtype) => {
  const rows = await runArithmetic(device, dtype, edgesOf(dtype));
  // A multiply-add of floats may round once. The products in plans.test.ts check it.
  expect(mistakes(rows.filter(({ op }) => op !== "MUL_ADD" || dtype.kind !== "float"))).toEqual([]);
});

test.each(types)("casts $name as execAlu does", async (dtype) => {
  expect(mistakes(await runCasts(device, dtype, edgesOf(dtype)))).toEqual([]);
});
