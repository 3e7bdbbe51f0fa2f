// Repeats what a trace recorded: its results, its writes, and the way back for gradients.

import { type GradNode, isSpent } from "../autograd/tape.js";
import { type Cell, cellOf, type LiveCell, wrap } from "../cell.js";
import type { Binding } from "../dim/binding.js";
import { enqueue } from "../lazy/realize.js";
import { Step, standIn, type WriteKind } from "../lazy/step.js";
import type { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";
import { type Differentiable, type Exit, exitsOf, recordCall } from "./derivative.js";
import { TracedFunction } from "./function.js";
import { type Call, type Effect, type Recording, treeOf, type Update } from "./recording.js";
import { mapTensors } from "./tree.js";

/** One call's step for each of the trace's. */
type Steps = ReadonlyMap<Step, Step>;
/** Finds one call's value for one of the trace's. */
type Actual = (traced: Value) => Value;
type NodeOf = (traced: Differentiable) => GradNode | undefined;

/** Has a tensor hold a new value, as a write of a call's step. */
function write(step: Step, cell: Cell, kind: WriteKind, update: Value, earlier?: Value): void {
  const value = standIn(update);
  const before = earlier?.base.storage?.isSurrendered ? undefined : earlier?.retain();
  step.add({ cell, kind, value, shown: value, before, follows: undefined });
}

function stepFor(steps: Steps, traced: Step): Step {
  const step = steps.get(traced);
  if (!step) throw new Error("weft bug: a traced step has no counterpart in a call");
  return step;
}

/** Gives a tensor its new value. All of a call's steps run together, so one of those that wrote it can take it back. */
function repeat({ steps: writers, resultOf }: Update, steps: Steps, cell: Cell, value: Value, earlier?: Value): void {
  const owner = resultOf ?? writers.at(-1);
  if (owner) write(stepFor(steps, owner), cell, resultOf ? "result" : "state", value, earlier);
  else cell.hold(value);
  if (!cell.value || resultOf || writers.length < 2) return;
  cell.value.notice = writers.reduce((notice, step) => stepFor(steps, step).after(notice), earlier?.notice);
}

/** A function, traced for one kind of call. */
export class Replay<Result> {
  readonly #recording: Recording<Result>;
  readonly #placeholders: readonly Value[];
  readonly #exits: readonly Exit[];
  readonly #updates: readonly Update[];
  readonly #updated: ReadonlySet<number>;
  readonly #function: TracedFunction;

  constructor(recording: Recording<Result>) {
    const { trace, outcomes, effects, placeholders } = recording;
    this.#recording = recording;
    this.#placeholders = placeholders;
    const given = [
      ...outcomes.values(),
      ...effects.flatMap((effect) => [effect.grad ?? [], this.#keepsNode(effect) ? [] : (effect.update ?? [])].flat()),
    ];
    this.#exits = exitsOf(
      given,
      placeholders.map((value, i) => ({ value, node: trace.outsiders[i]?.leaf })),
    );
    this.#updates = recording.updates;
    this.#updated = new Set(effects.flatMap(({ position, update }) => (update ? position : [])));
    // A gradient that flows back through the call will want its inputs as they were.
    const keepsInputs = this.#exits.some(({ node }) => node.kind === "operation");
    const replaced = keepsInputs ? [] : [...this.#updated].map((position) => placeholders[position]);
    const constants = trace.outsiders
      .slice(recording.argumentCount)
      .filter(({ cell, placeholder, grad }) => cell.value === placeholder && grad === "untouched");
    this.#function = new TracedFunction(
      recording.outputs,
      replaced,
      constants.map(({ placeholder }) => placeholder),
    );
  }

  /** What would make a call with the traced signature do other than the traced one did, if anything. */
  obstacleTo({ tensors: args, binding }: Call): string | undefined {
    const { trace, effects } = this.#recording;
    if (!trace.conditions.covers(binding)) return "a size that it depends on";
    // A write to a view is refused, which tracing again will do.
    const writesView = ({ position, update }: Effect): boolean =>
      !!update && trace.outsiders[position].locate(args).cell.isAlias;
    const changed = trace.watch.changed();
    if (changed || (trace.guards.every((guard) => guard(args)) && !effects.some(writesView))) return changed;
    return "a tensor or a setting";
  }

  /** Does what the function did, on a call's tensors and on what the tensors that it closes over hold now. */
  call(call: Call): Result {
    const { trace, steps: traced, mutations } = this.#recording;
    trace.conditions.check(call.binding);
    if (!mutations.isEmpty) mutations.assertApart(treeOf(call), call.tensors);
    const cells = trace.outsiders.map(({ locate }) => cellOf(locate(call.tensors), "jit"));
    const steps = new Map<Step, Step>();
    const supplied: Tensor[] = [];
    const held: Value[] = [];
    try {
      for (const action of trace.actions) {
        if (action.kind === "supply") supplied.push(action.supply(call.binding));
        else if (action.kind === "begin") action.begin(stepFor(steps, action.step));
        else if (traced.has(action.step)) steps.set(action.step, new Step());
      }
      for (const tensor of supplied) cells.push(cellOf(tensor, "jit"));
      const inputs = new Map<Value, Value>();
      for (let i = 0; i < cells.length; i++) {
        const { value, settledValue = value } = cells[i];
        // The call starts the pending steps, and then their tensors let go of what they showed until then.
        if (value !== settledValue && !this.#updated.has(i)) held.push(value.retain());
        inputs.set(this.#placeholders[i], this.#updated.has(i) ? settledValue : value);
      }
      return this.#function.call(inputs, call.binding, (actual, hasRun) =>
        this.#apply(call, cells, steps, actual, hasRun),
      );
    } catch (error) {
      for (const step of steps.values()) if (!step.isTaken && step.writes.length === 0) step.abandon(error);
      throw error;
    } finally {
      for (const tensor of supplied) tensor.dispose();
      for (const value of held) value.release();
    }
  }

  #keepsNode({ position, update }: Effect): boolean {
    return update?.node === this.#recording.trace.outsiders[position].leaf;
  }

  #apply(call: Call, cells: readonly LiveCell[], steps: Steps, actual: Actual, hasRun: boolean): Result {
    const { result: tree, outcomes, trace } = this.#recording;
    const nodeOf = this.#recordExits(cells, actual, call.binding);
    const results: Tensor[] = [];
    const make = (traced: Tensor): Tensor => {
      // A cast, since the recording has an outcome for each tensor that a call gives out.
      const outcome = outcomes.get(traced) as Differentiable;
      const tensor = wrap(actual(outcome.value), nodeOf(outcome));
      results.push(tensor);
      return tensor;
    };
    const stored = this.#writeObjects(call, make);
    // A tensor that is both stored and returned is one tensor, as it is without `jit`.
    const result = mapTensors(
      tree,
      (traced) => (!trace.outsiderOf(traced.cell) && stored?.get(traced)) || make(traced),
      undefined,
      call.binding.numberOf,
    );
    this.#writeTensors(cells, steps, actual, nodeOf);
    if (steps.size > 0) this.#start(steps, actual, hasRun ? [] : results);
    return result;
  }

  /** Puts the call on the tape, and gives the node for each traced tensor that it gives out. */
  #recordExits(cells: readonly LiveCell[], actual: Actual, binding: Binding): NodeOf {
    const nodes = new Map<GradNode | undefined, GradNode | undefined>();
    for (const exit of this.#exits) {
      const earlier = exit.earlier.map(({ value, node }) => ({ value: actual(value), node: nodes.get(node) }));
      nodes.set(
        exit.node,
        recordCall(exit, actual(exit.value), exit.ends, [...cells, ...earlier], exit.reached, binding),
      );
    }
    return ({ node }) => (node && isSpent(node) ? node : nodes.get(node));
  }

  /** Repeats the writes to fields and collections, and gives the tensor that it stored for each of the trace's. */
  #writeObjects(call: Call, make: (traced: Tensor) => Tensor): Map<Tensor, Tensor> | undefined {
    const { trace, mutations } = this.#recording;
    if (mutations.isEmpty) return undefined;
    const tensors = new Map(
      [...mutations.tensors].map((traced) => [
        traced,
        trace.outsiderOf(traced.cell)?.locate(call.tensors) ?? make(traced),
      ]),
    );
    const containers = new Map<object, object>();
    for (const item of treeOf(call)) mapTensors(item, (tensor) => tensor, containers);
    mutations.apply({
      containers: [...containers.keys()],
      binding: call.binding,
      tensor: (traced) => tensors.get(traced) ?? traced,
    });
    return tensors;
  }

  /** Repeats the writes to tensors from outside, and to their gradients. */
  #writeTensors(cells: readonly LiveCell[], steps: Steps, actual: Actual, nodeOf: NodeOf): void {
    // Every new value is held before any old one is let go, since a write may be of another tensor's old value.
    const held = this.#updates.map(({ value }) => actual(value).retain());
    for (const effect of this.#recording.effects) {
      const { position, grad, update } = effect;
      const cell = cells[position];
      if (grad === null) cell.setGrad(null, false);
      if (grad) {
        const tensor = wrap(actual(grad.value), nodeOf(grad));
        repeat(grad, steps, tensor.cell, actual(grad.value));
        cell.setGrad(tensor, false);
      }
      if (!update) continue;
      repeat(update, steps, cell, actual(update.value), cell.settledValue);
      if (!this.#keepsNode(effect)) cell.node = nodeOf(update);
    }
    for (const value of held) value.release();
  }

  /** Starts a call's steps, or leaves them for the next run if they are not computed. Then `results` fail with them. */
  #start(steps: Steps, actual: Actual, results: readonly Tensor[]): void {
    const all = [...steps.values()];
    for (const [traced, step] of steps) {
      step.verdicts = traced.verdicts.map((verdict) => actual(verdict).retain());
      [step.leader] = all;
    }
    for (const { cell } of results) if (cell.value) write(all[0], cell, "result", cell.value);
    enqueue(all);
  }
}
