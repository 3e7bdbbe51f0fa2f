// Threads, barriers and atomics.
import type { Statement, Target } from "@weft/codegen";
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { buffer, execAlu, UOp } from "@weft/uop";
import type { ArgOf } from "@weft/uop/internal";
import {
  assign,
  barrier,
  declare,
  during,
  id,
  int,
  lacksScatter,
  mutable,
  named,
  read,
  repeat,
  stores,
  when,
  write,
} from "../build/statements.js";
import { type Check, compare, upTo } from "../case.js";
import { type Written, writtenCheck } from "../cases/written.js";

const sorted = (values: readonly Scalar[]): number[] => values.map(Number).sort((a, b) => a - b);

const atomic = (name: string, op: ArgOf<"ATOMIC">, memory: string, dtype: DType, ...rest: UOp[]): Statement =>
  declare(name, UOp.of("ATOMIC", dtype, [buffer(memory, dtype), ...rest], op));

function combining(dtype: DType, threads: number): Written {
  const ops = ["ADD", "MIN", "MAX", "AND", "OR", "XOR"] as const;
  const names = ["add", "min", "max", "and", "or", "xor"] as const;
  const values = upTo(2 * threads, (i) => convert(dtype, (Math.imul(i + 1, 0x9e3779b1) | 0x10) & ~0x100));
  const starts = [7, 5, 5, -1, 0, 0].map((start) => convert(dtype, start));
  return {
    subject: `atomics on ${dtype}`,
    contract: `No thread's update is lost. The elements of out take ${names.join(", ")}, in that order.`,
    types: { out: dtype, a: dtype },
    outputs: { out: starts },
    inputs: { a: values },
    atomic: ["out"],
    grid: { g: 2 },
    threads,
    body: names.map((name, i) => atomic(`old${i}`, name, "out", dtype, int(i), read("a", id("global"), dtype))),
    expected: { out: ops.map((op, i) => values.reduce((a, b) => execAlu(op, dtype, [a, b]), starts[i])) },
  };
}

function exchanging(threads: number): Written {
  const { int32 } = dtypes;
  const [thread, ticket] = [id("thread"), id("thread").add(1)];
  return {
    contract: "An ATOMIC gives the old value. One compare-exchange finds what it expects, and the others its value.",
    outputs: { cells: [0, 0], swapped: threads, found: threads },
    atomic: ["cells"],
    threads,
    body: [
      atomic("old", "exchange", "cells", int32, int(0), ticket),
      atomic("seen", "compare-exchange", "cells", int32, int(1), int(0), ticket),
      write("swapped", thread, named("old")),
      write("found", thread, named("seen")),
    ],
    expected: ({ cells: [last, winner], swapped, found }) =>
      compare(
        "swapped with cells[0], sorted,",
        sorted([...swapped, last]),
        upTo(threads + 1, (i) => i),
      ) ??
      compare(
        "found",
        found,
        upTo(threads, (i) => (i + 1 === (winner || 1) ? 0 : winner || 1)),
      ),
  };
}

function counting(threads: number): Written {
  const { int32 } = dtypes;
  return {
    contract: "A local may be atomic too, and each workgroup has its own.",
    outputs: { out: 2 * threads },
    locals: { count: 1 },
    atomic: ["count"],
    grid: { g: 2 },
    threads,
    body: [
      when(id("thread").eq(0), atomic("cleared", "exchange", "count", int32, int(0), named("g"))),
      barrier,
      atomic("rank", "add", "count", int32, int(0), int(1)),
      barrier,
      atomic("total", "load", "count", int32, int(0)),
      write("out", id("global"), named("total")),
    ],
    expected: { out: upTo(2 * threads, (i) => threads + Math.floor(i / threads)) },
  };
}

function addingFloats(threads: number): Written {
  const { float32 } = dtypes;
  const [half, thread] = [UOp.const(float32, 0.5), id("thread")];
  return {
    contract: "ATOMIC adds, exchanges and loads floats. No thread's addition is lost, and each gives the old value.",
    types: { cells: float32, before: float32, seen: float32 },
    outputs: { cells: [-1.25, 2.5, -3.5], before: threads, seen: 2 },
    atomic: ["cells"],
    threads,
    body: [
      atomic("sum", "add", "cells", float32, int(0), half),
      write("before", thread, named("sum", float32)),
      when(
        thread.eq(0),
        atomic("swapped", "exchange", "cells", float32, int(1), half),
        atomic("loaded", "load", "cells", float32, int(2)),
        write("seen", int(0), named("swapped", float32)),
        write("seen", int(1), named("loaded", float32)),
      ),
    ],
    expected: ({ cells, before, seen }) =>
      compare("cells", cells, [threads / 2 - 1.25, 0.5, -3.5]) ??
      compare(
        "before, sorted,",
        sorted(before),
        upTo(threads, (i) => i / 2 - 1.25),
      ) ??
      compare("seen", seen, [2.5, -3.5]),
  };
}

/** The last thread counts down in a local, which all read to learn whether to go on. */
function countingDown(threads: number): Written {
  const [left, total] = [read("left", int(0)), named("total")];
  const isLast = id("thread").eq(threads - 1);
  return {
    contract: "A while may hold barriers, and its condition may come from a local, as long as all threads agree on it.",
    outputs: { out: 2 * threads },
    locals: { left: 1 },
    grid: { g: 2 },
    threads,
    body: [
      when(isLast, write("left", int(0), named("g").add(2))),
      barrier,
      mutable("total", int(0)),
      mutable("going", int(0).lt(left)),
      during(
        "going",
        assign("total", total.mul(10).add(left)),
        barrier,
        when(isLast, write("left", int(0), left.add(-1))),
        barrier,
        assign("going", int(0).lt(left)),
      ),
      write("out", id("global"), total),
    ],
    expected: { out: upTo(2 * threads, (i) => (i < threads ? 21 : 321)) },
  };
}

