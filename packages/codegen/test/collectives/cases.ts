// Programs that use each GPU primitive, with checks of their results, for any device with workgroups. Those that use
// subgroups also write down where each thread was, so a check assumes no size and no order of threads.
import type { Device, MatrixConfiguration, Program, Statement } from "@weft/codegen";
import { convert, type DType, dtypes, fromStorage, type Scalar, toStorage } from "@weft/dtype";
import { type AluOp, buffer, execAlu, UOp } from "@weft/uop";
import type { ArgOf, PlainReducer } from "@weft/uop/internal";
import { expect } from "vitest";
import { assign, declare, int, named, program, read, repeat, runOn, write } from "../programs.js";

const { int32, uint32 } = dtypes;

export const id = (kind: ArgOf<"ID">) => UOp.of("ID", int32, [], kind);
export const barrier: Statement = { kind: "barrier" };
export const when = (condition: UOp, ...body: Statement[]): Statement => ({ kind: "if", condition, body });
export const shuffle = (mode: ArgOf<"SHUFFLE">, value: UOp, n: UOp) => UOp.of("SHUFFLE", value.dtype, [value, n], mode);
export const reduce = (op: "SUBGROUP_REDUCE" | "WORKGROUP_REDUCE", reducer: PlainReducer, value: UOp) =>
  UOp.of(op, value.dtype, [value], reducer);
export const atomic = (op: ArgOf<"ATOMIC">, name: string, dtype: DType, ...rest: UOp[]) =>
  UOp.of("ATOMIC", dtype, [buffer(name, dtype), ...rest], op);

export interface Case {
  readonly program: Program;
  /** The values in each buffer, or how many there are. */
  readonly data: readonly (readonly Scalar[] | number)[];
  check(buffers: Scalar[][]): void;
}

/** Runs a case, or what it was lowered to, checks it, and gives what its buffers then hold. */
export async function runCase(device: Device, { program, data, check }: Case, lowered = program) {
  const arrays = data.map((item, i) => (typeof item === "number" ? item : toStorage(program.buffers[i].dtype, item)));
  const launch = { grid: lowered.grid.map(({ extent }) => extent), locals: lowered.locals.map(({ length }) => length) };
  const results = await runOn(device, lowered, arrays, launch);
  const buffers = results.map((array, i) => [...fromStorage(program.buffers[i].dtype, array)]);
  check(buffers);
  return buffers;
}

const upTo = <T>(count: number, value: (i: number) => T) => Array.from({ length: count }, (_, i) => value(i));
const axis = (name: string, extent: number) => ({ name, dtype: int32, extent });
const [thread, global] = [id("thread"), id("global")];

/** The statements that note each thread's place, in the buffer `outPlaces`. */
const notePlaces = (["subgroup", "subgroups", "lane", "lanes"] as const).map((kind, i) =>
  write("outPlaces", global.mul(4).add(i), id(kind)),
);

/** Each thread's lane, and the threads of its subgroup by their lanes. */
export function placesOf(notes: readonly Scalar[], threads: number) {
  const subgroups = new Map<string, Map<number, number>>();
  return upTo(notes.length / 4, (i) => {
    const [subgroup, count, lane, lanes] = notes.slice(4 * i, 4 * i + 4).map(Number);
    const key = `${Math.floor(i / threads)} ${subgroup}`;
    const peers = subgroups.get(key) ?? new Map<number, number>();
    subgroups.set(key, peers.set(lane, i));
    return { subgroup, count, lane, lanes, peers };
  });
}

