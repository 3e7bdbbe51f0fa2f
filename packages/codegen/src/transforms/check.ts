// When a transform applies. The transforms themselves take that for granted.

import type { Range, UOp } from "@weft/uop";
import { CompileError } from "../errors.js";
import { extentBounds } from "../kernel.js";
import { reordered } from "./arrange.js";
import type { Transform } from "./transform.js";

/** One of the ranges that a transform names, in one of the binders that have it. */
interface Site {
  readonly root: UOp;
  readonly nodes: readonly UOp[];
  readonly binder: UOp;
  readonly range: Range;
}

/** The longest tile whose extent may vary, if it is to become straight code. */
export const MOST_TRIMMED = 16;

function objection(transform: Transform, { root, nodes, binder, range }: Site): string | false {
  const { kind } = range.arg;
  const [extent] = range.src;
  if ("range" in transform && kind !== "serial") return `is ${kind}, and only a serial range can change`;
  switch (transform.kind) {
    case "split": {
      const { factor, tail } = transform;
      if (!Number.isInteger(factor) || factor < 1) return `cannot be split by ${factor}`;
      if (Number(extent.value) % factor === 0) return false;
      if (tail === "peel") return extent.op === "CONST" && extentBounds(range).max < factor && "is too short to peel";
      const mayRepeat = binder.op !== "FOLD" && !nodes.some((node) => node.is("RANGE") && node.arg.kind === "ordered");
      return (
        (tail === "shift" || tail === "shift-or-peel") &&
        !mayRepeat &&
        "cannot shift, since none of its turns may repeat"
      );
    }
    case "bind": {
      const { to } = transform;
      const { min, max } = extentBounds(range);
      const isTrimmed = (to === "unrolled" || to === "lane") && min >= 1 && max <= MOST_TRIMMED;
      if (to === "serial" || isTrimmed) return false;
      if (to !== "grid") return extent.op !== "CONST" && `cannot be ${to}, since its extent varies`;
      const isOutermost = root.bound.includes(range) && extent.ranges.length === 0;
      return !isOutermost && "cannot be the grid: it is not in the outermost loop, or its extent uses another range";
    }
    case "stage": {
      const isUsed = nodes.some((node) => node.is("RANGE") && node !== range && node.dependsOn(range));
      return isUsed && "cannot be copied, since the extent of another range uses it";
    }
    case "reorder": {
      const order = reordered(binder.bound, transform.ranges);
      const isEarly = (each: Range, position: number): boolean =>
        order.slice(position + 1).some((later) => each.dependsOn(later) && (each === range || later === range));
      return order.some(isEarly) && "must keep its place, for the sake of an extent";
    }
    case "split-reduction": {
      if (binder.op !== "FOLD") return "is not a range of a fold";
      const isInner = ({ arg }: Range): boolean => !transform.ranges.includes(arg.name);
      const isTied = binder.bound.some((other) => isInner(other) && range.dependsOn(other));
      return isTied && "must keep its place, for the sake of an extent";
    }
  }
}

/** Throws a `CompileError` that says why, unless the transform applies to the kernel. */
export function assertApplies(root: UOp, transform: Transform): void {
  const nodes = root.toposort();
  const binders = nodes.filter(({ bound }) => bound.length > 0);
  for (const name of "range" in transform ? [transform.range] : transform.ranges) {
    const sites = binders.flatMap((binder) =>
      binder.bound.filter(({ arg }) => arg.name === name).map((range) => ({ root, nodes, binder, range })),
    );
    const reason =
      sites.length === 0 ? "is no range of the kernel" : sites.map((site) => objection(transform, site)).find(Boolean);
    if (reason) throw new CompileError(`${transform.kind}: ${name} ${reason}`);
  }
}
