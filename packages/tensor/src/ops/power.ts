// Powers. The common exponents are products and roots, which are quicker than the general formula.

import { DTypeError, dtypes } from "@weft/dtype";
import { requireSizes } from "../dim/conditions.js";
import { Dim } from "../dim/dim.js";
import type { Tensor } from "../tensor.js";
import { assertNoExtra } from "./arguments.js";
import { elementwise, type Pointwise } from "./elementwise.js";
import { alu, scalarLike } from "./nodes.js";
import { elementFor, isScalar, type Operand, resultType } from "./promotion.js";
import { where } from "./where.js";

/** Squares and multiplies. A negative exponent leaves a whole number only of 1 and -1. */
function integerPower(x: Tensor, exponent: Tensor): Tensor {
  let [result, square] = [scalarLike(x, 1), x];
  for (let bit = 0; bit < x.dtype.bits; bit++) {
    result = where(alu("AND", alu("SHR", exponent, bit), 1).eq(0), result, result.mul(square));
    square = square.square();
  }
  return where(exponent.lt(0).logicalAnd(x.abs().ne(1)), 0, result);
}

const general: Pointwise = {
  value: (x, y) => (x.dtype.kind === "float" ? alu("POW", x, y) : integerPower(x, y)),
  partials: [
    (g, [x, y]) => where(y.eq(0), 0, g.mul(y.mul(x.pow(y.sub(1))))),
    (g, [x, y], result) => g.mul(where(x.eq(0).logicalAnd(y.ge(0)), 0, result.mul(x.log()))),
  ],
};

const common = (exponent: number): Pointwise => ({
  value(x) {
    const size = Math.abs(exponent);
    const result = size === 0.5 ? x.sqrt() : size === 1 ? x : size === 2 ? x.square() : x.square().mul(x);
    return exponent < 0 ? result.reciprocal() : result;
  },
  partials: [(g, [x]) => (exponent === 1 ? g : g.mul(x.pow(exponent - 1).mul(exponent)))],
});

/** `base` to the power of `exponent`. Integers keep their dtype, and refuse a negative number as the exponent. */
export function pow(base: Operand, exponent: Operand): Tensor {
  assertNoExtra("pow", arguments, 2);
  const dtype = resultType("pow", [base, exponent]);
  const refusal = (): Error =>
    new DTypeError(`pow: ${dtype} cannot be raised to the power of ${exponent}; cast it to a float with to()`);
  if (dtype === dtypes.bool) throw refusal();
  if (dtype.kind !== "float" && isScalar(exponent)) {
    requireSizes(0, "<=", exponent instanceof Dim ? exponent : Number(exponent), refusal);
  }
  for (const operand of [base, exponent]) if (isScalar(operand)) elementFor("pow", dtype, operand);
  const known = [1, 2, 3, 0.5, -0.5, -1, -2].find((each) => each === exponent);
  return known
    ? elementwise("pow", common(known), dtype, [base])
    : elementwise("pow", general, dtype, [base, exponent]);
}
