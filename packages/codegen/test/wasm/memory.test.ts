import { dtypes, toStorage, vectorOf } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { int, named, program, read, vector, write } from "../programs.js";
import { agree, renderer, runWasm } from "./host.js";

const { bool, int32, int64, float32 } = dtypes;
const maskOf = (bits: number) => vector([0, 1, 2, 3].map((lane) => UOp.const(bool, (bits >> lane) & 1)));
const start = named("start");
const scalars = [{ name: "start", dtype: int32 }];

describe.each(renderer.target.vectors.dtypes.map((type) => [type.name, type] as const))("masks on %s", (_, type) => {
  const wide = vectorOf(type, 4);
  const copy = (from: UOp, to: UOp, mask: UOp) => [
    write("outLoaded", int(0), read("out", wide, from, mask)),
    write("out", to, read("input", wide, int(0)), mask),
  ];
  const buffers = { out: type, outLoaded: type, input: type };
  const data = () =>
    [
      [1, 0, 3, 4],
      [9, 9, 9, 9],
      [0, 6, 0, 0],
    ].map((values) => toStorage(type, values));

  test("pick exactly their lanes", async () => {
    for (let bits = 0; bits < 16; bits++) await agree(program(buffers, copy(int(0), int(0), maskOf(bits))), data());
  });

  test("touch nothing past the end of memory", async () => {
    const code = (mask: UOp) => program(buffers, copy(start, start, mask), { scalars });
    for (const first of [1, 2, 3, 4]) await agree(code(maskOf(15 >> first)), data(), { scalars: [first] });
    expect(() => runWasm(code(maskOf(15)), data(), { scalars: [1] })).toThrow(WebAssembly.RuntimeError);
  });

  test("touch nothing before address 0", async () => {
    for (const skipped of [1, 2, 3]) {
      const code = program(buffers, copy(start.add(2), start.add(2), maskOf(15 << skipped)), { scalars });
      await agree(code, data(), { scalars: [-2 - skipped], at: 0 });
    }
  });

  test("may be scalars", async () => {
    const code = program(buffers, copy(start, start, start.lt(1)), { scalars });
    for (const first of [0, 4, 1 << 28]) await agree(code, data(), { scalars: [first] });
  });
});

test.each(renderer.target.dtypes.map((type) => [type.name, type] as const))(
  "a masked load of %s is 0",
  async (_, type) => {
    const code = program({ out: type }, [write("out", int(0), read("out", type, start, start.lt(2)))], { scalars });
    for (const first of [1, 2]) await agree(code, [toStorage(type, [5, -3])], { scalars: [first] });
  },
);

test("constants in an index may be negative, and indices may be int64", async () => {
  const at = named("start", int64);
  const body = [
    write("out", at.add(-1), read("out", float32, at.add(2))),
    write("out", UOp.const(int64, 2), read("out", float32, at)),
  ];
  const code = program({ out: float32 }, body, { scalars: [{ name: "start", dtype: int64 }] });
  const [out] = await agree(code, [Float32Array.of(1, 2, 3, 4)], { scalars: [1n] });
  expect([...out]).toEqual([4, 2, 2, 4]);
});

test("pointers, offsets and indices work above 2 GiB", () => {
  const memory = new WebAssembly.Memory({ initial: 49152, maximum: 49152, shared: true });
  const wide = vectorOf(float32, 4);
  // The first buffer begins at 8 KiB, so an index can reach from it to the last 16 bytes of memory.
  const far = (memory.buffer.byteLength - 8192) / 4 - 4;
  const body = [
    write("out", int(0), read("out", wide, start.add(far))),
    write("out", int(4), read("out", wide, int(far).add(start))),
    write("out", int(8), read("input", wide, start, maskOf(6))),
  ];
  const code = program({ out: float32, input: float32 }, body, { scalars });
  const input = Float32Array.of(1, 2, 3, 4);
  new Float32Array(memory.buffer, 8192 + 4 * far).set(input);
  const [out] = runWasm(code, [new Float32Array(12), input], { memory, scalars: [0], at: 8192 });
  expect([...out]).toEqual([1, 2, 3, 4, 1, 2, 3, 4, 0, 2, 3, 0]);
});
