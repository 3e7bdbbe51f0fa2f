// Pointwise arithmetic on operands that broadcast together.
import { DTypeError, dtypes } from "@weft/dtype";
import type { Tensor } from "../tensor.js";
import { assertKind, assertNoExtra, choice, optional, readOptions } from "./arguments.js";
import { flat, same } from "./define.js";
import { elementwise, type PartialDerivative, type Pointwise } from "./elementwise.js";
import { alu, noteBounds, select } from "./nodes.js";
import { categoryOf, elementFor, floatType, isScalar, type Operand, resultType, type ScalarLike } from "./promotion.js";
import { flooredQuotient, truncatedQuotient } from "./remainder.js";
import { where } from "./where.js";

/** The options of `add` and `sub`. */
export interface AddOptions {
  /** Multiplies the second operand. */
  readonly alpha?: ScalarLike;
}

/** The options of `div`. */
export interface DivOptions {
  /** Rounds the quotient down or towards zero, and keeps an integer dtype. */
  readonly roundingMode?: "floor" | "trunc" | null;
}

const rules = {
  add: { value: (a, b) => alu("ADD", a, b), partials: [same, same], wraps: true },
  sub: { value: (a, b) => alu("SUB", a, b), partials: [same, (g) => g.neg()], wraps: true },
  mul: { value: (a, b) => alu("MUL", a, b), partials: [(g, [, b]) => g.mul(b), (g, [a]) => g.mul(a)], wraps: true },
  div: {
    value: (a, b) => alu("DIV", a, b),
    partials: [(g, [, b]) => g.div(b), (g, [, b], y) => g.neg().mul(y.div(b))],
  },
  floor: {
    value: flooredQuotient,
    partials: [flat, flat],
  },
  trunc: {
    value: truncatedQuotient,
    partials: [flat, flat],
  },
} satisfies Record<string, Pointwise>;

/** `add` or `sub`, under the name of the op that the user called. */
export function addOrSub(name: string, kind: "add" | "sub", a: Operand, b: Operand, options?: AddOptions): Tensor {
  const { alpha = 1 } = readOptions(name, options, ["alpha"]);
  const dtype = resultType(name, [a, b]);
  if (kind === "sub" && [a, b].some((operand) => resultType(name, [operand]) === dtypes.bool)) {
    throw new DTypeError(`${name}: cannot subtract with bool, here ${a} and ${b}; use logicalNot() or ne()`);
  }
  const rule: Pointwise = rules[kind];
  if (alpha === 1) return elementwise(name, rule, dtype, [a, b]);
  if (categoryOf(resultType(name, [elementFor(name, dtypes.float64, alpha)])) > Math.max(categoryOf(dtype), 1)) {
    throw new DTypeError(`${name}: alpha must be a whole number for a result of ${dtype}, but is ${alpha}`);
  }
  const scaled: Pointwise = {
    value: (x, y, factor) => rule.value(x, alu("MUL", y, factor)),
    partials: [same, (g, [, , factor]) => (kind === "add" ? g : g.neg()).mul(factor)],
    wraps: true,
  };
  return elementwise(name, scaled, dtype, [a, b, alpha]);
}

/** `mul`, under the name of the op that the user called. */
export const multiply = (name: string, a: Operand, b: Operand): Tensor =>
  elementwise(name, rules.mul, resultType(name, [a, b]), [a, b]);

/** `div`, under the name of the op that the user called. */
export function divide(name: string, a: Operand, b: Operand, options?: DivOptions): Tensor {
  const { roundingMode } = readOptions(name, options, ["roundingMode"]);
  const dtype = resultType(name, [a, b]);
  if (roundingMode === undefined) return elementwise(name, rules.div, floatType(dtype), [a, b]);
  const rule = rules[choice(name, "roundingMode", roundingMode, ["floor", "trunc"] as const)];
  if (dtype === dtypes.bool) throw new DTypeError(`${name}: cannot round the quotient of bools, here ${a} and ${b}`);
  return elementwise(name, rule, dtype, [a, b]);
}

/** `a + alpha * b`. */
export function add(a: Operand, b: Operand, options?: AddOptions): Tensor {
  assertNoExtra("add", arguments, 3);
  return addOrSub("add", "add", a, b, options);
}

/** `a - alpha * b`. */
export function sub(a: Operand, b: Operand, options?: AddOptions): Tensor {
  assertNoExtra("sub", arguments, 3);
  return addOrSub("sub", "sub", a, b, options);
}

/** `a * b`. */
export function mul(a: Operand, b: Operand): Tensor {
  assertNoExtra("mul", arguments, 2);
  return multiply("mul", a, b);
}

/** `a / b`. Without a rounding mode, integers give float32. */
export function div(a: Operand, b: Operand, options?: DivOptions): Tensor {
  assertNoExtra("div", arguments, 3);
  return divide("div", a, b, options);
}

function clamping(hasMin: boolean, hasMax: boolean, boundMayBeNaN: boolean): Pointwise {
  // A select is quicker than MAX and MIN, but would ignore a bound that is NaN.
  const raise = (x: Tensor, min: Tensor) => (boundMayBeNaN ? alu("MAX", x, min) : select(alu("LT", x, min), min, x));
  const lower = (x: Tensor, max: Tensor) => (boundMayBeNaN ? alu("MIN", x, max) : select(alu("LT", max, x), max, x));
  if (!hasMax) {
    const partials: PartialDerivative[] = [
      (g, [x, min]) => where(x.ge(min), g, 0),
      (g, [x, min]) => where(x.lt(min), g, 0),
    ];
    return { value: raise, partials, exact: true };
  }
  if (!hasMin) {
    const partials: PartialDerivative[] = [
      (g, [x, max]) => where(x.le(max), g, 0),
      (g, [x, max]) => where(x.gt(max), g, 0),
    ];
    return { value: lower, partials, exact: true };
  }
  return {
    value: (x, min, max) => lower(raise(x, min), max),
    partials: [
      (g, [x, min, max]) => where(x.ge(min).logicalAnd(x.le(max)), g, 0),
      (g, [x, min, max]) => where(x.lt(min).logicalAnd(min.lt(max)), g, 0),
      (g, [x, min, max]) => where(x.gt(max).logicalOr(max.lt(min)), g, 0),
    ],
    exact: true,
  };
}

/** Limits each element to its bounds, of which one may be null. Where they cross, `max` wins. */
export function clamp(x: Tensor, min?: Operand | null, max?: Operand | null): Tensor {
  assertNoExtra("clamp", arguments, 3);
  const [low, high] = [optional("clamp", min), optional("clamp", max)];
  const bounds = [low, high].filter((bound) => bound !== undefined);
  const dtype = resultType("clamp", [x, ...bounds]);
  if (bounds.length === 0) throw new TypeError("clamp: min and max are both missing; give at least one");
  if (isScalar(x) || dtype === dtypes.bool) assertKind("clamp", "the input", x, "numeric");
  for (const bound of bounds) if (isScalar(bound)) elementFor("clamp", dtype, bound);
  const mayBeNaN = bounds.some((bound) => !isScalar(bound) || Number.isNaN(bound));
  const result = elementwise("clamp", clamping(low !== undefined, high !== undefined, mayBeNaN), dtype, [x, ...bounds]);
  // Clamped to what it indexes, an index needs no check.
  return typeof low === "number" && typeof high === "number" ? noteBounds(result, [Math.min(low, high), high]) : result;
}
