// The way from a kernel to a program.
import { simplifier } from "@weft/symbolic/internal";
import { traceSection, traceStage, type UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import type { Renderer, Target } from "./backend.js";
import { decompose, decomposeIndices } from "./decompose/index.js";
import { CompileError } from "./errors.js";
import { expand } from "./expand/expand.js";
import type { Kernel } from "./kernel.js";
import { groupIndexSums, indexTypeOf } from "./linearize/indices.js";
import { type Lowered, linearize } from "./linearize/linearize.js";
import { planLoops } from "./planners/plan.js";
import { applyPlanned, type Transform } from "./transforms/transform.js";

/** Chooses the loop transforms for a kernel that has only what the target has. */
export type Planner = (root: UOp, target: Target, packed?: readonly UOp[]) => readonly Transform[];

/** The program that computes a kernel on a target. */
export function lower({ name, root, ready }: Kernel, target: Target, planner: Planner = planLoops): Lowered {
  if (ready) return ready;
  return interning(() => {
    const simplify = simplifier();
    const { lowering } = target;
    const transformStage = (graph: UOp, transform: Transform): UOp =>
      traceStage(transform.kind, (lowering?.transform ?? applyPlanned)(graph, transform), {
        ...transform,
        kind: undefined,
      });
    traceSection(name);
    const simple = traceStage("simplify", simplify(traceStage("kernel", root)));
    const scalar = traceStage("decompose", simplify(decompose(simple, target)));
    const transformed = traceStage("simplify", simplify(planner(scalar, target).reduce(transformStage, scalar)));
    const spread = traceStage("expand", expand(transformed, target));
    const expanded = traceStage("simplify", simplify(lowering?.kernel(spread, target) ?? spread));
    // Expanding a fold brings in operations of its own, which the target may lack.
    const grouped = groupIndexSums(decomposeIndices(decompose(expanded, target), target));
    // Grouping writes differences, which Wasm has and another target may not.
    const final = traceStage("final", lowering ? decomposeIndices(grouped, target) : grouped);
    const lowered = linearize(name, final, target, indexTypeOf(final));
    return lowering?.program(lowered, target) ?? lowered;
  });
}

/** `lower` for a renderer, which any `CompileError` then names. */
export function lowerFor({ name, target }: Renderer, kernel: Kernel, planner?: Planner): Lowered {
  try {
    return lower(kernel, target, planner);
  } catch (error) {
    throw error instanceof CompileError ? new CompileError(`${name}: ${error.message}`) : error;
  }
}
