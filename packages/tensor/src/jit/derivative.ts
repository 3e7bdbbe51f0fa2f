// The way back through a jitted call, for gradients.

import { postorder } from "@weft/uop/internal";
import { gradients, tapeOf } from "../autograd/backward.js";
import { isGradEnabled } from "../autograd/mode.js";
import { type Derivative, type GradNode, isSpent, record } from "../autograd/tape.js";
import { cellOf, heldBy, wrap } from "../cell.js";
import type { Binding } from "../dim/binding.js";
import { Conditions, gathering } from "../dim/conditions.js";
import { Value } from "../lazy/value.js";
import { type Inputs, splice, TracedFunction } from "./function.js";

/** A value, and where its gradient goes. */
export interface Differentiable {
  readonly value: Value;
  readonly node: GradNode | undefined;
}

/** The nodes that a gradient reaches from `root`, which goes no further at any of the `ends`. */
function reachedFrom(root: GradNode, ends: readonly Differentiable[]): Set<GradNode | undefined> {
  const stops = new Set(ends.map(({ node }) => node));
  return new Set(
    postorder([root], (node) =>
      node.kind === "leaf" || stops.has(node) ? [] : node.inputs.filter((input) => !!input),
    ),
  );
}

/** A traced tensor that a call gives out, and that a gradient can flow back from. */
export interface Exit extends Differentiable {
  readonly node: GradNode;
  /** The earlier exits at which that gradient arrives, since a user may ask for theirs. */
  readonly earlier: readonly Exit[];
  /** The inputs of the call, and then those exits. */
  readonly ends: readonly Differentiable[];
  readonly reached: ReadonlySet<GradNode | undefined>;
}

/** The exits among some traced tensors, each after those that it was computed from. */
export function exitsOf(given: readonly Differentiable[], inputs: readonly Differentiable[]): Exit[] {
  const values = new Map(given.flatMap(({ value, node }) => (node && !isSpent(node) ? [[node, value] as const] : [])));
  const exits: Exit[] = [];
  const tape = postorder(values.keys(), (node) => (node.kind === "leaf" ? [] : node.inputs.filter((input) => !!input)));
  for (const node of tape) {
    const value = values.get(node);
    if (!value) continue;
    // A result that is an input is a tensor of its own, which nothing else was computed from.
    const candidates = exits.filter((exit) => exit.node.kind === "operation");
    const reached = reachedFrom(node, candidates);
    const earlier = candidates.filter((exit) => reached.has(exit.node));
    exits.push({ value, node, earlier, ends: [...inputs, ...earlier], reached });
  }
  return exits;
}

/**
 * The node for the actual value of a traced tensor, whose tape goes down to some `ends`. `actuals` has one call's tensor
 * for each of those, and `reached` is what `reachedFrom` gives.
 */
export function recordCall(
  traced: Differentiable & { readonly node: GradNode },
  value: Value,
  ends: readonly Differentiable[],
  actuals: readonly Differentiable[],
  reached: ReadonlySet<GradNode | undefined>,
  binding: Binding,
): GradNode | undefined {
  // Only the inputs that a gradient can reach, or a backward pass would free the graphs of the others too.
  const inputs = actuals.map(({ value, node }, i) => ({ value, node: reached.has(ends[i].node) ? node : undefined }));
  return record("jit", inputs, value, derivativeOf(traced, ends, binding));
}

/**
 * The trace's tape gives gradients in terms of traced values, and splicing puts one call's inputs in their place. Each
 * gradient is then a traced tensor itself, with two more inputs, and so it is differentiated the same way.
 */
function derivativeOf(
  traced: Differentiable & { readonly node: GradNode },
  ends: readonly Differentiable[],
  binding: Binding,
): Derivative {
  return (grad, { inputs, output, needs }) => {
    const seed = wrap(Value.placeholder({ device: grad.device, dtype: grad.dtype, shape: traced.value.shape }));
    seed.requiresGrad = grad.requiresGrad;
    const stops = new Set(ends.map(({ node }) => node));
    const tape = tapeOf("backward", [traced.node], stops).filter((node) => !stops.has(node));
    const conditions = new Conditions(binding);
    const options = { createGraph: isGradEnabled(), retainGraph: true };
    const arrived = gathering(conditions, () => gradients(tape, new Map([[traced.node, seed]]), options));
    conditions.check(binding);
    const given = [cellOf(seed, "jit"), ...ends, traced].map(({ value, node }) => ({ value, node }));
    const actuals = [grad, ...inputs, output].map((tensor) => cellOf(tensor, "jit"));
    const found = ends.map(({ node }, i) => {
      const tensor = node && needs[i] ? arrived.get(node) : undefined;
      // Two ends may have one node, and its gradient must not count twice.
      if (node && tensor) arrived.delete(node);
      return tensor;
    });
    const outputs = found.flatMap((tensor) => (tensor ? [heldBy(tensor, "jit")] : []));
    const values = new Map(given.map(({ value }, i) => [value, actuals[i].value] as const).toReversed());
    // As a leaf it waits to be computed with the next run, which a placeholder cannot be.
    if (!binding.isEmpty) seed.dispose();
    return forCall(outputs, values, binding, (results) => {
      let next = 0;
      return found.map((tensor) => {
        if (!tensor) return undefined;
        const value = results[next++];
        const node = isGradEnabled() ? tensor.cell.node : undefined;
        const own = node && { value: outputs[next - 1], node };
        return wrap(value, own && recordCall(own, value, given, actuals, reachedFrom(own.node, given), binding));
      });
    });
  };
}

/**
 * Hands `finish` one call's values for some traced ones. With dynamic sizes they are computed now, by one plan for all
 * sizes. Otherwise they are lazy, and so join the rest of the backward pass.
 */
function forCall<Result>(
  outputs: readonly Value[],
  inputs: Inputs,
  binding: Binding,
  finish: (results: Value[]) => Result,
): Result {
  if (binding.isEmpty) return finish(splice(outputs, inputs));
  const cuts = [...inputs].map(([traced, actual]) => ({ traced, actual, placeholder: Value.placeholder(traced) }));
  const roots = splice(outputs, new Map(cuts.map(({ traced, placeholder }) => [traced, placeholder])));
  const given = new Map(cuts.map(({ placeholder, actual }) => [placeholder, actual]));
  return new TracedFunction(roots, [], []).call(given, binding, (actual) => finish(roots.map(actual)));
}
