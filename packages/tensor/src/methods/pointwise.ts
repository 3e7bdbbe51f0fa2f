import type { Device } from "@weft/codegen";
import { assertNoExtra, type DTypeLike } from "../ops/arguments.js";
import {
  type AddOptions,
  add,
  addOrSub,
  clamp,
  type DivOptions,
  div,
  divide,
  mul,
  multiply,
  sub,
} from "../ops/binary.js";
import { clone, detach, to } from "../ops/convert.js";
import { fill, overwrite, update } from "../ops/inplace.js";
import { logicTables } from "../ops/logic.js";
import { pairwiseTables } from "../ops/pairwise.js";
import { pow } from "../ops/power.js";
import { isScalar, type Operand } from "../ops/promotion.js";
import { applyRow } from "../ops/table.js";
import { type NanToNumOptions, nanToNum, type RoundOptions, round, square, unaryTables } from "../ops/unary.js";
import { maskedFill, where } from "../ops/where.js";
import type { Tensor } from "../tensor.js";
import type { TableMethods } from "./tables.js";

export interface PointwiseMethods extends TableMethods {}

/** The methods of `Tensor` that treat each element alone. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the static block defines what the interface declares
export abstract class PointwiseMethods {
  static {
    for (const table of [...unaryTables(), ...pairwiseTables(), ...logicTables()]) {
      for (const name in table.rows) {
        const methods = {
          [name](this: Tensor, second: Operand, third: Operand): Tensor {
            assertNoExtra(name, arguments, table.arity - 1, isScalar(this) ? undefined : this);
            return applyRow(name, table, [this, second, third].slice(0, table.arity));
          },
        };
        // Not enumerable, like any method of a class.
        Object.defineProperty(PointwiseMethods.prototype, name, {
          value: methods[name],
          writable: true,
          configurable: true,
        });
      }
    }
  }

  /** `this + alpha * other`. */
  add(this: Tensor, other: Operand, options?: AddOptions): Tensor {
    assertNoExtra("add", arguments, 2, this);
    return add(this, other, options);
  }

  /** `this - alpha * other`. */
  sub(this: Tensor, other: Operand, options?: AddOptions): Tensor {
    assertNoExtra("sub", arguments, 2, this);
    return sub(this, other, options);
  }

  /** `this * other`. */
  mul(this: Tensor, other: Operand): Tensor {
    assertNoExtra("mul", arguments, 1, this);
    return mul(this, other);
  }

  /** `this / other`. Without a rounding mode, integers give float32. */
  div(this: Tensor, other: Operand, options?: DivOptions): Tensor {
    assertNoExtra("div", arguments, 2, this);
    return div(this, other, options);
  }

  /** Limits each element to its bounds, of which one may be null. */
  clamp(this: Tensor, min?: Operand | null, max?: Operand | null): Tensor {
    assertNoExtra("clamp", arguments, 2, this);
    return clamp(this, min, max);
  }

  /** `this * this`. */
  square(this: Tensor): Tensor {
    assertNoExtra("square", arguments, 0, this);
    return square(this);
  }

  /** This to the power of `exponent`. Integers keep their dtype, and refuse a negative number as the exponent. */
  pow(this: Tensor, exponent: Operand): Tensor {
    assertNoExtra("pow", arguments, 1, this);
    return pow(this, exponent);
  }

  /** The nearest whole number, and of two the even one. */
  round(this: Tensor, options?: RoundOptions): Tensor {
    assertNoExtra("round", arguments, 1, this);
    return round(this, options);
  }

  /** The elements with numbers in place of NaN and the infinities, which get no gradient. */
  nanToNum(this: Tensor, options?: NanToNumOptions): Tensor {
    assertNoExtra("nanToNum", arguments, 1, this);
    return nanToNum(this, options);
  }

  /** This where the condition holds, and else `other`. */
  where(this: Tensor, condition: Tensor, other: Operand): Tensor {
    assertNoExtra("where", arguments, 2, this);
    return where(condition, this, other);
  }

  /** This with `value` wherever the mask is true. */
  maskedFill(this: Tensor, mask: Tensor, value: Operand): Tensor {
    assertNoExtra("maskedFill", arguments, 2, this);
    return maskedFill(this, mask, value);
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