export function ids(threads: number): Case {
  const kinds = ["thread", "threads", "workgroup", "workgroups", "global", "globals"] as const;
  const point = named("y").mul(3).add(named("x"));
  const body = kinds.map((kind, i) => write("out", point.mul(threads).add(thread).mul(6).add(i), id(kind)));
  const all = 6 * threads;
  return {
    program: program({ outPlaces: int32, out: int32 }, [...notePlaces, ...body], {
      threads,
      grid: [axis("y", 2), axis("x", 3)],
    }),
    data: [4 * all, 6 * all],
    check([notes, out]) {
      expect(out).toEqual(upTo(all, (i) => [i % threads, threads, Math.floor(i / threads), 6, i, all]).flat());
      const places = placesOf(notes, threads);
      for (const [i, { count, lane, lanes, peers }] of places.entries()) {
        expect([peers.get(lane), lane >= 0 && lane < lanes, Math.log2(lanes) % 1]).toEqual([i, true, 0]);
        if (i % threads > 0) continue;
        const numbers = new Set(places.slice(i, i + threads).map(({ subgroup }) => subgroup));
        expect(numbers).toEqual(new Set(upTo(count, (subgroup) => subgroup)));
      }
    },
  };
}

/** Every atomic operation, from two workgroups on a buffer and from each on a local. */
export function atomics(dtype: DType, threads: number): Case {
  const ops = ["add", "min", "max", "and", "or", "xor"] as const;
  const values = upTo(2 * threads, (i) => convert(dtype, (Math.imul(i + 1, 0x9e3779b1) | 0x10) & ~0x100));
  const starts = [7, 5, 5, -1, 0, 0, 0, 0].map((start) => convert(dtype, start));
  const [value, ticket] = [named("value", dtype), global.add(1).cast(dtype)];
  const on = (name: string, op: ArgOf<"ATOMIC">, index: UOp, ...rest: UOp[]) => atomic(op, name, dtype, index, ...rest);
  const body = [
    declare("value", read("a", dtype, global)),
    ...ops.map((op, i) => declare(`old${i}`, on("outCells", op, int(i), value))),
    declare("swapped", on("outCells", "exchange", int(6), ticket)),
    declare("found", on("outCells", "compare-exchange", int(7), UOp.const(dtype, 0), ticket)),
    when(thread.eq(0), declare("cleared", on("count", "exchange", int(0), UOp.const(dtype, 0)))),
    barrier,
    declare("rank", on("count", "add", int(0), UOp.const(dtype, 1))),
    barrier,
    declare("total", on("count", "load", int(0))),
    ...["swapped", "found", "rank", "total"].map((name, i) =>
      write("out", global.add(i * values.length), named(name, dtype)),
    ),
  ];
  const plain = program({ outCells: dtype, out: dtype, a: dtype }, body, {
    threads,
    grid: [axis("g", 2)],
    locals: [{ name: "count", dtype, length: 1, atomic: true }],
  });
  return {
    program: { ...plain, buffers: plain.buffers.with(0, { ...plain.buffers[0], atomic: true }) },
    data: [starts, 4 * values.length, values],
    check([cells, out]) {
      const sorted = (list: Scalar[]) => list.map(Number).sort((a, b) => a - b);
      const [swapped, found, ranks, totals] = upTo(4, (i) => out.slice(i * values.length, (i + 1) * values.length));
      const folded = ops.map((op, i) => values.reduce((a, b) => execAlu(op.toUpperCase(), dtype, [a, b]), starts[i]));
      expect(cells.slice(0, 6)).toEqual(folded);
      expect(sorted([...swapped, cells[6]])).toEqual(upTo(values.length + 1, (i) => i));
      expect(found).toEqual(upTo(values.length, (i) => (i + 1 === cells[7] ? 0 : cells[7])));
      expect(found).toContain(0);
      expect(sorted(ranks)).toEqual(upTo(values.length, (i) => Math.floor(i / 2)));
      expect(totals).toEqual(upTo(values.length, () => threads));
    },
  };
}

