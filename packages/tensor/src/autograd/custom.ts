// Ops that the user defines, with a backward of their own.

import { ShapeError } from "@weft/uop";
import { cellOf, heldBy, isTensor, wrap } from "../cell.js";
import { requireSizes } from "../dim/conditions.js";
import { GradientError } from "../errors.js";
import { unscoped } from "../lifetime.js";
import { listOf, show } from "../ops/arguments.js";
import { filled } from "../ops/nodes.js";
import { sumTo } from "../ops/sums.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assertSynchronous, isGradEnabled, withGrad } from "./mode.js";
import { type Derivative, record } from "./tape.js";

/** What one call's `forward` hands to its `backward`. Plain values can be kept as further fields. */
export interface OpContext {
  /** Keeps tensors, as they are when `forward` returns. `jit` can follow only those that are kept this way. */
  saveForBackward(...tensors: Tensor[]): void;
  /** In `backward`, the tensors that were kept. */
  readonly savedTensors: readonly Tensor[];
  /** For each argument, whether it needs a gradient. */
  readonly needsInputGrad: readonly boolean[];
  [field: string]: unknown;
}

/** What `backward` gives for one argument. */
export type Gradient = Tensor | null | undefined;

/** An op's value and derivative, as in a `torch.autograd.Function`. */
export interface CustomOp<Args extends unknown[], Result extends Tensor | readonly Tensor[]> {
  /** What errors call it. */
  readonly name?: string;
  /** Computes the result, or several, with no gradient recorded. Arguments that are not tensors pass straight in. */
  forward(context: OpContext, ...args: Args): Result;
  /** Takes a gradient for each result, and gives one, or null, for each argument up to the last that needs one. */
  backward(context: OpContext, ...grads: Tensor[]): Gradient | readonly Gradient[];
}

/** A gradient that the user gave for an argument, checked, in that argument's shape and dtype. */
function fitted(name: string, grad: Tensor, input: Tensor, position: number): Tensor {
  deviceOf(`${name}.backward`, [input, grad]);
  const extra = grad.shape.length - input.shape.length;
  const refusal = (): Error =>
    new ShapeError(`${name}.backward: argument ${position} is a ${input}, but its gradient is a ${grad}`);
  if (extra < 0) throw refusal();
  for (const [axis, size] of input.sizes.entries())
    if (size !== 1) requireSizes(size, "==", grad.sizes[axis + extra], refusal);
  // A clone, since the user may update the tensor before the pass is over.
  return sumTo(grad.clone(), input.sizes).to(input.dtype);
}

function apply<Args extends unknown[]>(
  name: string,
  op: CustomOp<Args, Tensor | readonly Tensor[]>,
  args: Args,
): Tensor | Tensor[] {
  const places = args.flatMap((arg, i) => (isTensor(arg, name) ? [{ position: i, tensor: arg }] : []));
  // Copies, since `forward` may update an argument.
  const inputs = places.map(({ tensor }) => cellOf(tensor, name)).map(({ value, node }) => ({ value, node }));
  const needsInputGrad = args.map((arg) => isGradEnabled() && isTensor(arg, name) && arg.requiresGrad);
  let saved: readonly Tensor[] = [];
  const context = {
    needsInputGrad,
    savedTensors: saved,
    saveForBackward(...tensors: Tensor[]): void {
      for (const tensor of tensors) cellOf(tensor, "saveForBackward");
      saved = tensors;
    },
  };
  const result = withGrad(false, () => unscoped(() => op.forward(context, ...args)), `${name}.forward`);
  const results = listOf(result);
  const values = results.map((tensor) => heldBy(tensor, `${name}.forward`));
  if (places.some(({ tensor }, i) => heldBy(tensor, name) !== inputs[i].value && inputs[i].node)) {
    throw new GradientError(`${name}.forward: it updated an argument that requires a gradient; update a clone()`);
  }
  const origins = saved.map((tensor) => ({
    input: places.findIndex((place) => place.tensor === tensor),
    output: results.indexOf(tensor),
  }));
  const kept = saved.map((tensor) => ({ value: heldBy(tensor, "saveForBackward"), node: undefined }));
  const [positions, forms] = [
    places.map(({ position }) => position),
    results.map(({ device, dtype, sizes }) => ({ device, dtype, sizes })),
  ];
  saved = [];

  // Each result's node hands its gradient to one node behind them all, so `backward` runs once, with all of them.
  const arrived = new Map<number, Tensor>();
  const derivative: Derivative = (_, { inputs: held }) => {
    // The user's code may keep what it is given, so it gets handles that the pass does not dispose.
    const given = unscoped(() => {
      const grads = forms.map(
        ({ device, dtype, sizes }, i) => arrived.get(i)?.clone() ?? filled(device, dtype, sizes, 0),
      );
      arrived.clear();
      context.savedTensors = origins.map(({ input, output }, i) =>
        wrap(heldBy(held[inputs.length + i], name), held[input]?.cell.node ?? nodes[output]),
      );
      try {
        return op.backward(context, ...grads);
      } finally {
        context.savedTensors = [];
      }
    });
    assertSynchronous(given, `${name}.backward`);
    const grads = listOf(given);
    if (
      grads.length > needsInputGrad.length ||
      grads.length <= needsInputGrad.lastIndexOf(true) ||
      given === undefined
    ) {
      throw new GradientError(
        `${name}.backward: expected a gradient, or null, for each of ${needsInputGrad.length} arguments, but got ${show(given)}`,
      );
    }
    return positions.map((position, i) => {
      const grad = needsInputGrad[position] ? grads[position] : undefined;
      return grad === undefined || grad === null ? undefined : fitted(name, grad, held[i], position);
    });
  };
  const records = values.length > 0 && needsInputGrad.includes(true);
  const hub = records ? record(name, [...inputs, ...kept], values[0], derivative) : undefined;
  const nodes = values.map((value, i) => {
    if (value.dtype.kind !== "float") return undefined;
    return record(name, [{ value, node: hub }], value, (grad) => {
      arrived.set(i, grad);
      return [filled(grad.device, grad.dtype, [], 0)];
    });
  });
  const outputs = values.map((value, i) => wrap(value, nodes[i]));
  return Array.isArray(result) ? outputs : outputs[0];
}

/**
 * Makes a function of an op's `forward` and `backward`. Both are written with tensor ops, so they fuse and work under
 * `jit`. As in PyTorch, a gradient of a gradient flows through saved arguments and results, but through nothing else
 * that was saved.
 */
export function customOp<Args extends unknown[], Result extends Tensor | readonly Tensor[]>(
  op: CustomOp<Args, Result>,
): (...args: Args) => Result {
  if (typeof op?.forward !== "function" || typeof op.backward !== "function") {
    throw new TypeError(`customOp: expected an object with forward and backward functions, but got ${show(op)}`);
  }
  // A cast, since the result has the form that `forward` gave.
  return (...args) => apply(op.name ?? "customOp", op, args) as Result;
}
