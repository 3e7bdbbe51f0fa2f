import type { Device } from "@weft/codegen";
import { assertNoExtra, type DTypeLike } from "../ops/arguments.js";
import { type AddOptions, addOrSub, type DivOptions, divide, multiply } from "../ops/binary.js";
import { clone, detach, to } from "../ops/convert.js";
import { fill, overwrite, update } from "../ops/inplace.js";
import type { Operand } from "../ops/promotion.js";
import { where } from "../ops/where.js";
import type { Tensor } from "../tensor.js";

/** The methods of `Tensor` that treat each element alone, beyond those that are made from `ops/pointwise.ts`. */
export abstract class PointwiseMethods {
  /** This where the condition holds, and else `other`. */
  where(this: Tensor, condition: Tensor, other: Operand): Tensor {
    assertNoExtra("where", arguments, 2, this);
    return where(condition, this, other);
  }

  /** The elements in another dtype, on another device, or both. It is this tensor itself if nothing changes. */
  to(this: Tensor, target: DTypeLike | Device, also?: DTypeLike | Device): Tensor {
    assertNoExtra("to", arguments, 2, this);
    return to(also ? to(this, also) : this, target);
  }

  /** A copy, which can be updated in place and passes its gradient on. */
  clone(this: Tensor): Tensor {
    assertNoExtra("clone", arguments, 0, this);
    return clone(this);
  }

  /** The same elements, through which no gradient flows. */
  detach(this: Tensor): Tensor {
    assertNoExtra("detach", arguments, 0, this);
    return detach(this);
  }

  /** Adds `alpha * other` in place. */
  add_(this: Tensor, other: Operand, options?: AddOptions): Tensor {
    assertNoExtra("add_", arguments, 2, this);
    return update("add_", this, other, (name) => addOrSub(name, "add", this, other, options));
  }

  /** Subtracts `alpha * other` in place. */
  sub_(this: Tensor, other: Operand, options?: AddOptions): Tensor {
    assertNoExtra("sub_", arguments, 2, this);
    return update("sub_", this, other, (name) => addOrSub(name, "sub", this, other, options));
  }

  /** Multiplies in place. */
  mul_(this: Tensor, other: Operand): Tensor {
    assertNoExtra("mul_", arguments, 1, this);
    return update("mul_", this, other, (name) => multiply(name, this, other));
  }

  /** Divides in place. */
  div_(this: Tensor, other: Operand, options?: DivOptions): Tensor {
    assertNoExtra("div_", arguments, 2, this);
    return update("div_", this, other, (name) => divide(name, this, other, options));
  }

  /** Overwrites this tensor with `source`, which is cast and broadcast to fit. */
  copy_(this: Tensor, source: Operand): Tensor {
    assertNoExtra("copy_", arguments, 1, this);
    return overwrite("copy_", this, source);
  }

  /** Sets every element to a scalar, or to a tensor of no dimensions. */
  fill_(this: Tensor, value: Operand): Tensor {
    assertNoExtra("fill_", arguments, 1, this);
    return fill(this, value);
  }

  /** Sets every element to 0. */
  zero_(this: Tensor): Tensor {
    assertNoExtra("zero_", arguments, 0, this);
    return overwrite("zero_", this, 0);
  }
}