/** Each kind of shuffle, twice in a loop. */
export function shuffles(dtype: DType, threads: number): Case {
  const all = 2 * threads;
  const values = upTo(2 * all, (i) => convert(dtype, dtype.kind === "bool" ? (i % 7) % 2 : i % 89));
  const kinds = [
    ["xor", int(3), (lane: number) => lane ^ 3],
    ["up", int(1), (lane: number) => lane - 1],
    ["down", int(2), (lane: number) => lane + 2],
    [
      "index",
      id("lane").mul(3).add(1).and(id("lanes").sub(1)),
      (lane: number, lanes: number) => (3 * lane + 1) % lanes,
    ],
  ] as const;
  const at = named("turn").mul(all).add(global);
  const body = kinds.flatMap(([mode, n], i) => [
    declare(mode, shuffle(mode, read("a", dtype, at), n)),
    write("out", at.mul(4).add(i), named(mode, dtype)),
  ]);
  return {
    program: program({ outPlaces: int32, out: dtype, a: dtype }, [...notePlaces, repeat("turn", int(2), ...body)], {
      threads,
      grid: [axis("g", 2)],
    }),
    data: [4 * all, 8 * all, values],
    check([notes, out]) {
      const places = placesOf(notes, threads);
      const wanted = upTo(out.length, (i) => {
        const element = Math.floor(i / 4);
        const { lane, lanes, peers } = places[element % all];
        const from = peers.get(kinds[i % 4][2](lane, lanes));
        return from === undefined ? undefined : values[element - (element % all) + from];
      });
      expect(out.map((value, i) => (wanted[i] === undefined ? undefined : value))).toEqual(wanted);
      expect(wanted.filter((value) => value !== undefined).length).toBeGreaterThan(out.length / 4);
    },
  };
}

const reducers = ["sum", "prod", "max", "min"] as const;

/** Values that reduce exactly in any order: one row for each turn of a loop. */
function rowsFor(reducer: PlainReducer, dtype: DType, length: number): Scalar[] {
  const isExtreme = reducer === "max" || reducer === "min";
  const plain = (i: number) => {
    if (dtype.kind === "bool") return Number((i % 23 === 5) === (reducer === "sum" || reducer === "max"));
    if (reducer === "prod") return i % 97 === 3 ? 2 : i % 5 === 0 ? -1 : 1;
    return isExtreme ? ((i * 37) % 101) - 60 : (i % 3) - 1 + Number(i % 11 === 0);
  };
  const worst = reducer === "max" ? -Infinity : Infinity;
  const special = [
    () => worst,
    (i: number) => (i % 29 === 1 ? -worst : i % 2 ? worst : plain(i)),
    (i: number) => (i % 53 === 2 ? Number.NaN : i % 7 === 0 ? -worst : plain(i)),
  ];
  const rows =
    isExtreme && dtype.kind === "float" ? [plain, ...special] : upTo(4, (row) => (i: number) => plain(i + row));
  return rows.flatMap((row) => upTo(length, (i) => convert(dtype, row(i))));
}

/** Each reducer in turn, four times in a loop, so that whatever memory they use is used again. */
export function reductions(op: "SUBGROUP_REDUCE" | "WORKGROUP_REDUCE", dtype: DType, threads: number): Case {
  const all = 2 * threads;
  const values = reducers.flatMap((reducer) => rowsFor(reducer, dtype, all));
  const body = reducers.flatMap((reducer, i) => {
    const at = named("turn")
      .add(4 * i)
      .mul(all)
      .add(global);
    return [
      declare(`of_${reducer}`, reduce(op, reducer, read("a", dtype, at))),
      write("out", at, named(`of_${reducer}`, dtype)),
    ];
  });
  const ops: AluOp[] = dtype.kind === "bool" ? ["OR", "AND", "OR", "AND"] : ["ADD", "MUL", "MAX", "MIN"];
  return {
    program: program({ outPlaces: int32, out: dtype, a: dtype }, [...notePlaces, repeat("turn", int(4), ...body)], {
      threads,
      grid: [axis("g", 2)],
    }),
    data: [4 * all, values.length, values],
    check([notes, out]) {
      const places = placesOf(notes, threads);
      const totals = new Map<number, Scalar>();
      const wanted = upTo(values.length, (i) => {
        const [own, row] = [i % all, i - (i % all)];
        const set =
          op === "SUBGROUP_REDUCE" ? [...places[own].peers.values()] : upTo(threads, (t) => own - (own % threads) + t);
        const combine = (a: Scalar, b: Scalar) => execAlu(ops[Math.floor(i / all / 4)], dtype, [a, b]);
        const total = totals.get(row + set[0]) ?? set.map((peer) => values[row + peer]).reduce(combine);
        totals.set(row + set[0], total);
        return total;
      });
      expect(out).toEqual(wanted);
    },
  };
}

