// The interval of any node, from those of its sources.
import { convert, type DType, DTypeError } from "@weft/dtype";
import type { IfIndex } from "@weft/dtype/internal";
import type { Op, UOp } from "@weft/uop";
import { assertNode, isAlu, isComparison, isView, sizeNode } from "@weft/uop/internal";
import { memoized } from "../memo.js";
import { floatBounds } from "./float.js";
import { integerBounds, saturated, wrapped } from "./integer.js";
import { type Bounds, everything, includesZero, span, union } from "./interval.js";

const truth = (always: boolean, never: boolean): Bounds => span([always ? 1 : 0, never ? 0 : 1]);

function comparisonBounds(op: Op, a: Bounds, b: Bounds): Bounds {
  // NaN makes every comparison false but NE.
  const ordered = !a.mayBeNaN && !b.mayBeNaN;
  if (op === "LT") return truth(ordered && a.max < b.min, a.min >= b.max);
  if (op === "LE") return truth(ordered && a.max <= b.min, a.min > b.max);
  const same = ordered && a.max <= b.min && b.max <= a.min;
  const apart = a.max < b.min || b.max < a.min;
  return op === "EQ" ? truth(same, apart) : truth(apart, same);
}

function castBounds(from: DType, to: DType, source: Bounds): Bounds {
  const { min, max, mayBeNaN } = source;
  if (to.kind === "bool") return truth(!includesZero(source), !mayBeNaN && min >= 0 && max <= 0);
  if (to.kind === "float") return span([convert(to, min), convert(to, max)], mayBeNaN);
  return from.kind === "float" ? saturated(to, mayBeNaN ? [min, max, 0] : [min, max]) : wrapped(to, [min, max]);
}

/** The values from 0 up to a count. With a count of 0 there is no value, and any answer is sound. */
const below = ({ max }: Bounds): Bounds => span([0, Math.max(Number(max) - 1, 0)]);

const BOUNDED_BY_SOURCES = /* @__PURE__ */ new Set<Op>([
  "VARIABLE",
  "RANGE",
  "VECTOR",
  "LANE",
  "PAD",
  "CONCAT",
  "GATHER",
]);

/** The nodes whose bounds decide a node's own. */
function sourcesOf(node: UOp): readonly UOp[] {
  const { op, src } = node;
  if (node.is("IOTA")) return [sizeNode(node.arg.size)];
  if (isAlu(op) || isView(op)) return src;
  return BOUNDED_BY_SOURCES.has(op) ? src : [];
}

function step({ cases: node }: UOp, sources: Bounds[]): Bounds {
  const { op, dtype } = node;
  const [first, second] = sources;
  switch (op) {
    case "CONST":
      return Number.isNaN(node.arg) ? everything(dtype) : span([node.arg]);
    case "VARIABLE":
      if (first) return span([first.min, second.max]);
      return span([node.arg.min, node.arg.max], node.arg.min === -Infinity && node.arg.max === Infinity);
    case "RANGE":
      // A range that may be empty is never pinned to 0, or work that must not be done then would leave its loop.
      return first.min < 1 && first.max < 2 ? span([0, 1]) : below(first);
    case "IOTA":
      return castBounds(sizeNode(node.arg.size).dtype, dtype, below(first));
    case "GATHER":
      return union([first, span([convert(dtype, 0)])]);
    case "CAST":
      return castBounds(node.src[0].dtype, dtype, first);
    case "BITCAST":
      return node.src[0].dtype.kind === "float" || dtype.kind === "float" || dtype.kind === "bool"
        ? everything(dtype)
        : wrapped(dtype, [first.min, first.max]);
    case "WHERE":
      return first.min === first.max ? sources[first.min ? 1 : 2] : union(sources.slice(1));
    default:
      if (!isAlu(op)) return sources.length > 0 ? union(sources) : everything(dtype);
      if (isComparison(op)) return comparisonBounds(op, first, second);
      return dtype.kind === "float" ? floatBounds(op, dtype, sources) : integerBounds(op, dtype, sources);
  }
}

const boundsOf = /* @__PURE__ */ memoized(sourcesOf, step);

/** An interval that holds every value that the node can have, in any lane or element. Wrap-around is allowed for. */
export function bounds<Node extends UOp>(node: Node): IfIndex<Node, Bounds<number>, Bounds>;
export function bounds(node: UOp): Bounds {
  assertNode(node, "bounds");
  const { kind } = node.dtype;
  if (kind === "void" || kind === "pointer")
    throw new DTypeError(`bounds: a ${node.op} is ${node.dtype}, not a number`);
  return boundsOf(node);
}
