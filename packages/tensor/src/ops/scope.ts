// An op makes many tensors on the way to its result, and each holds what it was computed from. Left to the garbage
// collector they would keep that memory in use, and `dispose` on the op's inputs or result would free nothing.
import { type Derivative, differentiable } from "../autograd/tape.js";
import { heldBy } from "../cell.js";
import { currentTrace } from "../jit/trace.js";
import { detached, deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";

let made: Tensor[] | undefined;

/** Tells the op that is running, if any, of a new tensor. */
export function noteMade(tensor: Tensor): void {
  made?.push(tensor);
}

/** Runs the body of an op, and disposes every tensor that it made but the result, which then counts as no view. */
export function composite(body: () => Tensor): Tensor {
  // A trace holds no memory, and its stand-ins are made in whichever op first needs them.
  const own: Tensor[] | undefined = made || currentTrace() ? undefined : [];
  let result: Tensor | undefined;
  made ??= own;
  try {
    result = body();
    result.cell.isAlias = false;
    return result;
  } finally {
    if (own) made = undefined;
    for (const tensor of own ?? []) if (tensor !== result) tensor.dispose();
  }
}

/** An op with its own derivative. The result is a new tensor, even if `forward` has nothing to do to an input. */
export function operation(
  name: string,
  inputs: readonly Tensor[],
  forward: () => Tensor,
  derivative: Derivative,
): Tensor {
  deviceOf(name, inputs);
  const fresh = (): Tensor => {
    const result = forward();
    if (inputs.includes(result)) return detached(result, name);
    heldBy(result, name).madeBy = name;
    return result;
  };
  return composite(() => differentiable(name, inputs, fresh, derivative));
}
