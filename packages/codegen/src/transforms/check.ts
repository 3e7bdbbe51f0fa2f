// When a transform applies. The transforms themselves take that for granted.
import type { Range, UOp } from "@weft/uop";
import { CompileError } from "../errors.js";
import { extentBounds } from "../kernel.js";
import type { Transform } from "./transform.js";

/** One of the ranges that a transform names, in one of the binders that have it. */
interface Site {
  readonly root: UOp;
  readonly nodes: readonly UOp[];
  readonly binder: UOp;
  readonly range: Range;
}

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
      return tail === "shift" && !mayRepeat && "cannot shift, since none of its turns may repeat";
    }
    case "bind": {
      const { to } = transform;
      if (to !== "grid") return to !== "serial" && extent.op !== "CONST" && `cannot be ${to}, since its extent varies`;
      const isOutermost = root.bound.includes(range) && extent.ranges.length === 0;
      return !isOutermost && "cannot be the grid: it is not in the outermost loop, or its extent uses another range";
    }
    case "stage": {
      const isUsed = nodes.some((node) => node.is("RANGE") && node !== range && node.dependsOn(range));
      return isUsed && "cannot be copied, since the extent of another range uses it";
    }
    case "reorder":
    case "split-reduction": {
      if (transform.kind !== "reorder" && binder.op !== "FOLD") return "is not a range of a fold";
      const rank = ({ arg }: Range): number => transform.ranges.indexOf(arg.name);
      const crosses = (other: Range): boolean => (transform.kind === "reorder" ? true : rank(other) < 0);
      const isTied = (other: Range): boolean =>
        other !== range && (range.dependsOn(other) || (transform.kind === "reorder" && other.dependsOn(range)));
      return (
        binder.bound.some((other) => crosses(other) && isTied(other)) &&
        "must keep its place, for the sake of an extent"
      );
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