/** Each reducer, with the operation that it folds. */
export const REDUCERS = [
  ["sum", "ADD"],
  ["prod", "MUL"],
  ["max", "MAX"],
  ["min", "MIN"],
] as const;

/** A value for each thread. Their sums and products are exact in any order, even in float16. */
export const termsFor = (dtype: DType, threads: number): Scalar[] =>
  upTo(threads, (thread) => {
    const term = thread % 17 === 2 ? 2 : thread % 5 === 0 ? -1 : 1;
    return convert(dtype, dtype === dtypes.bool ? term > 0 : term);
  });

function reducing(dtype: DType, threads: number): Written {
  const values = termsFor(dtype, threads);
  const totals = REDUCERS.map(([, op]) => values.reduce((a, b) => execAlu(op, dtype, [a, b])));
  return {
    subject: `WORKGROUP_REDUCE of ${dtype}`,
    contract: "Every thread gets the reduction over its workgroup.",
    types: { out: dtype, a: dtype },
    outputs: { out: 4 * threads },
    inputs: { a: values },
    threads,
    body: REDUCERS.flatMap(([reducer], i) => [
      declare(`of_${reducer}`, UOp.of("WORKGROUP_REDUCE", dtype, [read("a", id("thread"), dtype)], reducer)),
      write("out", id("thread").mul(4).add(i), named(`of_${reducer}`, dtype)),
    ]),
    expected: { out: values.flatMap(() => totals) },
  };
}

/** What a target with workgroups renders. */
export function workgroupChecks(target: Target): Check[] {
  const most = Math.min(target.workgroups?.maxThreads ?? 1, 1024);
  const threads = Math.min(most, 70);
  const thread = id("thread");
  const lacks = target.workgroups ? lacksScatter(target) : "workgroups";
  const withLocals = lacks || (target.maxLocalBytes < 4 * threads && "locals");
  const at = named("y").mul(3).add(named("x")).mul(most).add(thread);
  const reduced = target.workgroups?.reduces?.filter((dtype) => stores(target, dtype)) ?? [];
  const opposite = int(threads - 1).add(thread.mul(-1));
  return [
    writtenCheck(
      "workgroups: ids",
      () => ({
        contract: "Each grid point runs all its threads. Workgroups are numbered with the last axis fastest.",
        outputs: { thread: 6 * most, workgroup: 6 * most, workgroups: 6 * most },
        grid: { y: 2, x: 3 },
        threads: most,
        body: (["thread", "workgroup", "workgroups"] as const).map((kind) => write(kind, at, id(kind))),
        expected: {
          thread: upTo(6 * most, (i) => i % most),
          workgroup: upTo(6 * most, (i) => Math.floor(i / most)),
          workgroups: upTo(6 * most, () => 6),
        },
      }),
      lacks,
    ),
    writtenCheck(
      "workgroups: global ids",
      () => ({
        contract:
          "global counts threads through the whole launch, globals is how many there are, and threads how many a workgroup has.",
        outputs: { global: 2 * threads, globals: 2 * threads, threads: 2 * threads },
        grid: { g: 2 },
        threads,
        body: (["global", "globals", "threads"] as const).map((kind) =>
          write(kind, named("g").mul(threads).add(thread), id(kind)),
        ),
        expected: {
          global: upTo(2 * threads, (i) => i),
          globals: upTo(2 * threads, () => 2 * threads),
          threads: upTo(2 * threads, () => threads),
        },
      }),
      lacks,
    ),
    writtenCheck(
      "workgroups: barriers for buffers",
      () => ({
        contract: "After a barrier with `buffers`, each thread sees what its workgroup wrote to buffers before it.",
        outputs: { out: threads, shared: threads },
        threads,
        body: [
          write("shared", thread, thread),
          { kind: "barrier", buffers: true },
          write("out", thread, read("shared", opposite)),
        ],
        expected: { out: upTo(threads, (i) => threads - 1 - i) },
      }),
      lacks,
    ),
    writtenCheck(
      "workgroups: barriers",
      () => ({
        contract: "A workgroup's threads share its locals. After a barrier, each sees what all wrote before it.",
        outputs: { out: 2 * threads },
        locals: { shared: threads },
        grid: { g: 2 },
        threads,
        body: [
          write("shared", thread, id("global")),
          repeat(
            "turn",
            int(3),
            barrier,
            declare("other", read("shared", opposite)),
            barrier,
            write("shared", thread, named("other").add(1000)),
          ),
          write("out", id("global"), read("shared", thread)),
        ],
        expected: { out: upTo(2 * threads, (i) => 3000 + i - 2 * (i % threads) + threads - 1) },
      }),
      withLocals,
    ),
    writtenCheck(
      "workgroups: atomics",
      () => [combining(dtypes.int32, threads), combining(dtypes.uint32, threads), exchanging(threads)],
      lacks,
    ),
    writtenCheck(
      "workgroups: float atomics",
      () => addingFloats(threads),
      lacks || (!target.workgroups?.floatAtomics && "floatAtomics"),
    ),
    writtenCheck(
      "workgroups: barriers in a while",
      () => countingDown(threads),
      withLocals || (!target.whileLoops && "whileLoops"),
    ),
    writtenCheck("workgroups: atomic locals", () => counting(threads), withLocals),
    writtenCheck(
      "workgroups: reductions",
      () => reduced.map((dtype) => reducing(dtype, 2 ** Math.floor(Math.log2(threads)))),
      lacks || (reduced.length === 0 && "reduces"),
    ),
  ];
}
