import type { Device } from "@weft/codegen";
import type { DTypeLike } from "../ops/arguments.js";
import {
  type AddOptions,
  add,
  addOrSub,
  clamp,
  type DivOptions,
  div,
  divide,
  maximum,
  minimum,
  mul,
  multiply,
  sub,
} from "../ops/binary.js";
import { clone, detach, to } from "../ops/convert.js";
import { fill, overwrite, update } from "../ops/inplace.js";
import { eq, ge, gt, le, logicalAnd, logicalNot, logicalOr, lt, maskedFill, ne, where } from "../ops/logic.js";
import type { Operand } from "../ops/promotion.js";
import { abs, erf, exp, log, neg, reciprocal, relu, rsqrt, sigmoid, sqrt, square, tanh } from "../ops/unary.js";
import type { Tensor } from "../tensor.js";

/** The methods of `Tensor` that treat each element alone. */
export abstract class PointwiseMethods {
  /** `this + alpha * other`. */
  add(this: Tensor, other: Operand, options?: AddOptions): Tensor {
    return add(this, other, options);
  }

  /** `this - alpha * other`. */
  sub(this: Tensor, other: Operand, options?: AddOptions): Tensor {
    return sub(this, other, options);
  }

  /** `this * other`. */
  mul(this: Tensor, other: Operand): Tensor {
    return mul(this, other);
  }

  /** `this / other`. Without a rounding mode, integers give float32. */
  div(this: Tensor, other: Operand, options?: DivOptions): Tensor {
    return div(this, other, options);
  }

  /** The greater of each pair, or NaN if either is. */
  maximum(this: Tensor, other: Operand): Tensor {
    return maximum(this, other);
  }

  /** The lesser of each pair, or NaN if either is. */
  minimum(this: Tensor, other: Operand): Tensor {
    return minimum(this, other);
  }

  /** Limits each element to its bounds, of which one may be null. */
  clamp(this: Tensor, min?: Operand | null, max?: Operand | null): Tensor {
    return clamp(this, min, max);
  }

  /** `-this`. */
  neg(this: Tensor): Tensor {
    return neg(this);
  }

  /** `|this|`. */
  abs(this: Tensor): Tensor {
    return abs(this);
  }

  /** `this * this`. */
  square(this: Tensor): Tensor {
    return square(this);
  }

  /** The square root. */
  sqrt(this: Tensor): Tensor {
    return sqrt(this);
  }

  /** `1 / sqrt(this)`. */
  rsqrt(this: Tensor): Tensor {
    return rsqrt(this);
  }

  /** `1 / this`. */
  reciprocal(this: Tensor): Tensor {
    return reciprocal(this);
  }

  /** `e` to the power of each element. */
  exp(this: Tensor): Tensor {
    return exp(this);
  }

  /** The natural logarithm. */
  log(this: Tensor): Tensor {
    return log(this);
  }

  /** The hyperbolic tangent. */
  tanh(this: Tensor): Tensor {
    return tanh(this);
  }

  /** The error function. */
  erf(this: Tensor): Tensor {
    return erf(this);
  }

  /** `1 / (1 + exp(-this))`. */
  sigmoid(this: Tensor): Tensor {
    return sigmoid(this);
  }

  /** `max(this, 0)`. */
  relu(this: Tensor): Tensor {
    return relu(this);
  }

  /** Whether `this == other`. */
  eq(this: Tensor, other: Operand): Tensor {
    return eq(this, other);
  }

  /** Whether `this != other`. */
  ne(this: Tensor, other: Operand): Tensor {
    return ne(this, other);
  }

  /** Whether `this < other`. */
  lt(this: Tensor, other: Operand): Tensor {
    return lt(this, other);
  }

  /** Whether `this <= other`. */
  le(this: Tensor, other: Operand): Tensor {
    return le(this, other);
  }

  /** Whether `this > other`. */
  gt(this: Tensor, other: Operand): Tensor {
    return gt(this, other);
  }

  /** Whether `this >= other`. */
  ge(this: Tensor, other: Operand): Tensor {
    return ge(this, other);
  }

  /** Whether both are nonzero. */
  logicalAnd(this: Tensor, other: Operand): Tensor {
    return logicalAnd(this, other);
  }

  /** Whether either is nonzero. */
  logicalOr(this: Tensor, other: Operand): Tensor {
    return logicalOr(this, other);
  }

  /** Whether the element is zero. */
  logicalNot(this: Tensor): Tensor {
    return logicalNot(this);
  }

  /** This where the condition holds, and else `other`. */
  where(this: Tensor, condition: Tensor, other: Operand): Tensor {
    return where(condition, this, other);
  }

  /** This with `value` wherever the mask is true. */
  maskedFill(this: Tensor, mask: Tensor, value: Operand): Tensor {
    return maskedFill(this, mask, value);
  }

  /** The elements in another dtype. It is this tensor itself if that has the dtype, or is on the device, already. */
  to(this: Tensor, target: DTypeLike | Device): Tensor {
    return to(this, target);
  }

  /** A copy, which can be updated in place and passes its gradient on. */
  clone(this: Tensor): Tensor {
    return clone(this);
  }

  /** The same elements, through which no gradient flows. */
  detach(this: Tensor): Tensor {
    return detach(this);
  }

  /** Adds `alpha * other` in place. */
  add_(this: Tensor, other: Operand, options?: AddOptions): Tensor {
    return update("add_", this, other, (name) => addOrSub(name, "add", this, other, options));
  }

  /** Subtracts `alpha * other` in place. */
  sub_(this: Tensor, other: Operand, options?: AddOptions): Tensor {
    return update("sub_", this, other, (name) => addOrSub(name, "sub", this, other, options));
  }

  /** Multiplies in place. */
  mul_(this: Tensor, other: Operand): Tensor {
    return update("mul_", this, other, (name) => multiply(name, this, other));
  }

  /** Divides in place. */
  div_(this: Tensor, other: Operand, options?: DivOptions): Tensor {
    return update("div_", this, other, (name) => divide(name, this, other, options));
  }

  /** Overwrites this tensor with `source`, which is cast and broadcast to fit. */
  copy_(this: Tensor, source: Operand): Tensor {
    return overwrite("copy_", this, source);
  }

  /** Sets every element to a scalar, or to a tensor of no dimensions. */
  fill_(this: Tensor, value: Operand): Tensor {
    return fill(this, value);
  }

  /** Sets every element to 0. */
  zero_(this: Tensor): Tensor {
    return overwrite("zero_", this, 0);
  }
}