/** A running sum of each subgroup by shuffles. It needs every lane to have a thread. */
export function scan(threads: number): Case {
  const values = upTo(threads, (i) => convert(uint32, i * i));
  const [sum, distance] = [named("sum", uint32), int(1).shl(named("step"))];
  const step = when(
    distance.lt(id("lanes")),
    declare("below", shuffle("up", sum, distance)),
    assign("sum", distance.le(id("lane")).where(sum.add(named("below", uint32)), sum)),
  );
  const body = [
    declare("sum", read("a", uint32, thread), true),
    repeat("step", int(7), step),
    write("out", thread, sum),
  ];
  return {
    program: program({ outPlaces: int32, out: uint32, a: uint32 }, [...notePlaces, ...body], { threads }),
    data: [4 * threads, threads, values],
    check([notes, out]) {
      const sums = placesOf(notes, threads).map(({ lane, peers }) =>
        upTo(lane + 1, (below) => values[peers.get(below)]).reduce((a, b) => a + b),
      );
      expect(out).toEqual(sums);
    },
  };
}

/** Each subgroup computes `(3 + 2 * a @ b + 5 - 1) * 2` for an `a` of its own, and all but one store it by columns. */
export function matrices({ input, result, rows, columns, depth }: MatrixConfiguration, threads: number): Case {
  const [size, gap] = [rows * columns, 2 * depth];
  // No subgroup has fewer than four lanes.
  const most = Math.ceil(threads / 4);
  const a = upTo(most * rows * gap, (i) => convert(input, (i * 7) % 5));
  const b = upTo(columns * depth, (i) => convert(input, (i * 5) % 3));
  const on = (name: string, rest: object) => ({ kind: "matrix", name, ...rest }) as Statement;
  const scalar = (op: string, value: number) => on("c", { op, value: UOp.const(result, value) });
  const copy = thread.add(named("part").mul(threads));
  const body = [
    ...notePlaces,
    repeat(
      "part",
      int(Math.ceil(b.length / threads)),
      when(copy.lt(b.length), write("tile", copy, read("b", input, copy))),
    ),
    barrier,
    on("x", { op: "declare", type: { role: "left", dtype: input, rows, columns: depth } }),
    on("y", { op: "declare", type: { role: "right", dtype: input, rows: depth, columns } }),
    on("c", { op: "declare", type: { role: "result", dtype: result, rows, columns } }),
    on("x", { op: "load", buffer: "a", index: id("subgroup").mul(rows * gap), stride: gap, columnMajor: false }),
    on("y", { op: "load", buffer: "tile", index: int(0), stride: depth, columnMajor: true }),
    scalar("fill", 3),
    repeat("twice", int(2), on("c", { op: "multiply", left: "x", right: "y" })),
    ...[scalar("add", 5), scalar("subtract", 1), scalar("scale", 2)],
    on("c", {
      op: "store",
      buffer: "out",
      index: id("subgroup").mul(size),
      stride: rows,
      columnMajor: true,
      mask: id("subgroup").ne(2),
    }),
  ];
  return {
    program: program({ outPlaces: int32, out: result, a: input, b: input }, body, {
      threads,
      locals: [{ name: "tile", dtype: input, length: b.length }],
    }),
    data: [4 * threads, upTo(most * size, () => 0), a, b],
    check([notes, out]) {
      const [{ count }] = placesOf(notes, threads);
      const wanted = upTo(out.length, (i) => {
        const [subgroup, row, column] = [Math.floor(i / size), i % rows, Math.floor((i % size) / rows)];
        const terms = upTo(depth, (k) => a[(subgroup * rows + row) * gap + k] * b[column * depth + k]);
        return subgroup < count && subgroup !== 2 ? (7 + 2 * terms.reduce((x, y) => x + y)) * 2 : 0;
      });
      expect(out).toEqual(wanted);
    },
  };
}
