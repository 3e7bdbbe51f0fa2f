// The transforms that only rearrange and relabel ranges.
import { type Range, range, type UOp } from "@weft/uop";
import { bodyOf, mapBinders, rebind, substituteRanges } from "../kernel.js";
import type { Bind, Reorder, SplitReduction } from "./transform.js";

/** Applies a reorder. */
export function reorder(root: UOp, { ranges: names }: Reorder): UOp {
  const rank = ({ arg }: Range): number => names.indexOf(arg.name);
  const isNamed = (candidate: Range): boolean => rank(candidate) >= 0;
  return mapBinders(root, isNamed, (binder) => {
    const sorted = binder.bound.filter(isNamed).sort((a, b) => rank(a) - rank(b));
    let next = 0;
    const ranges = binder.bound.map((candidate) => (isNamed(candidate) ? sorted[next++] : candidate));
    return rebind(binder, ranges, bodyOf(binder));
  });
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
