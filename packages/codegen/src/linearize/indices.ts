// Prepares index arithmetic for a machine: picks its width, and groups its sums by the loops that their terms vary in.
import { type DType, dtypes } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { fromLinear, isLinear, linearForm, type Term } from "@weft/symbolic/internal";
import type { UOp } from "@weft/uop";
import { mapGraph, postorder, sizeNode } from "@weft/uop/internal";
import { isAccess } from "../access.js";
import { fitsInt32 } from "../expand/spread.js";

/**
 * The integer type that stands for `index` in a kernel. Sums and products may wrap on the way, since their low bits
 * stay right; an address always fits, since no buffer has 2^31 elements; and a cast to int32 keeps only the low bits.
 * Every other use needs the true value.
 */
export function indexTypeOf(root: UOp): DType {
  const needsTrueValue = (user: UOp, position: number): boolean =>
    !isLinear(user) && !(user.op === "CAST" && user.dtype === dtypes.int32) && !(isAccess(user) && position === 1);
  const isWide = (user: UOp): boolean =>
    user.src.some((node, i) => node.dtype === dtypes.index && needsTrueValue(user, i) && !fitsInt32(node));
  // The host works out the extents of the grid.
  const nodes = postorder([root], (node) => (node.is("RANGE") && node.arg.kind === "grid" ? [] : node.src));
  return nodes.some(isWide) ? dtypes.int64 : dtypes.int32;
}

/** For each range, a number that is higher than that of every loop around it. */
function nestingOf(root: UOp): Map<string, number> {
  const levels = new Map<string, number>();
  let level = 0;
  for (const { bound } of root.toposort().reverse()) {
    for (const { arg } of bound) levels.set(arg.name, arg.kind === "grid" || arg.kind === "thread" ? 0 : ++level);
  }
  return levels;
}

/**
 * Adds the terms of each index sum from the outermost loop inward, so that each loop adds only its own. An address is
 * `x + constant` only where x is not negative, which lets a renderer put the constant into the instruction.
 */
export function groupIndexSums(root: UOp): UOp {
  const levels = nestingOf(root);
  const levelOf = ({ atom }: Term): number => Math.max(0, ...atom.ranges.map(({ arg }) => levels.get(arg.name) ?? 0));

  function regroup(sum: UOp): UOp {
    const { terms, constant } = linearForm(sum);
    const sorted = terms.toSorted((a, b) => levelOf(a) - levelOf(b));
    const varying = fromLinear({ terms: sorted, constant: 0 });
    if (constant === 0 || terms.length === 0) return fromLinear({ terms: sorted, constant });
    return bounds(varying).min >= 0 ? varying.add(constant) : sizeNode(constant).add(varying);
  }

  return mapGraph<UOp>(root, (node, src) =>
    node.withSources(isLinear(node) ? src : src.map((source) => (isLinear(source) ? regroup(source) : source))),
  );
}
