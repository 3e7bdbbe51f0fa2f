// The transforms that only rearrange and relabel ranges.
import { type Range, range, type UOp } from "@weft/uop";
import { CompileError } from "../errors.js";
import { bodyOf, extentOf, foldOver, mapBinders, rebind, substituteRanges } from "../kernel.js";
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
  if (to === "grid" && !root.bound.some((outer) => isNamed(outer) && outer.ranges.length === 1)) {
    throw new CompileError(`bind: ${name} cannot be the grid: it is not in the outermost loop, or its extent varies`);
  }
  return mapBinders(root, isNamed, (binder, serial) => {
    const extent = extentOf(serial);
    if (typeof extent !== "number" && to !== "grid" && to !== "serial") {
      throw new CompileError(`bind: ${name} cannot be ${to}, since its extent is not constant`);
    }
    const src = substituteRanges(binder.src, new Map([[name, range(name, extent, to)]]));
    return rebind(binder, src.splice(0, binder.bound.length), src);
  });
}

/** Applies a split of a reduction. */
export function splitReduction(root: UOp, { ranges: names }: SplitReduction): UOp {
  const isOuter = ({ arg }: Range): boolean => names.includes(arg.name);
  return mapBinders(root, isOuter, (binder, { arg }) => {
    if (!binder.is("FOLD")) throw new CompileError(`split-reduction: ${arg.name} is not a range of a fold`);
    const inner = binder.bound.filter((candidate) => !isOuter(candidate));
    const outer = binder.bound.filter(isOuter);
    if (outer.some((candidate) => inner.some((other) => candidate.dependsOn(other)))) {
      throw new CompileError(
        `split-reduction: the extents of ${names.join(", ")} use a range that would be inside them`,
      );
    }
    return foldOver(outer, binder.arg.reducers, foldOver(inner, binder.arg.reducers, bodyOf(binder)));
  });
}
