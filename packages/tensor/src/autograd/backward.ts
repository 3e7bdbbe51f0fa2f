// The backward pass: walks the tape from a result to the leaves, and builds their gradients as lazy tensors.
import { ShapeError } from "@weft/uop";
import { elementsOf, postorder, sameArg } from "@weft/uop/internal";
import { type Cell, cellOf, heldBy, wrap } from "../cell.js";
import { perDevice } from "../device/devices.js";
import { GradientError } from "../errors.js";
import { type Holder, isPending, markPending, realize } from "../lazy/realize.js";
import { assign, constant, detached, deviceOf, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { noGrad } from "./mode.js";
import type { GradNode, Recorded } from "./tape.js";

/** The options of `backward`. */
export interface BackwardOptions {
  /** The gradient of the tensor itself. It may be left out if the tensor has one element. */
  readonly gradient?: Tensor;
  /** Keeps what the operations saved, so that another backward pass can go through them. */
  readonly retainGraph?: boolean;
}

const sum = (a: Tensor, b: Tensor): Tensor => primitive("ADD", a.dtype, [a, b]);

function inputGradients(node: Recorded, grad: Tensor): readonly (Tensor | undefined)[] {
  // A cast, since `gradients` has refused a tape with a spent node.
  const saved = node.saved as NonNullable<Recorded["saved"]>;
  return saved.derivative(grad, {
    inputs: saved.inputs.map((value) => wrap(value)),
    output: wrap(saved.output),
    needs: node.inputs.map((input) => input !== undefined),
  });
}

function spend(node: Recorded): void {
  for (const value of node.saved ? [...node.saved.inputs, node.saved.output] : []) value.release();
  node.saved = undefined;
  node.inputs = [];
}

/** The gradient of each leaf that `root` depends on, given the gradient of `root`. */
export function gradients(root: GradNode, seed: Tensor, retainGraph: boolean): Map<Cell, Tensor> {
  const order = postorder([root], (node) => (node.kind === "leaf" ? [] : node.inputs.filter((input) => !!input)));
  for (const node of order) {
    if (node.kind === "leaf" || node.saved) continue;
    throw new GradientError(
      `backward: an earlier backward() has freed the graph at ${node.name}; give that one { retainGraph: true }`,
    );
  }
  const arrived = new Map([[root, seed]]);
  const leaves = new Map<Cell, Tensor>();
  noGrad(() => {
    for (const node of order.toReversed()) {
      const grad = arrived.get(node);
      arrived.delete(node);
      if (!grad) continue;
      if (node.kind === "leaf") {
        // A tensor that stopped requiring a gradient and started again has two nodes.
        const earlier = leaves.get(node.cell);
        leaves.set(node.cell, earlier ? sum(earlier, grad) : grad);
        continue;
      }
      inputGradients(node, grad).forEach((part, i) => {
        const input = node.inputs[i];
        if (!input || !part) return;
        const earlier = arrived.get(input);
        arrived.set(input, earlier ? sum(earlier, part) : part);
      });
    }
  });
  if (!retainGraph) for (const node of order) if (node.kind === "operation") spend(node);
  return leaves;
}

function seedFor(root: Tensor, gradient: Tensor | undefined): Tensor {
  const { device, dtype, shape } = heldBy(root, "backward");
  if (gradient === undefined) {
    if (elementsOf(shape) === 1) return primitive("RESHAPE", dtype, [constant(device, dtype, 1)], { shape });
    throw new GradientError(`backward: the ${root} has more than one element, so it needs a gradient`);
  }
  deviceOf("backward", [root, gradient]);
  if (!sameArg(gradient.shape, shape)) throw new ShapeError(`backward: the gradient of a ${root} is a ${gradient}`);
  return gradient.dtype === dtype ? detached(gradient, "backward") : primitive("CAST", dtype, [gradient]);
}

// The result that the last backward pass began at.
const lastRootOf = /* @__PURE__ */ perDevice((): { holder?: Holder } => ({}));

/** Adds to the `grad` of every leaf that `root` depends on. */
export function backward(root: Tensor, { gradient, retainGraph = false }: BackwardOptions): void {
  const cell = cellOf(root, "backward");
  const { value, node, trace } = cell;
  if (!node) {
    throw new GradientError("backward: this tensor depends on none that requires a gradient, or was made in noGrad()");
  }
  const seed = seedFor(root, gradient);
  if (!trace) {
    // A loop that reads nothing still runs step by step, and so with one plan.
    const last = lastRootOf(value.device);
    if (last.holder && isPending(value.device, last.holder)) realize(value.device, []);
    // The loss is computed along with its gradients, so that reading it later needs no second forward pass.
    last.holder = { value: value.retain() };
    markPending(value.device, last.holder);
  }
  for (const [leaf, grad] of gradients(node, seed, retainGraph)) {
    if (!leaf.value || !leaf.node) continue;
    leaf.trace?.willAccumulate(leaf);
    const earlier = leaf.grad;
    if (earlier) noGrad(() => assign("backward", earlier, sum(earlier, grad)));
    else {
      const own = detached(grad, "backward");
      leaf.setGrad(own, false);
      own.cell.markPending();
    }
  }
}
