// Each atomic operation by itself, made by one thread, so that its result and what it leaves are both known.
import type { Statement, Target } from "@weft/codegen";
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { buffer, execAlu, UOp } from "@weft/uop";
import type { ArgOf } from "@weft/uop/internal";
import { declare, int, lacksScatter, named, write } from "../build/statements.js";
import type { Check } from "../case.js";
import { type Written, writtenCheck } from "../cases/written.js";
import { fullValues } from "../tables/values.js";

const COMBINING = { add: "ADD", min: "MIN", max: "MAX", and: "AND", or: "OR", xor: "XOR" } as const;

/** An operation, its operands, and what it leaves in an element. */
type Trial = readonly [op: ArgOf<"ATOMIC">, operands: readonly Scalar[], left: Scalar];

function trialsOf(dtype: DType, old: Scalar, other: Scalar): Trial[] {
  const combined = Object.entries(COMBINING).filter(([, op]) => dtype.kind !== "float" || op === "ADD");
  const trials: Trial[] = [
    // A cast, since `Object.entries` forgets the keys.
    ...combined.map(([name, op]): Trial => [name as keyof typeof COMBINING, [other], execAlu(op, dtype, [old, other])]),
    ["exchange", [other], other],
  ];
  if (dtype.kind === "float") return trials;
  return [...trials, ["compare-exchange", [old, other], other], ["compare-exchange", [other, convert(dtype, 5)], old]];
}

function oneByOne(dtype: DType, memory: "buffer" | "local"): Written {
  const [first, second] = fullValues(dtype, 2);
  const body: Statement[] = [];
  const out: Scalar[] = [];
  function atomic(op: ArgOf<"ATOMIC">, operands: readonly Scalar[], result?: Scalar): void {
    const name = `old${body.length}`;
    const src = [buffer("cell", dtype), int(1), ...operands.map((value) => UOp.const(dtype, value))];
    body.push(declare(name, UOp.of("ATOMIC", dtype, src, op)));
    if (result !== undefined) body.push(write("out", int(out.push(result) - 1), named(name, dtype)));
  }
  for (const [old, other] of [
    [first, second],
    [second, first],
  ]) {
    for (const [op, operands, left] of trialsOf(dtype, old, other)) {
      atomic("exchange", [old]);
      atomic(op, operands, old);
      atomic("load", [], left);
    }
  }
  return {
    subject: `atomics on a ${memory} of ${dtype}`,
    contract: "Each ATOMIC gives the old value, and compares by its own type. out has that value and then the new one.",
    types: { out: dtype, cell: dtype },
    outputs: { out: out.length, ...(memory === "buffer" && { cell: 2 }) },
    locals: memory === "local" ? { cell: 2 } : {},
    atomic: ["cell"],
    threads: 1,
    body,
    expected: { out },
  };
}

/** Every atomic operation on every type that has it, in buffers and in locals. */
export function atomicChecks(target: Target): Check[] {
  const { workgroups } = target;
  const types = [dtypes.int32, dtypes.uint32, ...(workgroups?.floatAtomics ? [dtypes.float32] : [])];
  const make = (): Written[] => types.flatMap((dtype) => [oneByOne(dtype, "buffer"), oneByOne(dtype, "local")]);
  return [writtenCheck("workgroups: each atomic", make, workgroups ? lacksScatter(target) : "workgroups")];
}
