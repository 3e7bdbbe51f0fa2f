// Repeats what a trace recorded: its results, its writes, and the way back for gradients.
import { postorder } from "@weft/uop/internal";
import { gradients, tapeOf } from "../autograd/backward.js";
import { isGradEnabled } from "../autograd/mode.js";
import { type Derivative, type GradNode, isSpent, record } from "../autograd/tape.js";
import { cellOf, heldBy, type LiveCell, wrap } from "../cell.js";
import { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";
import { splice, TracedFunction } from "./function.js";
import { type Outsider, Trace } from "./trace.js";
import { mapTensors } from "./tree.js";

/** A tensor as the trace left it. */
interface Outcome {
  readonly value: Value;
  readonly node: GradNode | undefined;
}

/** What a trace did to a tensor from outside. */
interface Effect {
  /** Its position among the trace's outsiders. */
  readonly position: number;
  readonly update: Outcome | undefined;
  /** Null if the gradient was cleared, and undefined if it was left alone. */
  readonly grad: Outcome | null | undefined;
}

function effectOn({ cell, placeholder, grad }: Outsider, position: number): Effect[] {
  const update = cell.value && cell.value !== placeholder ? { value: cell.value, node: cell.node } : undefined;
  const written = grad === "written" ? cell.peekGrad() : undefined;
  if (!update && written === undefined) return [];
  return [{ position, update, grad: written && { value: heldBy(written, "jit"), node: written.cell.node } }];
}

/**
 * The derivative of a traced tensor, whose tape ends in the given leaves, one for each placeholder that has one. That
 * tape gives gradients in terms of placeholders, and splicing puts one call's inputs in their place. Each gradient is
 * then a traced tensor itself, with the incoming gradient as one more input, so it is differentiated the same way.
 */
function derivativeOf(
  node: GradNode,
  placeholders: readonly Value[],
  leaves: readonly (GradNode | undefined)[],
): Derivative {
  return (grad, { inputs }) => {
    const seed = wrap(Value.placeholder(grad));
    seed.requiresGrad = grad.requiresGrad;
    const tape = tapeOf("backward", [node]);
    const arrived = gradients(tape, new Map([[node, seed]]), { createGraph: isGradEnabled(), retainGraph: true });
    const cells = [grad, ...inputs].map((tensor) => cellOf(tensor, "jit"));
    const [given, ends] = [
      [heldBy(seed, "jit"), ...placeholders],
      [seed.cell.node, ...leaves],
    ];
    const found = leaves.map((leaf) => leaf && arrived.get(leaf));
    const spliced = splice(
      found.flatMap((tensor) => (tensor ? [heldBy(tensor, "jit")] : [])),
      new Map(given.map((placeholder, i) => [placeholder, cells[i].value])),
    );
    let next = 0;
    return found.map((tensor) => {
      if (!tensor) return undefined;
      const [value, traced] = [spliced[next++], isGradEnabled() ? tensor.cell.node : undefined];
      return wrap(value, traced && record("jit", cells, value, derivativeOf(traced, given, ends)));
    });
  };
}

/** A function, traced for one kind of call. */
export class Replay<Result> {
  readonly #trace = new Trace();
  readonly #outcomes = new Map<Tensor, Outcome>();
  readonly #leaves = new Map<GradNode, readonly (GradNode | undefined)[]>();
  readonly #result: Result;
  readonly #effects: readonly Effect[];
  readonly #function: TracedFunction;

  /** Traces `body`, which gets a stand-in for each of `args`. Nothing outside changes until `call`. */
  constructor(args: readonly Tensor[], body: (standIns: Tensor[]) => Result) {
    [this.#result, this.#effects] = this.#trace.run(args, (standIns) => {
      const result = mapTensors(body(standIns), (tensor) => {
        const { value, node } = cellOf(tensor, "jit");
        this.#outcomes.set(tensor, { value: value.retain(), node });
        return tensor;
      });
      return [result, this.#trace.outsiders.flatMap(effectOn)] as const;
    });
    const written = this.#effects.flatMap(({ update, grad }) => [grad, update]).filter((outcome) => !!outcome);
    // A gradient that flows back through the call will want its inputs as they were.
    const outcomes = [...this.#outcomes.values(), ...written];
    const keepsInputs = outcomes.some(({ node }) => node?.kind === "operation" && !isSpent(node));
    const updated = keepsInputs ? [] : this.#effects.filter(({ update }) => update);
    const replaced = updated.map(({ position }) => this.#trace.outsiders[position].placeholder);
    const closedOver = this.#trace.outsiders.slice(args.length);
    const constants = closedOver.filter(
      ({ cell, placeholder, grad }) => cell.value === placeholder && grad === "untouched",
    );
    this.#function = new TracedFunction(
      outcomes.map(({ value }) => value),
      replaced,
      constants.map(({ placeholder }) => placeholder),
    );
  }

  /** Whether a call with the traced signature would do what the traced one did. */
  holdsFor(args: readonly Tensor[]): boolean {
    // A write to a view is refused, which tracing again will do.
    const { guards, outsiders } = this.#trace;
    const writesView = ({ position, update }: Effect): boolean =>
      !!update && outsiders[position].locate(args).cell.isAlias;
    return guards.every((guard) => guard(args)) && !this.#effects.some(writesView);
  }

  /** Does what the function did, on these tensor arguments and on what the tensors that it closes over hold now. */
  call(args: readonly Tensor[]): Result {
    const { outsiders, supplies } = this.#trace;
    const supplied = [...supplies.values()].map((supply) => supply());
    const cells = [...outsiders.map(({ locate }) => locate(args)), ...supplied].map((tensor) => cellOf(tensor, "jit"));
    const placeholders = [...outsiders.map(({ placeholder }) => placeholder), ...supplies.keys()];
    const bindings = new Map(placeholders.map((placeholder, i) => [placeholder, cells[i].value]));
    const result = this.#function.call(bindings, (actual) => this.#apply(cells, placeholders, actual));
    for (const tensor of supplied) tensor.dispose();
    return result;
  }

  /** The leaf of each tensor from outside, if the node depends on it. */
  #leavesOf(node: GradNode): readonly (GradNode | undefined)[] {
    let leaves = this.#leaves.get(node);
    if (!leaves) {
      const reached = new Set(
        postorder([node], (each) => (each.kind === "leaf" ? [] : each.inputs.filter((input) => !!input))),
      );
      leaves = this.#trace.outsiders.map(({ leaf }) => (leaf && reached.has(leaf) ? leaf : undefined));
      this.#leaves.set(node, leaves);
    }
    return leaves;
  }

  #apply(cells: readonly LiveCell[], placeholders: readonly Value[], actual: (traced: Value) => Value): Result {
    const settle = ({ value: traced, node }: Outcome): Tensor => {
      const value = actual(traced);
      if (!node || isSpent(node)) return wrap(value, node);
      // Only the inputs that a gradient can reach, or a backward pass would free the graphs of the others too.
      const leaves = this.#leavesOf(node);
      const inputs = cells.map((cell, i) => ({ value: cell.value, node: leaves[i] && cell.node }));
      return wrap(value, record("jit", inputs, value, derivativeOf(node, placeholders, leaves)));
    };
    // A cast, since the constructor made an outcome for each tensor of the result.
    const result = mapTensors(this.#result, (tensor) => settle(this.#outcomes.get(tensor) as Outcome));

    // Every new value is held before any old one is let go, since a write may be of another tensor's old value.
    const changes = this.#effects.map(({ position, update, grad }) => {
      const keepsNode = update?.node === this.#trace.outsiders[position].leaf;
      const updated = update && settle(keepsNode ? { value: update.value, node: undefined } : update);
      return { cell: cells[position], keepsNode, updated, grad: grad && settle(grad) };
    });
    for (const { cell, keepsNode, updated, grad } of changes) {
      if (grad !== undefined) cell.setGrad(grad, false);
      if (!updated) continue;
      cell.hold(updated.cell.value);
      if (!keepsNode) cell.node = updated.cell.node;
      updated.dispose();
    }
    return result;
  }
}
