// The transforms that only rearrange and relabel ranges.
import { type Range, range, type UOp } from "@weft/uop";
import { bodyOf, mapBinders, rebind, substituteRanges } from "../kernel.js";
import type { Bind, Reorder, SplitReduction } from "./transform.js";

/** A binder's ranges, with those that are named in the order of the names. */
export function reordered(ranges: readonly Range[], names: readonly string[]): Range[] {
  const rank = ({ arg }: Range): number => names.indexOf(arg.name);
  const sorted = ranges.filter((each) => rank(each) >= 0).sort((a, b) => rank(a) - rank(b));
  let next = 0;
  return ranges.map((each) => (rank(each) >= 0 ? sorted[next++] : each));
}

/** Applies a reorder. */
export function reorder(root: UOp, { ranges: names }: Reorder): UOp {
  const isNamed = ({ arg }: Range): boolean => names.includes(arg.name);
  return mapBinders(root, isNamed, (binder) => rebind(binder, reordered(binder.bound, names), bodyOf(binder)));
}

/** Applies a bind. */
export function bind(root: UOp, { range: name, to }: Bind): UOp {
  const isNamed = ({ arg }: Range): boolean => arg.name === name;
  return mapBinders(root, isNamed, (binder, serial) => {
    const src = substituteRanges(binder.src, new Map([[name, range(name, serial.src[0], to)]]));
    return rebind(binder, src.splice(0, binder.bound.length), src);
  });
}

/** Applies a split of a reduction. */
export function splitReduction(root: UOp, { ranges: names }: SplitReduction): UOp {
  const isOuter = ({ arg }: Range): boolean => names.includes(arg.name);
  return mapBinders(root, isOuter, (binder) => {
    const inner = binder.bound.filter((candidate) => !isOuter(candidate));
    return rebind(binder, binder.bound.filter(isOuter), rebind(binder, inner, bodyOf(binder)));
  });
}
