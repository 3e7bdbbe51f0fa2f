// Which calls of intrinsics a target keeps. The others become their definitions.
import type { IntrinsicDefinition, UOp } from "@weft/uop";
import { inlineIntrinsic, mapGraph, sameArg, signatureOf } from "@weft/uop/internal";
import type { Target } from "./backend.js";

/** Whether a target lists an intrinsic, and has the types that it takes and gives. */
export const hasIntrinsic = ({ intrinsics = [], dtypes }: Target, definition: IntrinsicDefinition): boolean =>
  intrinsics.some((own) => sameArg(own.definition, definition)) &&
  signatureOf(definition, 1).every((dtype) => dtypes.includes(dtype));

/** Whether a node calls an intrinsic that the target lacks. */
export const isLackedIntrinsic = (target: Target, node: UOp): node is UOp<"INTRINSIC"> =>
  node.is("INTRINSIC") && !hasIntrinsic(target, node.arg);

/** The graph with the definition of each intrinsic that the target lacks in place of its calls. */
export const inlineLackedIntrinsics = (root: UOp, target: Target): UOp =>
  mapGraph<UOp>(root, (node, src) => {
    const rebuilt = node.withSources(src);
    return isLackedIntrinsic(target, rebuilt) ? inlineIntrinsic(rebuilt) : rebuilt;
  });
