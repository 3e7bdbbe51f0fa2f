// What both the quick and the long tests render.
import type { MatrixConfiguration, Statement } from "@weft/codegen";
import { dtypes, toStorage } from "@weft/dtype";
import { F } from "@weft/nn";
import { tensor, zeros } from "@weft/tensor";
import { UOp } from "@weft/uop";
import { atomic, barrier, id, reduce, shuffle } from "../../../packages/codegen/test/collectives/cases.ts";
import { declare, int, named, program, read, runOn, write } from "../../../packages/codegen/test/programs.ts";

const { int32, float16, float32 } = dtypes;

/** The same numbers from -1 to 1 on every run, in steps that float16 holds. */
export const pattern = (length: number) =>
  Array.from({ length }, (_, i) => ((Math.imul(i + length, 0x9e3779b1) >>> 16) % 65) / 32 - 1);

/** Tensor programs, each a function of the device. */
export function workloadsOn(device) {
  const data = (shape, dtype = "float32") => tensor(pattern(shape.reduce((a, b) => a * b)), { shape, dtype, device });
  return {
    matmul: () =>
      data([70, 50])
        .matmul(data([50, 36]))
        .add(data([36]))
        .relu(),
    "matmul of float16": () => data([40, 50], "float16").matmul(data([36, 50], "float16").transpose(0, 1)),
    convolution: () => F.conv2d(data([2, 3, 9, 9]), data([8, 3, 3, 3]), { padding: 1, stride: 2 }),
    softmax: () => data([5, 300]).softmax(1),
    variance: () => data([3, 1000]).var(1),
    cumsum: () => data([3, 700]).cumsum(1),
    "scatter onto zeros": () =>
      zeros([9], { device }).scatterAdd(0, tensor(Int32Array.of(1, 7, 1), { device }), data([3])),
  };
}

export const tensorCores: MatrixConfiguration = { input: float16, result: float32, rows: 16, columns: 16, depth: 16 };

const THREADS = 64;
// Which threads share a subgroup is unspecified, so here a thread goes by its subgroup and its lane.
const thread = id("subgroup").mul(id("lanes")).add(id("lane"));
const [place, own] = [id("workgroup").mul(THREADS).add(thread), named("own")];
const matrix = (name: string, rest: object) => ({ kind: "matrix", name, ...rest }) as Statement;
const tile = (role: string, dtype) => ({ op: "declare", type: { role, dtype, rows: 16, columns: 16 } });
const exchanges = [
  ...["xor", "up", "down", "index"].map((mode) => shuffle(mode, own, int(3))),
  reduce("SUBGROUP_REDUCE", "sum", own),
  reduce("WORKGROUP_REDUCE", "max", own),
];
// A shuffle from a lane that does not exist gives anything.
const isInner = int(2).lt(id("lane")).and(id("lane").lt(29));
const noted = [
  ...["threads", "workgroups", "globals", "subgroups"].map(id),
  id("global").sub(id("thread")),
  ...exchanges.map((_, i) => isInner.where(named(`got${i}`), 0)),
  read("wide", dtypes.float64, int(THREADS - 1).sub(thread)).cast(int32),
];
const plain = program(
  { out: int32, outSums: float32, outCount: int32, a: float16 },
  [
    declare("own", place.mul(named("scale")).mod(23)),
    write("bytes", thread, own.cast(dtypes.int8)),
    barrier,
    write("wide", thread, read("bytes", dtypes.int8, thread.xor(33)).cast(dtypes.float64)),
    ...[0, 1, 2, 3].map((i) => write("halves", thread.add(i * THREADS), read("a", float16, thread.add(i * THREADS)))),
    barrier,
    ...exchanges.map((value, i) => declare(`got${i}`, value)),
    ...noted.map((value, i) => write("out", place.mul(noted.length).add(i), value)),
    declare("old", atomic("add", "outCount", int32, int(0), own)),
    matrix("x", tile("left", float16)),
    matrix("y", tile("right", float16)),
    matrix("sum", tile("result", float32)),
    matrix("x", { op: "load", buffer: "a", index: int(0), stride: 16, columnMajor: false }),
    matrix("y", { op: "load", buffer: "halves", index: int(0), stride: 16, columnMajor: true }),
    matrix("sum", { op: "multiply", left: "x", right: "y" }),
    matrix("sum", { op: "scale", value: UOp.const(float32, 2) }),
    matrix("sum", {
      op: "store",
      buffer: "outSums",
      index: named("point").mul(2).add(id("subgroup")).mul(256),
      stride: 16,
      columnMajor: false,
    }),
    {
      kind: "if",
      condition: place.eq(70),
      body: [{ kind: "print", format: '"é\\ %d%% of %.2f', values: [own, own.cast(float32)] }],
    },
  ],
  {
    name: "every_primitive",
    threads: THREADS,
    scalars: [{ name: "scale", dtype: int32 }],
    grid: [{ name: "point", dtype: int32 }],
    locals: [
      { name: "bytes", dtype: dtypes.int8 },
      { name: "halves", dtype: float16, length: 256 },
      { name: "wide", dtype: dtypes.float64 },
    ],
  },
);

/** A kernel with every primitive. */
export const everyPrimitive = { ...plain, buffers: plain.buffers.with(2, { ...plain.buffers[2], atomic: true }) };

/** Runs it on three workgroups, and gives its buffers. */
export const runEveryPrimitive = (device) =>
  runOn(
    device,
    everyPrimitive,
    [3 * THREADS * noted.length, 6 * 256, Int32Array.of(0), toStorage(float16, pattern(256))],
    {
      scalars: [5],
      grid: [3],
      locals: [THREADS + 1, 256, THREADS],
    },
  );
