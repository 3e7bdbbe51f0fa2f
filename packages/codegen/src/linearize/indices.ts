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

const sumOf = (terms: readonly Term[]): UOp => fromLinear({ terms, constant: 0 });

/** For each range, a number that is higher than that of every loop around it. */
function nestingOf(root: UOp): Map<string, number> {
  const levels = new Map<string, number>();
  const binders = root.toposort().filter(({ bound }) => bound.length > 0);
  let level = 0;
  for (const { bound } of binders.toReversed()) {
    for (const { arg } of bound) levels.set(arg.name, arg.kind === "grid" || arg.kind === "thread" ? 0 : ++level);
  }
  // Copies of a loop share its name, so a later copy may have lifted it above a loop that only an earlier copy holds.
  for (const { bound, ranges } of binders.toReversed()) {
    let around = Math.max(0, ...ranges.map(({ arg }) => levels.get(arg.name) ?? 0));
    for (const { arg } of bound) {
      const own = levels.get(arg.name) ?? 0;
      if (own === 0) continue;
      around = Math.max(own, around + 1);
      levels.set(arg.name, around);
    }
  }
  return levels;
}

/**
 * Adds the terms of each index sum from the outermost loop inward, so that each loop adds only its own. Sums that differ
 * only by what is the same in every loop, as the rows of a tile do where their stride is a variable, add that last and
 * share the rest. An address is `x + constant` only where x is not negative, which lets a renderer put the constant
 * into the instruction.
 */
export function groupIndexSums(root: UOp): UOp {
  const levels = nestingOf(root);
  const levelOf = ({ atom }: Term): number =>
    atom.ranges.reduce((most, { arg }) => Math.max(most, levels.get(arg.name) ?? 0), 0);
  const byLevel = (terms: readonly Term[]): Term[] => terms.toSorted((a, b) => levelOf(a) - levelOf(b));
  const movingIn = (sum: UOp): Term[] => linearForm(sum).terms.filter(({ atom }) => atom.ranges.length > 0);
  const stillIn = (sum: UOp): Term[] => linearForm(sum).terms.filter(({ atom }) => atom.ranges.length === 0);

  // Hashes will do, since a wrong match only costs an addition.
  let offsets: Map<number, Set<number>> | undefined;
  function countOffsets(original: UOp): number {
    if (!offsets) {
      offsets = new Map();
      for (const { src } of root.toposort().filter(isAccess)) {
        const { hash } = sumOf(movingIn(src[1]));
        offsets.set(hash, (offsets.get(hash) ?? new Set()).add(sumOf(stillIn(src[1])).hash));
      }
    }
    return offsets.get(sumOf(movingIn(original)).hash)?.size ?? 0;
  }

  function regroup(sum: UOp, original: UOp): UOp {
    const { terms, constant } = linearForm(sum);
    if (terms.length === 0) return sizeNode(constant);
    const still = stillIn(sum);
    const sharesBase = still.length > 0 && still.length < terms.length && countOffsets(original) > 1;
    const varying = sharesBase ? sumOf(byLevel(movingIn(sum))).add(sumOf(still)) : sumOf(byLevel(terms));
    if (constant === 0) return varying;
    return bounds(varying).min >= 0 ? varying.add(constant) : sizeNode(constant).add(varying);
  }

  return mapGraph<UOp>(root, (node, src) =>
    node.withSources(
      isLinear(node) ? src : src.map((source, i) => (isLinear(source) ? regroup(source, node.src[i]) : source)),
    ),
  );
}
