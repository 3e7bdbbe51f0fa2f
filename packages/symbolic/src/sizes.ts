// Arithmetic on sizes, which are numbers or `index` expressions. A result that is constant is a number.
import { DTypeError, dtypes } from "@weft/dtype";
import type { Size, UOp } from "@weft/uop";
import { assertNode, sizeNode } from "@weft/uop/internal";
import { factorOf } from "./divisibility.js";
import { exactQuotient } from "./factor.js";
import { fromLinear, linearForm, TOO_LARGE } from "./linear.js";
import { simplify } from "./simplify.js";

function nodeOf(size: Size, caller: string): UOp {
  if (typeof size === "number" && !Number.isSafeInteger(size)) {
    throw new RangeError(`${caller}: a size must be a whole number, but is ${size}`);
  }
  const node = sizeNode(size);
  assertNode(node, caller);
  if (node.dtype !== dtypes.index)
    throw new DTypeError(`${caller}: a size must be an index, but ${node} is ${node.dtype}`);
  return simplify(node);
}

function sizeOf(node: UOp): Size {
  const simple = simplify(node);
  return simple.is("CONST") ? Number(simple.value) : simple;
}

/** The largest number that is shown to divide every value of a size. It is 0 for 0, which every number divides. */
export const largestFactor = (size: Size): number => factorOf(nodeOf(size, "largestFactor"));

/** `size / divisor`, if that is shown to leave nothing over: the result times the divisor is always the size. */
export function divideExactly(size: Size, divisor: Size): Size | undefined {
  const [whole, part] = [size, divisor].map((each) => nodeOf(each, "divideExactly"));
  if (part.value === 0) throw new RangeError(`divideExactly: cannot divide ${whole} by 0`);
  const quotient = exactQuotient(linearForm(whole), linearForm(part));
  if (quotient && quotient !== TOO_LARGE) return sizeOf(fromLinear(quotient));
  return part.is("CONST") && factorOf(whole) % Number(part.value) === 0 ? sizeOf(whole.floorDiv(part)) : undefined;
}

function extreme(op: "MIN" | "MAX", sizes: readonly Size[], caller: string): Size {
  if (sizes.length === 0) throw new RangeError(`${caller}: expected at least one size`);
  const beats = (a: UOp, b: UOp): boolean => simplify(op === "MIN" ? a.le(b) : b.le(a)).value === 1;
  let rivals: UOp[] = [];
  for (const node of sizes.map((size) => nodeOf(size, caller))) {
    if (!rivals.some((rival) => beats(rival, node))) rivals = [...rivals.filter((rival) => !beats(node, rival)), node];
  }
  return sizeOf(rivals.reduce((a, b) => a.alu(op, b)));
}

/** The least of some sizes, as an expression of only those that may be the least. */
export const minSize = (...sizes: Size[]): Size => extreme("MIN", sizes, "minSize");

/** The greatest of some sizes, as an expression of only those that may be the greatest. */
export const maxSize = (...sizes: Size[]): Size => extreme("MAX", sizes, "maxSize");
