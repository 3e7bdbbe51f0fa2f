// Bounds of integer and bool arithmetic. The ends are worked out exactly, as bigints, and then fitted to the type.
import { convert, type DType, limits, type Scalar } from "@weft/dtype";
import type { Op } from "@weft/uop";
import { type Bounds, everything, span } from "./interval.js";

/** The interval of a type that holds the exact values and all between them, once those are wrapped to it. */
export function wrapped(dtype: DType, values: readonly Scalar[]): Bounds {
  if (dtype.kind === "index") return saturated(dtype, values);
  const { min, max } = span(values);
  const [low, high] = [convert(dtype, min), convert(dtype, max)];
  const wrapsAlike = BigInt(high) - BigInt(low) === BigInt(max) - BigInt(min);
  return wrapsAlike ? span([low, high]) : everything(dtype);
}

/** The interval of the values once each is clamped to an integer type. That suits `index`, which throws past its ends. */
export function saturated(dtype: DType, values: readonly Scalar[]): Bounds {
  const { min, max } = limits(dtype);
  return span(values.map((value) => (value < min ? min : value > max ? max : convert(dtype, value))));
}

const least = (a: bigint, b: bigint): bigint => (a < b ? a : b);
const greatest = (a: bigint, b: bigint): bigint => (a > b ? a : b);
const floorDivide = (a: bigint, b: bigint): bigint => a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n);

/** The least number of the form 2^k - 1 that is as large as each value, or as the complement of a negative one. */
function onesCovering(values: readonly bigint[]): bigint {
  const largest = values.map((value) => (value < 0n ? ~value : value)).reduce(greatest);
  return largest === 0n ? 0n : (1n << BigInt(largest.toString(2).length)) - 1n;
}

/** Values whose span holds every unwrapped result for operands in `[a, b]` and `[c, d]`, or none if nothing is known. */
export function extremes(op: Op, dtype: DType, [a, b, c, d, e, f]: readonly bigint[]): bigint[] {
  switch (op) {
    case "NEG":
      return [-a, -b];
    case "ABS":
      return [greatest(greatest(a, -b), 0n), greatest(-a, b)];
    case "NOT":
      return dtype.kind === "bool" ? [1n - a, 1n - b] : [~a, ~b];
    case "ADD":
      return [a + c, b + d];
    case "SUB":
      return [a - d, b - c];
    case "MUL":
      return [a * c, a * d, b * c, b * d];
    case "MUL_ADD":
      return extremes("MUL", dtype, [a, b, c, d]).flatMap((product) => [product + e, product + f]);
    case "IDIV":
    case "FLOOR_DIV": {
      // A quotient is extreme at an end of the divisor or next to zero, and dividing by 0 is dividing by 1.
      const divisors = [c, d, -1n, 1n].filter((by) => by >= c && by <= d).map((by) => by || 1n);
      return divisors.flatMap((by) => (op === "IDIV" ? [a / by, b / by] : [floorDivide(a, by), floorDivide(b, by)]));
    }
    case "MOD": {
      const most = greatest(greatest(-c, d) - 1n, 0n);
      return [0n, greatest(least(a, 0n), -most), least(greatest(b, 0n), most)];
    }
    case "FLOOR_MOD": {
      const turns = c === d && c !== 0n ? floorDivide(a, c) : undefined;
      if (turns !== undefined && turns === floorDivide(b, c)) return [a - turns * c, b - turns * c];
      return [0n, least(c + 1n, 0n), greatest(a >= 0n ? least(b, d - 1n) : d - 1n, 0n)];
    }
    case "MAX":
      return [greatest(a, c), greatest(b, d)];
    case "MIN":
      return [least(a, c), least(b, d)];
    case "AND":
    case "OR":
    case "XOR": {
      if (op === "AND" && (a >= 0n || c >= 0n)) return [0n, a < 0n ? d : c < 0n ? b : least(b, d)];
      const ones = onesCovering([a, b, c, d]);
      return [a < 0n || c < 0n ? ~ones : op === "OR" ? greatest(a, c) : 0n, ones];
    }
    case "SHL":
    case "SHR": {
      const last = BigInt(dtype.bits - 1);
      const counts = d - c === (d & last) - (c & last) ? [c & last, d & last] : [0n, last];
      return counts.flatMap((count) => (op === "SHL" ? [a << count, b << count] : [a >> count, b >> count]));
    }
    default:
      return [];
  }
}

/** The ends of some intervals, as `extremes` takes them. */
export function endsOf(intervals: readonly Bounds[]): bigint[] {
  const ends: bigint[] = [];
  for (const { min, max } of intervals) ends.push(BigInt(min), BigInt(max));
  return ends;
}

/** The bounds of an operation on integers or bools, given those of its sources. */
export function integerBounds(op: Op, dtype: DType, sources: readonly Bounds[]): Bounds {
  const values = extremes(op, dtype, endsOf(sources));
  return values.length > 0 ? wrapped(dtype, values) : everything(dtype);
}
