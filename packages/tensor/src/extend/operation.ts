// `operation` for authors outside this package, whose derivatives are checked.
import { ShapeError } from "@weft/uop";
import type { Derivative } from "../autograd/tape.js";
import { heldBy } from "../cell.js";
import { GradientError } from "../errors.js";
import { show } from "../ops/arguments.js";
import { conformed } from "../ops/movement.js";
import { operation as uncheckedOperation } from "../ops/scope.js";
import type { Tensor } from "../tensor.js";

// The tape keeps this function, so it is made where it can close over no tensor.
const checking =
  (name: string, derivative: Derivative): Derivative =>
  (grad, saved) => {
    const parts = derivative(grad, saved);
    if (!Array.isArray(parts)) {
      throw new GradientError(`${name}: the derivative must give an array of gradients, but gave ${show(parts)}`);
    }
    return saved.inputs.map((input, i) => {
      const part: Tensor | undefined = parts[i];
      if (!part || !saved.needs[i]) return undefined;
      heldBy(part, name);
      const refusal = (): Error => new ShapeError(`${name}: input ${i} is a ${input}, but its gradient is a ${part}`);
      return conformed(part, input.sizes, refusal).to(input.dtype);
    });
  };

/**
 * An op with a derivative of its own. `forward` computes the result from `inputs`, with no gradient recorded, and runs
 * as the body of a `composite` does. `derivative` must take its tensors from its own arguments.
 */
export function operation(
  name: string,
  inputs: readonly Tensor[],
  forward: () => Tensor,
  derivative: Derivative,
): Tensor {
  if (typeof forward !== "function" || typeof derivative !== "function" || !Array.isArray(inputs)) {
    throw new TypeError(`operation: ${name} needs an array of inputs, a forward function and a derivative`);
  }
  return uncheckedOperation(name, inputs, forward, checking(name, derivative));
}
