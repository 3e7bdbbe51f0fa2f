import { DTypeError } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { type BackwardOptions, backward } from "../autograd/backward.js";
import { setRequiresGrad } from "../autograd/tape.js";
import { cellOf } from "../cell.js";
import { assertNoExtra, flag } from "../ops/arguments.js";
import { isLeaf } from "../ops/lineage.js";
import { conformed } from "../ops/movement.js";
import { deviceOf } from "../primitive.js";
import { Tensor } from "../tensor.js";

// A cast, since an accessor cannot declare the type of `this`, as a method does.
const receiver = (self: GradientMethods): Tensor => self as Tensor;

/** The members of `Tensor` that have to do with gradients. */
export abstract class GradientMethods {
  /** Whether `backward` computes a gradient for it, or through it. */
  get requiresGrad(): boolean {
    return cellOf(receiver(this), "requiresGrad").node !== undefined;
  }

  set requiresGrad(required: boolean) {
    setRequiresGrad(receiver(this), flag("requiresGrad", "the value", required), "requiresGrad");
  }

  /** Sets `requiresGrad`, and returns this tensor. */
  requiresGrad_(this: Tensor, required = true): Tensor {
    assertNoExtra("requiresGrad_", arguments, 1, this);
    setRequiresGrad(this, flag("requiresGrad_", "the argument", required), "requiresGrad_");
    return this;
  }

  /** Whether no recorded operation made it, so that an optimizer can update it. */
  get isLeaf(): boolean {
    return isLeaf(receiver(this), "isLeaf");
  }

  /** The sum of the gradients that `backward` has given this leaf, or null. */
  get grad(): Tensor | null {
    return cellOf(receiver(this), "grad").grad;
  }

  set grad(given: Tensor | null) {
    const tensor = receiver(this);
    let grad = given;
    if (grad !== null) {
      deviceOf("grad", [tensor, grad]);
      const mismatch = `grad: the gradient of a ${tensor} cannot be a ${grad}`;
      grad = conformed(grad, tensor.sizes, () => new ShapeError(mismatch));
      if (grad.dtype !== tensor.dtype) throw new DTypeError(mismatch);
    }
    cellOf(tensor, "grad").setGrad(grad, true);
  }

  /** Adds to the `grad` of every leaf that this depends on. With more than one element it needs its own gradient. */
  backward(this: Tensor, gradient?: Tensor | BackwardOptions | null, options: BackwardOptions = {}): void {
    assertNoExtra("backward", arguments, 2, this);
    backward(this, gradient instanceof Tensor ? { ...options, gradient } : { ...options, ...gradient });
  }
}
