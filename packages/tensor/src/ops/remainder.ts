// Exact remainders of floats, and the whole quotients that go with them.
import { nearestQuotient } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { isAlu, mapGraph } from "@weft/uop/internal";
import { heldBy } from "../cell.js";
import { targetOf } from "../jit/current.js";
import { constant, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { alu } from "./nodes.js";
import { where } from "./where.js";

/** The bits of a float32 or a float64, as a signed integer. */
export const bitsOf = (x: Tensor): Tensor =>
  primitive("BITCAST", x.dtype.bits === 64 ? dtypes.int64 : dtypes.int32, [x]);

/** The leading half of a float's bits, whose product with either half of another is exact. */
const highHalf = (x: Tensor): Tensor =>
  primitive("BITCAST", x.dtype, [alu("AND", bitsOf(x), x.dtype.bits === 64 ? -(2 ** 27) : -(2 ** 12))]);

/** `a / b` to the last bit, which a GPU's own division does not promise. It is for a quotient that is to be rounded. */
function exactQuotient(a: Tensor, b: Tensor): Tensor {
  if (a.dtype !== dtypes.float32) return alu("DIV", a, b);
  const [x, y] = ["x", "y"].map((name) => UOp.variable(name, a.dtype));
  return mapGraph<Tensor>(nearestQuotient(x, y), (node, sources) => {
    const { op, dtype, value } = node;
    if (isAlu(op)) return primitive(op, dtype, sources);
    return value === undefined ? (node === x ? a : b) : constant(a.device, dtype, value);
  });
}

/** The quotient, rounded towards zero. */
export const truncatedQuotient = (a: Tensor, b: Tensor): Tensor =>
  a.dtype.kind === "float" ? alu("TRUNC", exactQuotient(a, b)) : alu("IDIV", a, b);

/** The remainder with the sign of `a`. For floats it is exact. */
export function truncatedRemainder(a: Tensor, b: Tensor): Tensor {
  if (a.dtype.kind !== "float") return alu("MOD", a, b);
  // As many digits as the greatest finite quotient has; and the exponents of the greatest power of 2 and of 1 ULP.
  const [digits, top, fraction] = a.dtype.bits === 64 ? [41, 1023, 52] : [12, 127, 23];
  const divisor = heldBy(b, "fmod");
  if (divisor.isLazy("CONST") && Math.abs(Number(divisor.origin.arg)) >= 1) return longDivision(a, b, digits);
  // The quotient may overflow, so multiples of the divisor go first, where those are finite. They change no remainder.
  const multiple = b.mul(2 ** fraction);
  const coarse = where(multiple.abs().lt(2), longDivision(a, multiple.mul(2 ** top), digits), a);
  const fine = where(b.abs().lt(2 ** (top + 1 - fraction)), longDivision(coarse, multiple, digits), coarse);
  return longDivision(fine, b, 3);
}

/** What is left of `a` after some steps of long division, whose digits are half a float each. */
function longDivision(a: Tensor, b: Tensor, digits: number): Tensor {
  const [size, divisor] = [a.abs(), b.abs()];
  const high = highHalf(divisor);
  const low = divisor.sub(high);
  // After a digit that is too small, what is left may not fit a float. So a GPU's inexact quotient is raised past its error.
  const raised = (quotient: Tensor): Tensor =>
    targetOf(a.device).inexactFloats ? alu("MUL", quotient, 1 + 2 ** -20) : quotient;
  let rest = size;
  for (let step = 0; step < digits; step++) {
    const digit = alu("TRUNC", highHalf(raised(alu("DIV", rest, divisor))));
    rest = alu("SUB", alu("SUB", rest, alu("MUL", digit, high)), alu("MUL", digit, low));
  }
  // Rounding may have made the last digit one too great, or one too small where a GPU rounds either way.
  rest = where(rest.lt(0), rest.add(divisor), where(rest.lt(divisor), rest, rest.sub(divisor)));
  return where(size.lt(divisor), a, rest.copysign(a));
}

/** Whether flooring takes a quotient one lower than truncating does. */
const floorsLower = (rest: Tensor, b: Tensor): Tensor => where(b.lt(0), rest.gt(0), rest.lt(0));

/** The remainder with the sign of `b`. */
export function flooredRemainder(a: Tensor, b: Tensor): Tensor {
  const rest = truncatedRemainder(a, b);
  return where(floorsLower(rest, b), rest.add(b), rest);
}

/** The floor of the true quotient, which is one lower where division has rounded up to a whole number, as 1 / 0.1 does. */
export function flooredQuotient(a: Tensor, b: Tensor): Tensor {
  if (a.dtype.kind !== "float") return alu("FLOOR_DIV", a, b);
  // A quotient of more than three digits has no place left for the remainder to change.
  const [plain, rest] = [a.div(b), longDivision(a, b, 3)];
  const whole = exactQuotient(a.sub(rest), b).round();
  // An infinity has no remainder, and so PyTorch gives it no quotient.
  const overflows = plain.isinf().logicalAnd(a.isfinite().logicalOr(b.eq(0)));
  return where(overflows, plain, where(floorsLower(rest, b), whole.sub(1), whole).copysign(plain));
}
