// The two forms of an op: one that is made of other ops, and one with a derivative of its own.

import { isGradEnabled, noGrad } from "../autograd/mode.js";
import { type Derivative, record } from "../autograd/tape.js";
import { cellOf, heldBy, isTensor, wrap } from "../cell.js";
import { scoped } from "../lifetime.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { show } from "./arguments.js";
import { noteLineage } from "./lineage.js";

/**
 * Runs the body of an op that is made of other ops, and disposes every tensor that it made but the result. Disposing
 * the op's inputs and result then frees their memory at once. The result counts as no view.
 */
export function composite(body: () => Tensor): Tensor {
  const result = scoped(body);
  if (!isTensor(result, "composite"))
    throw new TypeError(`composite: the body must return a tensor, but gave ${show(result)}`);
  result.cell.isAlias = false;
  return result;
}

/** An op with its own derivative. The result is a new tensor, even if `forward` has nothing to do to an input. */
export function operation(
  name: string,
  inputs: readonly Tensor[],
  forward: () => Tensor,
  derivative: Derivative,
): Tensor {
  deviceOf(name, inputs);
  return composite(() => {
    const cells = inputs.map((input) => cellOf(input, name));
    const records = isGradEnabled() && cells.some(({ node }) => node);
    const result = records ? noGrad(forward) : forward();
    const value = heldBy(result, name);
    if (!inputs.includes(result)) {
      value.madeBy = name;
      if (!records) return result;
    }
    const node = records && value.dtype.kind === "float" ? record(name, cells, value, derivative) : undefined;
    if (node) noteLineage(node);
    return wrap(value, node);
  });
}
