import { setFlagsFromString } from "node:v8";
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes, vectorOf } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { assign, declare, int, named, program, read, repeat, splat, vector, write } from "../programs.js";
import { agree } from "./host.js";

if (Number.parseInt(process.versions.node, 10) < 21) setFlagsFromString("--experimental-wasm-relaxed-simd");

const { int32, int64, float32 } = dtypes;
const floats = vectorOf(float32, 4);
const [sum, walker] = [named("sum", floats), named("walker")];

// Small whole numbers, so that fusing changes no result.
const data = Float32Array.from({ length: 200 }, (_, i) => (i * i) % 7);
const at = (index, mask?) => read("in", floats, index, mask);
const add = (a, b = at(int(3))) => assign("sum", a.mulAdd(b, sum));

const bodies = {
  "named addresses": (k) => [
    declare("row", k.mul(8).add(2)),
    declare("x", at(named("row", k.dtype).add(4))),
    add(named("x", floats), splat(read("in", float32, k))),
  ],
  "an address that falls": (k) => [declare("row", k.mul(-3).add(100)), add(at(named("row", k.dtype).add(4)))],
  "a negative offset": (k) => [declare("row", k.add(5)), add(at(named("row", k.dtype).add(-5)))],
  "an address that is not linear": (k) => [add(at(k.mul(k).mod(11).add(k)), at(k.add(1).minimum(6)))],
  "the counter as a value": (k) => [add(splat(k.cast(float32)))],
  "an address made from data": (k) => [
    declare("x", read("in", float32, k)),
    declare("found", named("x", float32).cast(int32).add(1)),
    add(at(named("found"))),
  ],
  "an address that the loop assigns": () => [
    declare("before", walker.add(1)),
    assign("walker", walker.add(2)),
    add(at(named("before")), at(walker)),
  ],
  "a mutable name of the loop's own": (k) => [
    declare("own", int(1), true),
    assign("own", named("own").add(k.cast(int32))),
    add(at(named("own"))),
  ],
  masks: (k) => [
    add(at(k.add(190), k.lt(6))),
    add(at(k.add(-2), vector([0, 1, 2, 3].map((lane) => UOp.const(k.dtype, 1).lt(k.add(lane)))))),
  ],
  "products that wrap": (k) => [
    add(at(k.mul(2_000_000_011).mul(1_999_999_973).and(63)), at(k.mul(2_000_000_011).and(31))),
  ],
};

const tile = (body, extent) =>
  program(
    { in: float32, out: float32 },
    [
      declare("sum", UOp.const(floats, 0), true),
      declare("walker", int(0), true),
      repeat("k", extent, ...body(named("k", extent.dtype))),
      write("out", int(0), sum),
    ],
    { scalars: [{ name: "count", dtype: extent.dtype }] },
  );

describe.each([int32, int64])("an unrolled loop over $name", (dtype) => {
  test.each(Object.entries(bodies))("is right with %s, for every remainder", async (_, body) => {
    for (let count = -1; count <= 13; count++) {
      const options = { relaxedSimd: true, scalars: [dtype === int64 ? BigInt(count) : count] };
      for (const extent of [UOp.const(dtype, count), named("count", dtype)]) {
        await agree(tile(body, extent), [data, new Float32Array(4)], options);
      }
    }
  });
});

test("a long loop has four copies, and a short one stays as it is", () => {
  const copies = (count) => {
    const { binary } = wasmRenderer({ relaxedSimd: true }).render(tile(bodies["named addresses"], int(count)));
    return binary.join().split([0xfd, 0x85, 0x02].join()).length - 1;
  };
  expect([7, 8, 1001].map(copies)).toEqual([1, 4, 4]);
});
