// The way from a kernel to a program.
import type { DType } from "@weft/dtype";
import { simplifier } from "@weft/symbolic/internal";
import { traceSection, traceStage, type UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import { decompose, decomposeIndices } from "./decompose/index.js";
import { CompileError } from "./errors.js";
import { expand } from "./expand/expand.js";
import type { Kernel } from "./kernel.js";
import { groupIndexSums, indexTypeOf } from "./linearize/indices.js";
import { type Lowered, linearize } from "./linearize/linearize.js";
import { planLoops } from "./planners/plan.js";
import { applyTransform, type Transform } from "./transforms/transform.js";

/** Chooses the loop transforms for a kernel that has only what the target has. */
export type Planner = (root: UOp, target: Target) => readonly Transform[];

function assertNativeTypes(root: UOp, indexType: DType, target: Target): void {
  const used = [indexType, ...root.toposort().map(({ dtype }) => dtype.element)];
  const lacked = used.find((dtype) => dtype.bits > 0 && !target.dtypes.includes(dtype));
  if (lacked) throw new CompileError(`the target lacks ${lacked}; list wordLowering among its lowerings`);
}

const transformStage = (root: UOp, transform: Transform): UOp =>
  traceStage(transform.kind, applyTransform(root, transform), { ...transform, kind: undefined });

/** The program that computes a kernel on a target. */
export function lower({ name, root }: Kernel, target: Target, planner: Planner = planLoops): Lowered {
  return interning(() => {
    const simplify = simplifier();
    const { lowerings = [] } = target;
    traceSection(name);
    const simple = traceStage("simplify", simplify(traceStage("kernel", root)));
    const scalar = traceStage("decompose", simplify(decompose(simple, target)));
    const transformed = traceStage("simplify", simplify(planner(scalar, target).reduce(transformStage, scalar)));
    const expanded = simplify(
      lowerings.reduce(
        (graph, { kernel }) => kernel?.(graph, target) ?? graph,
        traceStage("expand", expand(transformed, target)),
      ),
    );
    traceStage("simplify", expanded);
    // Expanding a fold brings in operations of its own, which the target may lack.
    const final = traceStage("final", groupIndexSums(decomposeIndices(decompose(expanded, target), target)));
    const indexType = indexTypeOf(final);
    if (!lowerings.some((each) => each.name === "words")) assertNativeTypes(final, indexType, target);
    const lowered = linearize(name, final, target, indexType);
    return lowerings.reduce((sofar, { program }) => program?.(sofar, target) ?? sofar, lowered);
  });
}
