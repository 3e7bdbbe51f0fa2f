// Gradients as results, for chosen tensors, with no `grad` written.
import { type Cell, cellOf } from "../cell.js";
import { GradientError, TraceError } from "../errors.js";
import { currentTrace } from "../jit/current.js";
import { scoped, unscoped } from "../lifetime.js";
import { flag, listOf, readOptions } from "../ops/arguments.js";
import { zerosOf } from "../ops/nodes.js";
import type { Tensor } from "../tensor.js";
import { gradients, type PassOptions, seedFor, tapeOf } from "./backward.js";
import { withGrad } from "./mode.js";
import type { GradNode } from "./tape.js";

/** The options of `grad`. */
export interface GradOptions extends PassOptions {
  /** The gradient of each output. That of an output with one element may be null or left out. */
  readonly gradOutputs?: Tensor | readonly (Tensor | null)[];
  /** Gives null for an input that no gradient reaches, which otherwise throws. */
  readonly allowUnused?: boolean;
  /** Gives zeros for such an input. */
  readonly materializeGrads?: boolean;
}

type Tensors = Tensor | readonly Tensor[];

/** What a node stands for. A leaf that stopped requiring a gradient and started again has two nodes, but one cell. */
const identityOf = (node: GradNode): GradNode | Cell => (node.kind === "leaf" ? node.cell : node);

/** The nodes of a tape through which a gradient flows on to a wanted one. */
function leadingTo(tape: readonly GradNode[], wanted: ReadonlySet<GradNode | Cell>): GradNode[] {
  const leading = new Set<GradNode>();
  for (const node of tape) {
    const inputs = node.kind === "leaf" ? [] : node.inputs;
    if (inputs.some((input) => input && (leading.has(input) || wanted.has(identityOf(input))))) leading.add(node);
  }
  return [...leading];
}

/** Throws if part of a wanted gradient might come by way of a tensor that was computed outside the running trace. */
function assertWithinTrace(tape: readonly GradNode[], wanted: ReadonlySet<GradNode | Cell>): void {
  const outsiders = currentTrace()?.outsiders ?? [];
  const reached = new Set(tape);
  for (const { cell, leaf, original } of outsiders) {
    if (!leaf || !reached.has(leaf) || original?.cell.node?.kind !== "operation") continue;
    if (outsiders.every((other) => other.cell === cell || !wanted.has(other.cell))) continue;
    throw new TraceError(
      "grad: inside jit, the gradient reached a tensor that was computed outside; detach() it, or compute it inside",
    );
  }
}

/**
 * The gradient of the sum of `outputs` with respect to each of `inputs`, which need not be leaves. No tensor's `grad`
 * changes. With `createGraph`, the results can be differentiated in turn.
 */
export function grad(outputs: Tensors, inputs: Tensors, options?: GradOptions & { allowUnused?: false }): Tensor[];
export function grad(outputs: Tensors, inputs: Tensors, options?: GradOptions): (Tensor | null)[];
export function grad(outputs: Tensors, inputs: Tensors, options?: GradOptions): (Tensor | null)[] {
  const switches = ["createGraph", "retainGraph", "allowUnused", "materializeGrads"] as const;
  const read = readOptions("grad", options, ["gradOutputs", ...switches]);
  const [createGraph, , allowUnused, materializeGrads] = switches.map((key) => flag("grad", key, read[key]));
  const [roots, targets] = [listOf(outputs), listOf(inputs)];
  const seeds = listOf(read.gradOutputs ?? roots.map(() => null));
  if (roots.length === 0 || targets.length === 0) throw new TypeError("grad: outputs and inputs may not be empty");
  if (seeds.length !== roots.length) {
    throw new TypeError(`grad: there are ${roots.length} outputs, but ${seeds.length} gradOutputs`);
  }
  const identities = targets.map((target, i) => {
    const { node } = cellOf(target, "grad");
    if (node) return identityOf(node);
    throw new GradientError(`grad: input ${i}, a ${target}, does not require a gradient`);
  });
  const wanted = new Set(identities);

  function pass(): (Tensor | null)[] {
    const arrived = new Map<GradNode, Tensor>();
    roots.forEach((root, i) => {
      const [node, seed] = seedFor("grad", root, seeds[i]);
      arrived.set(node, arrived.get(node)?.add(seed) ?? seed);
    });
    const tape = tapeOf("grad", [...arrived.keys()]);
    assertWithinTrace(tape, wanted);
    const found = new Map<GradNode | Cell, Tensor>();
    for (const [node, part] of gradients(leadingTo(tape, wanted), arrived, read)) {
      const identity = identityOf(node);
      if (wanted.has(identity)) found.set(identity, found.get(identity)?.add(part) ?? part);
    }
    return targets.map((target, i) => {
      const result = found.get(identities[i]) ?? (materializeGrads ? zerosOf(target) : undefined);
      if (result) return unscoped(() => result.clone());
      if (allowUnused) return null;
      throw new GradientError(`grad: no gradient reaches input ${i}, a ${target}; give { allowUnused: true }`);
    });
  }
  return scoped(() => withGrad(createGraph, pass));
}
