import { reference } from "@weft/codegen";
import { geometryOf } from "@weft/codegen/internal";
import { dtypes, fromStorage, limits, toStorage, vectorOf } from "@weft/dtype";
import { buffer, load, UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import { expect, test } from "vitest";
import { lowerToWords } from "../../dist/decompose/index.js";
import { words } from "./targets.js";

const { bool, int8, int32, int64, uint8, uint16, uint64 } = dtypes;
const named = (name, dtype) => UOp.variable(name, limits(dtype).min, limits(dtype).max, dtype);
const int = (value) => UOp.const(int32, value);
const store = (index, value, mask?) => ({ kind: "store", buffer: "out", index, value, mask });

/** A program in words, whose only buffer is `out`. */
function inWords(dtype, body, parts = {}) {
  const buffers = [{ name: "out", dtype, written: true }];
  const program = { name: "test", buffers, scalars: [], locals: [], grid: [], body, ...parts };
  const grid = program.grid.map(({ extent }) => extent);
  return interning(() => lowerToWords({ program, grid, locals: [], work: 1 }, words));
}

/** What a program leaves in `out`. */
async function run(lowered, dtype, before, variables = {}) {
  const { runtime } = reference({ target: words });
  const out = runtime.alloc(dtype, before.length);
  runtime.write(out, toStorage(dtype, before));
  const kernel = runtime.compile({ source: "" }, lowered.program);
  runtime.run([{ kernel, buffers: [out], ...geometryOf(lowered, variables) }]);
  return [...fromStorage(dtype, await runtime.read(out))];
}

test.each([int8, uint16])("a store of $name leaves its neighbours alone", async (dtype) => {
  const point = named("point", int32);
  const grid = [{ name: "point", dtype: int32, extent: 3 }];
  const lowered = inWords(dtype, [store(point.mul(3), point.mul(60).cast(dtype))], { grid });
  expect(lowered.program.buffers[0]).toMatchObject({ dtype: dtypes.uint32, atomic: true });
  expect(await run(lowered, dtype, [99, 1, 2, 99, 4, 5, 99])).toEqual([0, 1, 2, 60, 4, 5, 120]);
});

test("stores that are joined keep their order, and a load sees them", async () => {
  const byte = (value) => UOp.const(uint8, value);
  const read = (index, mask?) => load(buffer("out", uint8), int(index), mask);
  const body = [
    ...[0, 1, 2, 3].map((index) => store(int(index), byte(255))),
    store(int(1), byte(6)),
    store(int(4), read(1).add(read(5))),
    store(int(6), read(900, read(4).eq(0))),
  ];
  expect(await run(inWords(uint8, body), uint8, [1, 1, 1, 1, 1, 1, 1])).toEqual([255, 6, 255, 255, 7, 1, 0]);
});

test("a vector of bool is loaded and stored under a mask, across two words", async () => {
  const lanes = (...values) =>
    UOp.of(
      "VECTOR",
      vectorOf(bool, 4),
      values.map((value) => UOp.const(bool, value)),
    );
  const value = load(buffer("out", bool), int(-1), lanes(0, 1, 1, 1), 4).not();
  const lowered = inWords(bool, [store(int(3), value, lanes(1, 0, 1, 1))]);
  expect(await run(lowered, bool, [1, 0, 1, 0, 1, 0, 1])).toEqual([1, 0, 1, 1, 1, 1, 0]);
});

test("the words of an accumulator change together", async () => {
  const total = named("total", uint64);
  const body = [
    { kind: "let", name: "total", value: named("start", uint64), mutable: true },
    { kind: "assign", name: "total", value: total.shl(32).or(total.shr(32)) },
    store(int(0), total),
  ];
  const lowered = inWords(uint64, body, { scalars: [{ name: "start", dtype: uint64 }] });
  const start = 0xffffffff00000005n;
  expect(geometryOf(lowered, { start }).scalars).toEqual([5, 0xffffffff]);
  expect(await run(lowered, uint64, [0], { start })).toEqual([0x5ffffffffn]);
});

test.each([-5, 0, 3, 2 ** 30, 2 ** 32 + 2])("a loop of %d turns runs in stretches that cover them", async (n) => {
  const counter = named("i", int64);
  const loop = { kind: "for", name: "i", extent: named("n", int64), body: [store(counter.shr(30), counter)] };
  const lowered = inWords(int64, [loop], { scalars: [{ name: "n", dtype: int64 }] });
  // So many turns cannot be interpreted, so each stretch runs only its last.
  const lastTurn = (inner) =>
    inner.body ? [{ kind: "let", name: inner.name, value: inner.extent.sub(1), mutable: false }, ...inner.body] : inner;
  const body = lowered.program.body.map((outer) =>
    outer.body ? { ...outer, body: outer.body.flatMap(lastTurn) } : outer,
  );
  const last = (stretch) => BigInt(stretch * 2 ** 30 < n ? Math.min(n, (stretch + 1) * 2 ** 30) - 1 : -1);
  const result = await run({ ...lowered, program: { ...lowered.program, body } }, int64, Array(6).fill(-1), { n });
  expect(result).toEqual([0, 1, 2, 3, 4, 5].map(last));
});
