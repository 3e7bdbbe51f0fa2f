import { dtypes, toStorage } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { flatten, i32, signed, unsigned } from "../../dist/wasm/encoding.js";
import { int, program, write } from "../programs.js";
import { runWasm } from "./host.js";

test.each([
  [0, [0]],
  [127, [0x7f]],
  [128, [0x80, 1]],
  [2 ** 32 - 1, [0xff, 0xff, 0xff, 0xff, 0x0f]],
])("unsigned LEB128 of %d", (value, bytes) => expect(unsigned(value)).toEqual(bytes));

test.each([
  [63n, [0x3f]],
  [64n, [0xc0, 0]],
  [-64n, [0x40]],
  [-65n, [0xbf, 0x7f]],
])("signed LEB128 of %d", (value, bytes) => expect(signed(value)).toEqual(bytes));

test("an i32 writes 2^31 as -2^31", () => expect(flatten(i32(2 ** 31))).toEqual([0x41, 0x80, 0x80, 0x80, 0x80, 0x78]));

test.each(["int32", "uint32", "int64", "uint64"] as const)("%s constants around each power of two survive", (name) => {
  const dtype = dtypes[name];
  const powers = Array.from({ length: dtype.bits }, (_, bit) => 2n ** BigInt(bit));
  const values = powers.flatMap((power) => [power - 1n, power, -power, -power - 1n]);
  const body = values.map((value, i) => write("out", int(i), UOp.const(dtype, value)));
  const [out] = runWasm(program({ out: dtype }, body), [
    toStorage(
      dtype,
      values.map(() => 5),
    ),
  ]);
  expect([...out]).toEqual([...toStorage(dtype, values)]);
});
