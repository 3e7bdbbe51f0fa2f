// The backward pass: walks the tape from a result to the leaves, and builds their gradients as lazy tensors.

import { ShapeError } from "@weft/uop";
import { postorder } from "@weft/uop/internal";
import { type Cell, cellOf, wrap } from "../cell.js";
import { perDevice } from "../device/devices.js";
import { sizeProduct } from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import { GradientError } from "../errors.js";
import { realize } from "../lazy/realize.js";
import type { Step } from "../lazy/step.js";
import { scoped, unscoped } from "../lifetime.js";
import { readOptions } from "../ops/arguments.js";
import { conformed } from "../ops/movement.js";
import { filled } from "../ops/nodes.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { type Change, commit } from "../update.js";
import { isGradEnabled, withGrad } from "./mode.js";
import { provisionalChanges } from "./provisional.js";
import type { GradNode } from "./tape.js";

/** The options of every backward pass. */
export interface PassOptions {
  /** Records how the gradients are computed, so that they can be differentiated in turn. */
  readonly createGraph?: boolean;
  /** Keeps what the operations saved, so that another pass can go through them. Left out, it is `createGraph`. */
  readonly retainGraph?: boolean;
}

/** The options of `backward`. */
export interface BackwardOptions extends PassOptions {
  /** The gradient of the tensor itself. It may be left out if the tensor has one element. */
  readonly gradient?: Tensor;
}

/**
 * Every node that the roots depend on, down to the leaves or to the given `ends`, each after its inputs. Throws, naming
 * `caller`, if one is spent.
 */
export const tapeOf = (
  caller: string,
  roots: readonly GradNode[],
  ends?: ReadonlySet<GradNode | undefined>,
): GradNode[] =>
  postorder(roots, (node) => {
    if (node.kind === "leaf" || ends?.has(node)) return [];
    if (node.saved) return node.inputs.filter((input) => !!input);
    throw new GradientError(
      `${caller}: an earlier pass freed the graph at ${node.name}; give it { retainGraph: true }`,
    );
  });

/** Takes the gradients in `arrived` back through a tape's operations, and adds those of their inputs to it. */
export function gradients(
  tape: readonly GradNode[],
  arrived: Map<GradNode, Tensor>,
  { createGraph = false, retainGraph = createGraph }: PassOptions,
): Map<GradNode, Tensor> {
  const operations = tape.filter((node) => node.kind === "operation");
  withGrad(createGraph, () => {
    for (const node of operations.toReversed()) {
      const [grad, { saved, inputs }] = [arrived.get(node), node];
      if (!grad || !saved) continue;
      const parts = saved.derivative(grad, {
        inputs: saved.inputs.map((value, i) => wrap(value, inputs[i])),
        output: wrap(saved.output, node),
        needs: inputs.map((input) => !!input),
      });
      parts.forEach((part, i) => {
        const input = inputs[i];
        if (input && part) arrived.set(input, arrived.get(input)?.add(part) ?? part);
      });
    }
  });
  for (const node of retainGraph ? [] : operations) {
    for (const value of node.saved ? [...node.saved.inputs, node.saved.output] : []) value.release();
    node.saved = undefined;
    node.inputs = [];
  }
  return arrived;
}

/** The node that a pass begins at, and its gradient. `caller` names the function in an error. */
export function seedFor(caller: string, root: Tensor, gradient?: Tensor | null): [GradNode, Tensor] {
  const [{ node }, { device, dtype, sizes }] = [cellOf(root, caller), root];
  if (!node) {
    throw new GradientError(`${caller}: no input of this tensor requires a gradient, or it was made in noGrad()`);
  }
  if (gradient === undefined || gradient === null) {
    const refusal = (): Error =>
      new GradientError(`${caller}: the ${root} has more than one element, so it needs a gradient`);
    requireSizes(sizeProduct(sizes), "==", 1, refusal);
    return [node, filled(device, dtype, sizes, 1)];
  }
  deviceOf(caller, [root, gradient]);
  const refusal = (): Error => new ShapeError(`${caller}: the gradient of a ${root} is a ${gradient}`);
  return [node, conformed(gradient, sizes, refusal).to(dtype)];
}

// The last backward pass on each device.
const lastPassOn = /* @__PURE__ */ perDevice((): { step?: Step } => ({}));

/** Adds a gradient to a leaf's, and gives the change. */
function accumulate(leaf: Cell, grad: Tensor): Change {
  leaf.trace?.willAccumulate(leaf);
  leaf.trace?.willReadGrad(leaf);
  const earlier = leaf.peekGrad();
  if (!earlier) {
    const own = unscoped(() => grad.clone());
    leaf.setGrad(own, false);
    return { cell: own.cell, kind: "result", before: undefined };
  }
  const cell = cellOf(earlier, "backward");
  const sum = cellOf(earlier.add(grad), "backward");
  const before = cell.settledValue?.retain();
  if (isGradEnabled()) cell.node = sum.node;
  cell.hold(sum.value);
  return { cell, kind: "result", before };
}

/** Adds to the `grad` of every leaf that `root` depends on. */
export function backward(root: Tensor, given: BackwardOptions): void {
  const options = readOptions("backward", given, ["gradient", "retainGraph", "createGraph"]);
  // The tensors that the derivatives make would otherwise hold every activation until the collector found them.
  scoped(() => {
    const seed = seedFor("backward", root, options.gradient);
    const cell = cellOf(root, "backward");
    const last = lastPassOn(root.device);
    // A loop that reads nothing still runs step by step, and so with one plan.
    const loss = cell.value.retain();
    try {
      if (!cell.trace && last.step?.isTaken === false) realize(root.device, []);
      const tape = tapeOf("backward", [seed[0]]);
      const changes = provisionalChanges(tape);
      const arrived = gradients(tape, new Map([seed]), options);
      // The loss is computed along with its gradients, so that reading it later needs no second forward pass.
      if (!cell.trace && cell.node?.kind === "operation" && !cell.value.base.storage) {
        changes.push({ cell, kind: "result", before: undefined, isIndependent: true });
      }
      withGrad(!!options.createGraph, () => {
        for (const [node, grad] of arrived) {
          if (node.kind === "leaf" && node.cell.value && node.cell.node) changes.push(accumulate(node.cell, grad));
        }
      });
      const step = commit(changes, [loss]);
      step.leads = true;
      if (!cell.trace) last.step = step;
    } finally {
      loss.release();
    }
  });
}
