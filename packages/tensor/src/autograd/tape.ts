// The record of how a tensor was computed from those that require a gradient. It is apart from the tensor graph,
// which forgets a value's sources once it is computed.
import { DTypeError } from "@weft/dtype";
import { type Cell, cellOf } from "../cell.js";
import { GradientError } from "../errors.js";
import type { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";

/** What a derivative may use. A tensor from anywhere else may have been updated or disposed since. */
export interface Saved {
  /** The operation's inputs and its result, as they were. */
  readonly inputs: readonly Tensor[];
  readonly output: Tensor;
  /** Whether each input needs a gradient. */
  readonly needs: readonly boolean[];
}

/**
 * Gives each input's gradient, with its shape and type, from the result's. An input that needs none may get none.
 * It is written with ops, so it can be differentiated in turn.
 */
export type Derivative = (grad: Tensor, saved: Saved) => readonly (Tensor | undefined)[];

/** One recorded operation. */
export interface Recorded {
  readonly kind: "operation";
  readonly name: string;
  /** Both are emptied by a backward pass that does not retain the graph. */
  inputs: readonly (GradNode | undefined)[];
  saved: { readonly derivative: Derivative; readonly inputs: readonly Value[]; readonly output: Value } | undefined;
}

/** Where the gradient of a tensor goes: into its `grad`, or on through the operation that made it. */
export type GradNode = { readonly kind: "leaf"; readonly cell: Cell } | Recorded;

/** Whether a backward pass has been through the node and freed what it saved. */
export const isSpent = (node: GradNode): boolean => node.kind === "operation" && !node.saved;

/** The node for an operation on values, some of which have nodes. */
export function record(
  name: string,
  inputs: readonly Pick<Cell & { value: Value }, "value" | "node">[],
  output: Value,
  derivative: Derivative,
): GradNode | undefined {
  const nodes = inputs.map(({ node }) => node);
  // No gradient can pass a spent node, so what follows one shares it. A running total of losses then holds nothing.
  const spent = nodes.find((node) => node && isSpent(node));
  if (spent || nodes.every((node) => !node)) return spent;
  const saved = { derivative, inputs: inputs.map(({ value }) => value.retain()), output: output.retain() };
  return { kind: "operation", name, inputs: nodes, saved };
}

/** Makes a tensor a leaf that collects a gradient, or stops it being one. */
export function setRequiresGrad(tensor: Tensor, required: boolean, caller: string): void {
  const cell = cellOf(tensor, caller);
  if (required === (cell.node !== undefined)) return;
  if (cell.node?.kind === "operation") {
    throw new GradientError(`${caller}: only a leaf can stop requiring a gradient; use detach()`);
  }
  if (tensor.dtype.kind !== "float") {
    throw new DTypeError(`${caller}: only a float tensor can require a gradient, not ${tensor.dtype}`);
  }
  cell.trace?.assertOwns(cell, caller);
  cell.node = required ? { kind: "leaf", cell } : undefined;
  // A parameter is used again and again, so its initial value is computed once.
  if (required) cell.markPending();
}

/** A tensor's `grad`, unless that is of a backward pass whose failure has been reported. An optimizer reads this. */
export function soundGradient(tensor: Tensor): Tensor | null {
  const { grad } = tensor;
  return grad?.cell.isVoid ? null : grad;
}
