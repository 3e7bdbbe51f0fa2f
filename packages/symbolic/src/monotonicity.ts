// Which way an expression moves when one of its names grows.
import { DTypeError } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { assertNode, isAlu, mapGraph } from "@weft/uop/internal";
import { bounds } from "./bounds/bounds.js";
import { holds } from "./bounds/interval.js";
import { simplify } from "./simplify.js";
import { neverWraps } from "./wrapping.js";

/** How a value follows a name. "increasing" means that it never falls, and "decreasing" that it never rises. */
export type Monotonicity = "constant" | "increasing" | "decreasing" | "unknown";

/** 1, -1 or 0, and NaN for unknown. */
type Slope = number;

/** The slope of something that grows with each of two others. */
const together = (a: Slope, b: Slope): Slope => (a === 0 ? b : b === 0 || a === b ? a : Number.NaN);

/** The slope of something times a factor that is taken not to change. */
function scaledBy(slope: Slope, factor: UOp): Slope {
  const { min, max } = bounds(factor);
  return slope === 0 ? 0 : min >= 0 ? slope : max <= 0 ? -slope : Number.NaN;
}

function slopeOfCast({ dtype, src: [x] }: UOp, slope: Slope): Slope {
  // Any number but 0 is true.
  if (dtype.kind === "bool") return scaledBy(slope, x);
  return dtype.kind === "float" || x.dtype.kind === "float" || holds(dtype, bounds(x)) ? slope : Number.NaN;
}

function slopeOf(node: UOp, [a, b, c]: readonly Slope[]): Slope {
  const { op, dtype, src } = node;
  const [x, y, z] = src;
  // NaN has no place in the order.
  if (!isAlu(op) || [node, ...src].some((each) => bounds(each).mayBeNaN)) return Number.NaN;
  const unlessWrapping = (slope: Slope): Slope =>
    dtype.kind === "float" || dtype.kind === "bool" || neverWraps(node) ? slope : Number.NaN;
  switch (op) {
    case "ADD":
      return unlessWrapping(together(a, b));
    case "SUB":
      return unlessWrapping(together(a, -b));
    case "NEG":
      return unlessWrapping(-a);
    case "ABS":
      return unlessWrapping(scaledBy(a, x));
    case "MUL":
      return unlessWrapping(together(scaledBy(a, y), scaledBy(b, x)));
    case "DIV":
    case "IDIV":
    case "FLOOR_DIV":
      return bounds(y).min > 0 || bounds(y).max < 0 ? unlessWrapping(together(scaledBy(a, y), scaledBy(-b, x))) : NaN;
    case "SHL":
    case "SHR":
      return b === 0 ? unlessWrapping(a) : Number.NaN;
    case "MAX":
    case "MIN":
      return together(a, b);
    case "AND":
    case "OR":
      return dtype.kind === "bool" ? together(a, b) : Number.NaN;
    case "NOT":
      return -a;
    case "LT":
    case "LE":
      return together(-a, b);
    // The other functions of one float are approximated, and an approximation may dip.
    case "SQRT":
    case "FLOOR":
    case "TRUNC":
    case "ROUND":
      return a;
    case "CAST":
      return slopeOfCast(node, a);
    case "WHERE": {
      const jump = bounds(y).min >= bounds(z).max ? a : bounds(y).max <= bounds(z).min ? -a : Number.NaN;
      return together(a === 0 ? 0 : jump, together(b, c));
    }
    default:
      return Number.NaN;
  }
}

/** How an expression moves as a variable or a range grows and every other name stays as it is. False is below true. */
export function monotonicity(node: UOp, along: UOp): Monotonicity {
  assertNode(node, "monotonicity");
  assertNode(along, "monotonicity");
  const nameOf = (each: UOp): string | undefined =>
    each.is("RANGE") || each.is("VARIABLE") ? each.arg.name : undefined;
  const name = nameOf(along);
  if (name === undefined) throw new TypeError(`monotonicity: expected a variable or a range, but got ${along}`);
  if (node.dtype.kind === "void" || node.dtype.kind === "pointer" || node.shape.length > 0) {
    throw new DTypeError(`monotonicity: expected a number or a vector, but got ${node}`);
  }
  const slope = mapGraph<Slope>(simplify(node), (each, slopes) => {
    if (nameOf(each) === name) return 1;
    // A free range stays put when its extent grows, but a loop over it runs for longer.
    const extents = each.bound.flatMap(({ src }) => src[0].toposort());
    if (extents.some((part) => nameOf(part) === name)) return Number.NaN;
    return nameOf(each) !== undefined || slopes.every((source) => source === 0) ? 0 : slopeOf(each, slopes);
  });
  return slope === 0 ? "constant" : slope > 0 ? "increasing" : slope < 0 ? "decreasing" : "unknown";
}
