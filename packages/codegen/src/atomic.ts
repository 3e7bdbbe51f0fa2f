// Kernels whose threads combine integers into one output, in any order and at any element.
import { dtypes } from "@weft/dtype";
import { buffer, UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import type { Kernel } from "./kernel.js";
import { finishProgram, linearizeWith, type Planner } from "./lower.js";
import { axisOf, Draft } from "./planners/draft.js";
import { MAX_THREADS, shareAmongThreads } from "./planners/workgroup/threads.js";
import type { Statement } from "./program.js";
import { verifyProgram } from "./verify-program.js";

/** How the values that meet at an element are combined. Those of 64 bits can only be added. */
export type AtomicMode = "add" | "max";

/** A thread for each iteration, so that no store is a vector or is made twice. */
const threadForEach: Planner = (root, { workgroups }) => {
  const draft = new Draft(false, Math.min(MAX_THREADS, workgroups?.maxThreads ?? 1));
  const { rest } = shareAmongThreads(draft, root.bound.map(axisOf), draft.maxThreads);
  for (const axis of rest) draft.bind(axis, "grid");
  return draft.transforms;
};

/** The statements that combine a store's value into its element. */
function combining({ buffer: name, index, value }: Statement & { kind: "store" }, mode: AtomicMode): Statement[] {
  const statements: Statement[] = [];
  const named = (stem: string, expression: UOp): UOp => {
    statements.push({ kind: "let", name: `${name}_${stem}`, value: expression, mutable: false });
    return UOp.variable(`${name}_${stem}`, expression.dtype);
  };
  const update = (stem: string, at: UOp, by: UOp): UOp =>
    named(stem, UOp.of("ATOMIC", by.dtype, [buffer(name, by.dtype), at, by], mode));
  if (value.dtype.bits === 32) {
    update("old", index, value);
    return statements;
  }
  // Whichever thread makes the low word wrap carries into the high one.
  const [at, whole] = [named("index", index.add(index)), named("value", value)];
  const low = named("low", whole.cast(dtypes.uint32));
  const carry = update("old_low", at, low).add(low).lt(low).cast(dtypes.uint32);
  update("old_high", at.add(1), named("high", whole.shr(32).cast(dtypes.uint32).add(carry)));
  return statements;
}

/** The kernel for a loop whose one store combines its value with what is there. The target must have workgroups. */
export function atomicKernel({ name, root }: Kernel, mode: AtomicMode, target: Target): Kernel {
  const change = (statement: Statement): Statement[] => {
    if (statement.kind === "store") return combining(statement, mode);
    return ["body" in statement ? { ...statement, body: statement.body.flatMap(change) } : statement];
  };
  return interning(() => {
    const plain = linearizeWith({ name, root }, target, threadForEach);
    const buffers = plain.program.buffers.map((each) =>
      each.written ? { ...each, dtype: each.dtype.bits === 64 ? dtypes.uint32 : each.dtype, atomic: true } : each,
    );
    const program = { ...plain.program, buffers, body: plain.program.body.flatMap(change) };
    const ready = finishProgram({ ...plain, program }, target);
    verifyProgram(ready.program, target);
    return { name, root: UOp.sink([root, UOp.const(dtypes.bool, mode === "add")]), ready };
  });
}
