// The threads of a workgroup: where each one is, and what they compute together.
import { convert, type DType, type Scalar } from "@weft/dtype";
import { type AluOp, execAlu } from "@weft/uop";
import { type ArgOf, aluFunction } from "@weft/uop/internal";
import type { Expression } from "../program.js";
import type { Clock } from "./races.js";

// What a shuffle gets from a lane with no thread. It is no identity, so that a program which uses it goes wrong.
const JUNK = 93;

/**
 * Threads are dealt to the subgroups in turn and take the lanes from the top down. No real device does so, but any may,
 * so a program that leans on the usual order, or on lane 0 having a thread, goes wrong here.
 */
export class Workgroup implements Clock {
  actor = 0;
  phase = 0;
  firstPhase = 0;
  /** Its place in the grid, and how many places there are. */
  point = 0;
  points = 1;
  /** The threads of each subgroup. */
  readonly subgroups: readonly (readonly number[])[];

  constructor(
    readonly threads: number,
    private readonly lanes: number,
  ) {
    const count = Math.ceil(threads / lanes);
    this.subgroups = Array.from({ length: count }, (_, subgroup) =>
      Array.from({ length: Math.ceil((threads - subgroup) / count) }, (_, turn) => turn * count + subgroup),
    );
  }

  /** The value of an ID for the thread that is running. */
  id(kind: ArgOf<"ID">): number {
    const { actor: thread, threads, point, points } = this;
    switch (kind) {
      case "thread":
        return thread;
      case "threads":
        return threads;
      case "workgroup":
        return point;
      case "workgroups":
        return points;
      case "global":
        return point * threads + thread;
      case "globals":
        return points * threads;
      case "lane":
        return this.lanes - 1 - Math.floor(thread / this.subgroups.length);
      case "lanes":
        return this.lanes;
      case "subgroup":
        return thread % this.subgroups.length;
      case "subgroups":
        return this.subgroups.length;
    }
  }

  /** What each thread gets from a shuffle, given each one's operands. */
  shuffle({ arg, dtype }: Expression, values: readonly Scalar[], operands: readonly Scalar[]): Scalar[] {
    const results = [...values];
    for (const members of this.subgroups) {
      for (const [turn, thread] of members.entries()) {
        const [lane, n] = [this.lanes - 1 - turn, Number(operands[thread])];
        const from = arg === "xor" ? lane ^ n : arg === "up" ? lane - n : arg === "down" ? lane + n : n;
        results[thread] = values[members[this.lanes - 1 - from]] ?? convert(dtype, JUNK);
      }
    }
    return results;
  }
}

/** What each thread gets from a reduction over its own set of threads, given each one's value. */
export function reduceSets(
  op: AluOp,
  dtype: DType,
  sets: readonly (readonly number[])[],
  values: readonly Scalar[],
): Scalar[] {
  const apply = aluFunction(op, dtype, dtype);
  const results = [...values];
  for (const threads of sets) {
    const total = threads.map((thread) => values[thread]).reduce((a, b) => apply(a, b, b));
    for (const thread of threads) results[thread] = total;
  }
  return results;
}

/** What an atomic operation leaves in an element that held `old`. */
export function atomicUpdate(op: ArgOf<"ATOMIC">, dtype: DType, old: Scalar, [a, b]: readonly Scalar[]): Scalar {
  if (op === "load") return old;
  if (op === "exchange") return a;
  if (op === "compare-exchange") return old === a ? b : old;
  const ops = { add: "ADD", min: "MIN", max: "MAX", and: "AND", or: "OR", xor: "XOR" } as const;
  return execAlu(ops[op], dtype, [old, a]);
}
