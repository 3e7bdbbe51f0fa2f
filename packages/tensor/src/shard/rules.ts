// How each node of the tensor graph is computed from parts of its sources. Every op, layer and gradient is made of these
// nodes, so nothing above them knows of sharding. A node that no rule fits is computed whole on each device.
import type { Op, UOp } from "@weft/uop";
import { isAlu, type Operation } from "@weft/uop/internal";
import { columnsOf, isFirst, isLast, type Layout, type Split, splitOf, startOf } from "./layout.js";
import { binary, node } from "./pieces.js";

/** A node of a sharded graph, with the shapes that it has as one tensor. */
export interface Site {
  readonly operation: Operation;
  readonly shape: readonly number[];
  readonly sources: readonly (readonly number[])[];
}

/** A site of a known operation. */
type SiteOf<O extends Op> = Site & { readonly operation: Extract<Operation, { op: O }> };

/** One way to compute a node. */
export interface Way {
  /** How each source must lie. */
  readonly sources: readonly Layout[];
  readonly result: Layout;
  /** A device's share of the work, if that is not simply the node itself on its parts of the sources. */
  readonly share?: (sources: readonly UOp[], device: number) => readonly UOp[];
  /** Makes the result of the shares of all devices, if a share is not a part of it already. This is an all-reduce. */
  readonly combine?: (shares: readonly (readonly UOp[])[]) => UOp;
}

/** What is known about one kind of node. */
export interface ShardingRule {
  readonly name: string;
  /** A way that takes the source at `position` as it is split. */
  from(site: Site, position: number, split: Split): Way | undefined;
  /** A way that gives the result in the wanted split. */
  to?(site: Site, split: Split): Way | undefined;
}

/** Whether the site has one of the operations. */
export const isAt = <O extends Op>(site: Site, ...ops: O[]): site is SiteOf<O> =>
  ops.some((op) => op === site.operation.op);

/** For an axis of the result, the axis of each source that moves with it, if each position needs no other. */
type Follow = (site: Site, axis: number) => readonly (number | "whole")[] | false;

/** A rule under which each device computes its own part of an axis, and sends nothing. */
function along(name: string, follow: Follow, share?: (site: Site, split: Split) => Way["share"]): ShardingRule {
  const to = (site: Site, result: Split): Way | undefined => {
    const axes = follow(site, result.axis);
    if (!axes) return undefined;
    const sources = axes.map((axis) => (axis === "whole" ? axis : { axis, sizes: result.sizes }));
    return { sources, result, share: share?.(site, result) };
  };
  const from = (site: Site, position: number, split: Split): Way | undefined => {
    const axis = site.shape.findIndex((_, each) => (follow(site, each) || [])[position] === split.axis);
    return axis < 0 ? undefined : to(site, { axis, sizes: split.sizes });
  };
  return { name, from, to };
}

/** Whether an operation leaves an axis of its result as its sources have it. */
function leavesAlone({ operation, shape, sources }: Site, axis: number): boolean {
  switch (operation.op) {
    case "SHRINK":
    case "PAD":
    case "EXPAND":
      return sources[0][axis] === shape[axis];
    case "FLIP":
    case "REDUCE":
    case "COMBINE":
      return !operation.arg.axes.includes(axis);
    case "WINDOW":
    case "UNWINDOW":
      return axis < sources[0].length && operation.arg.windows.every((window) => window.axis !== axis);
    case "SCAN":
    case "GATHER":
    case "SCATTER":
    case "CONCAT":
      return operation.arg.axis !== axis;
    case "COMPOSITE":
      return operation.arg.kind === "place";
    default:
      return isAlu(operation.op);
  }
}

/** A rule for a slice or a border on the split axis, which changes each device's size and moves nothing. */
function resizing<O extends "SHRINK" | "PAD">(
  name: string,
  op: O,
  local: (site: SiteOf<O>, split: Split, device: number) => { size: number; arg: Extract<Operation, { op: O }>["arg"] },
): ShardingRule {
  const from = (site: Site, _: number, split: Split): Way | undefined => {
    if (!isAt(site, op) || leavesAlone(site, split.axis)) return undefined;
    const sizes = split.sizes.map((_, device) => local(site, split, device).size);
    return {
      sources: site.sources.map((_, position) => (position === 0 ? split : "whole")),
      result: { axis: split.axis, sizes },
      share: (sources, device) => [node<"SHRINK" | "PAD">(op, sources, local(site, split, device).arg)],
    };
  };
  return { name, from };
}

function reshaping(from: Split | undefined, result: Split | undefined): Way | undefined {
  return from && result && { sources: [from], result };
}

/** The rules under which devices send each other nothing. */
export const localRules = (): ShardingRule[] => [
  along(
    "untouched-axis",
    (site, axis) => leavesAlone(site, axis) && site.sources.map((shape) => (shape.length > 0 ? axis : "whole")),
  ),
  along("permuted-axis", (site, axis) => isAt(site, "PERMUTE") && [site.operation.arg.order[axis]]),
  along("repeated-axis", (site, axis) => isAt(site, "EXPAND") && !leavesAlone(site, axis) && ["whole"]),
  along("gather-by-own-indices", (site, axis) => isAt(site, "GATHER") && !leavesAlone(site, axis) && ["whole", axis]),
  along(
    "scatter-into-own-part",
    (site, axis) => isAt(site, "SCATTER") && !leavesAlone(site, axis) && [axis, "whole", "whole"],
    // What belongs to another device is then out of range, and dropped.
    (site, split) => {
      if (!isAt(site, "SCATTER")) return undefined;
      return ([base, indices, updates], device) => [
        node("SCATTER", [base, binary("SUB", indices, startOf(split, device)), updates], site.operation.arg),
      ];
    },
  ),
  {
    name: "reshape-keeps-columns",
    from: (site, _, split) =>
      isAt(site, "RESHAPE") ? reshaping(split, splitOf(site.shape, columnsOf(site.sources[0], split))) : undefined,
    to: (site, split) =>
      isAt(site, "RESHAPE") ? reshaping(splitOf(site.sources[0], columnsOf(site.shape, split)), split) : undefined,
  },
  resizing("slice-across-parts", "SHRINK", ({ operation, shape }, split, device) => {
    const { axis, sizes } = split;
    const offset = Number(operation.arg.starts[axis]) - startOf(split, device);
    const start = Math.max(offset, 0);
    const size = Math.max(Math.min(offset + shape[axis], sizes[device]) - start, 0);
    return { size, arg: { starts: operation.arg.starts.with(axis, start), shape: shape.with(axis, size) } };
  }),
  resizing("pad-outer-parts", "PAD", ({ operation: { arg } }, split, device) => {
    const { axis, sizes } = split;
    const before = isFirst(split, device) ? Number(arg.before[axis]) : 0;
    const after = isLast(split, device) ? Number(arg.after[axis]) : 0;
    const size = before + sizes[device] + after;
    return { size, arg: { before: arg.before.with(axis, before), after: arg.after.with(axis, after) } };
  }),
];
