// Threads, barriers and atomics.
import type { Statement, Target } from "@weft/codegen";
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { buffer, execAlu, UOp } from "@weft/uop";
import type { ArgOf } from "@weft/uop/internal";
import { barrier, declare, id, int, lacksScatter, named, read, repeat, when, write } from "../build/statements.js";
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

/** What a target with workgroups renders. */
export function workgroupChecks(target: Target): Check[] {
  const most = Math.min(target.workgroups?.maxThreads ?? 1, 1024);
  const threads = Math.min(most, 70);
  const thread = id("thread");
  const options = { target, lacks: target.workgroups ? lacksScatter(target) : "workgroups" };
  const withLocals = { target, lacks: options.lacks || (target.maxLocalBytes < 4 * threads && "locals") };
  const at = named("y").mul(3).add(named("x")).mul(most).add(thread);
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
      options,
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
      options,
    ),
    writtenCheck("workgroups: atomic locals", () => counting(threads), withLocals),
  ];
}
