// The way from a kernel to a program.
import { simplifier } from "@weft/symbolic/internal";
import type { UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import { withCollectives } from "./collectives/lower.js";
import { decompose, decomposeIndices, lowerToWords } from "./decompose/index.js";
import { expand } from "./expand/expand.js";
import { assignThreads } from "./expand/threads.js";
import type { Kernel } from "./kernel.js";
import { groupIndexSums, indexTypeOf } from "./linearize/indices.js";
import { type Lowered, linearize } from "./linearize/linearize.js";
import { planLoops } from "./planners/plan.js";
import { applyTransform, type Transform } from "./transforms/transform.js";

/** Chooses the loop transforms for a kernel that has only what the target has. */
export type Planner = (root: UOp, target: Target) => readonly Transform[];

/** The program that computes a kernel on a target. */
export function lower({ name, root }: Kernel, target: Target, planner: Planner = planLoops): Lowered {
  return interning(() => {
    const simplify = simplifier();
    const scalar = simplify(decompose(simplify(root), target));
    const transformed = simplify(planner(scalar, target).reduce(applyTransform, scalar));
    const expanded = simplify(assignThreads(expand(transformed, target), target));
    // Expanding a fold brings in operations of its own, which the target may lack.
    const final = groupIndexSums(decomposeIndices(decompose(expanded, target), target));
    return lowerToWords(withCollectives(linearize(name, final, target, indexTypeOf(final)), target), target);
  });
}
