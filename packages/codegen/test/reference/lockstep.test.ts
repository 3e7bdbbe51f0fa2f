import { DeviceError, printProgram, type Statement } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { expect, test } from "vitest";
import { barrier, id, matrices, reduce, shuffle, when } from "../collectives/cases.js";
import { halves, sized } from "../collectives/devices.js";
import { assign, declare, int, named, program, read, repeat, runOn, write } from "../programs.js";

const { int32, float32 } = dtypes;
const [t, x] = [id("thread"), named("x")];
const tile = (index = t) => read("tile", int32, index);
const fill = write("tile", t, t);
const neighbour = tile(t.xor(1));

async function run(body: Statement[], threads = 4, dtype = int32) {
  const code = program({ out: int32 }, body, { threads, locals: [{ name: "tile", dtype, length: 64 }] });
  return [...(await runOn(sized(4), code, [threads], { locals: [64] }))[0]];
}

test("each thread keeps its own names across barriers, in loops and conditions", async () => {
  const turn = [write("tile", t, x), barrier, assign("x", x.mul(10).add(tile(t.add(1).and(3)))), barrier];
  const body = [declare("x", t, true), repeat("i", int(3), when(named("i").ne(1), ...turn)), write("out", t, x)];
  expect(await run(body)).toEqual([22, 143, 260, 301]);
});

test("a thread needs no barrier to read what it wrote, and threads may write one value to one place", async () => {
  expect(await run([fill, write("tile", int(9), int(5)), write("out", t, tile())])).toEqual([0, 1, 2, 3]);
});

test.each<[string, Statement[]]>([
  [
    "tile is read at 3 by thread 2 after thread 3 wrote it, with no barrier between",
    [fill, when(t.eq(2), declare("x", neighbour))],
  ],
  [
    "tile is written at 2 by thread 2 after thread 3 read it, with no barrier between",
    [fill, barrier, declare("x", neighbour), when(t.eq(2), fill)],
  ],
  ["tile is written at 0 by thread 0 after other threads read it", [fill, barrier, declare("x", tile(int(0))), fill]],
  ["tile is written at 0 by thread 2 after thread 3 wrote it", [write("tile", int(0), t)]],
  ["with no barrier between", [repeat("i", int(2), fill, barrier, declare("x", neighbour))]],
  ["with no barrier between", [fill, declare("x", reduce("SUBGROUP_REDUCE", "sum", t)), declare("y", neighbour)]],
  [
    "not all threads reach a barrier or a collective: id(thread) < 2 is 1 in thread 0, and 0 in thread 2",
    [when(t.lt(2), barrier)],
  ],
  ["not all threads reach", [declare("x", t), repeat("i", x, declare("y", reduce("WORKGROUP_REDUCE", "max", t)))]],
  ["the threads differ on the distance of a shuffle", [declare("x", shuffle("down", t, t))]],
  ["a shuffle takes a number from 0 to 127, not -1", [declare("x", shuffle("index", t, t.sub(1)))]],
])("it reports: %s", async (problem, body) => {
  await expect(run(body)).rejects.toThrow(DeviceError);
  await expect(run(body)).rejects.toThrow(problem);
});

test("a matrix is its subgroup's, and is stored as by another thread", async () => {
  const type = { role: "result", dtype: float32, rows: 8, columns: 4 } as const;
  const declared: Statement = { kind: "matrix", name: "c", op: "declare", type };
  const stored: Statement = {
    kind: "matrix",
    name: "c",
    op: "store",
    buffer: "tile",
    index: int(0),
    stride: 4,
    columnMajor: false,
  };
  const copy = write("out", t, read("tile", float32, int(0)).cast(int32));
  expect(await run([declared, stored, barrier, copy], 64, float32)).toEqual(Array(64).fill(0));
  await expect(run([declared, stored, copy], 64, float32)).rejects.toThrow("with no barrier between");
  await expect(run([declared, { ...stored, index: t }], 64, float32)).rejects.toThrow(
    "differ on an operand of the matrix c",
  );
});

test("the size of a subgroup is within the target's limits", () => {
  for (const size of [2, 12, 128]) expect(() => sized(size)).toThrow("a power of two from 4 to 64");
});

test("a listing shows threads, barriers and matrices", () => {
  const lines = printProgram(matrices(halves, 64).program)
    .split("\n")
    .map((line) => line.trim());
  expect(lines).toEqual(
    expect.arrayContaining([
      "threads 64",
      "local tile: float16[8]",
      "barrier",
      "matrix x: left float16[8, 2]",
      "y = tile[0, columns 2 apart]",
      "c += x @ y",
      "c *= 2.0",
      "out[id(subgroup) * 32, columns 8 apart if id(subgroup) != 2] = c",
    ]),
  );
});
