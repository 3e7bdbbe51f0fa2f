// An op makes many tensors on the way to its result, and each holds what it was computed from. Left to the garbage
// collector they would keep that memory in use, and `dispose` on the op's inputs or result would free nothing.
import { isGradEnabled, noGrad } from "../autograd/mode.js";
import { type Derivative, record } from "../autograd/tape.js";
import { cellOf, heldBy, wrap } from "../cell.js";
import { currentTrace } from "../jit/trace.js";
import { watchIfUnread } from "../lazy/unread.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { noteLineage } from "./lineage.js";

let made: Tensor[] | undefined;

/** Tells the op that is running, if any, of a new tensor. */
export function noteMade(tensor: Tensor): void {
  if (made) made.push(tensor);
  else watchIfUnread(tensor.cell);
}

function noting<Result>(list: Tensor[] | undefined, body: () => Result): Result {
  const outer = made;
  made = list;
  try {
    return body();
  } finally {
    made = outer;
  }
}

/** Runs `body` as if no op were running, so that the tensors that it makes outlive that op. */
export const unscoped = <Result>(body: () => Result): Result => noting(undefined, body);

/** Runs `body`, and disposes every tensor that it made but the result. */
export function scoped<Result>(body: () => Result): Result {
  // A trace holds no memory, and its stand-ins are made in whichever op first needs them.
  if (made || currentTrace()) return body();
  const own: Tensor[] = [];
  let result: Result | undefined;
  try {
    result = noting(own, body);
    return result;
  } finally {
    for (const tensor of own) {
      if (tensor === result) watchIfUnread(tensor.cell);
      else tensor.dispose();
    }
  }
}

/** Runs the body of an op, and disposes every tensor that it made but the result, which then counts as no view. */
export function composite(body: () => Tensor): Tensor {
  const result = scoped(body);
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
