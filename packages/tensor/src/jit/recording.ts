// Runs a function in a trace, and gathers what it did: its results, and its writes to tensors and to objects.

import type { GradNode } from "../autograd/tape.js";
import { type Cell, cellOf } from "../cell.js";
import type { Binding } from "../dim/binding.js";
import { Conditions, usable } from "../dim/conditions.js";
import type { Step } from "../lazy/step.js";
import type { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";
import type { Differentiable } from "./derivative.js";
import type { StandIns } from "./dynamic.js";
import { type Fingerprint, fingerprintOf } from "./fingerprint.js";
import { Mutations } from "./mutations.js";
import { type Outsider, Trace } from "./trace.js";
import { mapTensors } from "./tree.js";
import type { Place } from "./watch.js";

/** One call of a jitted function. */
export interface Call {
  readonly self: unknown;
  /** Whether its trace serves other values of `self`, and so may depend on nothing but the arguments. */
  readonly isShared: boolean;
  readonly args: readonly unknown[];
  /** Fields whose values count as arguments. */
  readonly carried: readonly Place[];
  /** The distinct tensors among both. */
  readonly tensors: readonly Tensor[];
  /** What the trace sees of the sizes that are dynamic, and what those are in this call. */
  readonly standIns: StandIns | undefined;
  readonly binding: Binding;
}

/** The arguments of a call, and the values that count as such. */
export const treeOf = ({ args, carried }: Pick<Call, "args" | "carried">): readonly unknown[] =>
  carried.length === 0 ? args : [...args, ...carried.map(({ holder, key }) => Reflect.get(holder, key))];

/** A tensor's new value, and the steps that made it. */
export interface Update extends Differentiable {
  readonly steps: readonly Step[];
  /** The first of them that made it a result, such as a gradient, unless a later one overwrote that. */
  readonly resultOf: Step | undefined;
}

/** What a trace did to a tensor from outside. */
export interface Effect {
  /** Its position among the trace's outsiders. */
  readonly position: number;
  readonly update: Update | undefined;
  /** Null if the gradient was cleared, and undefined if it was left alone. */
  readonly grad: Update | null | undefined;
}

function updateOf(cell: Cell, value: Value): Update {
  const steps: Step[] = [];
  let resultOf: Step | undefined;
  let isReplaced = false;
  for (let write = cell.lastWrite; write; write = write.previous) {
    steps.push(write.step);
    if (write.kind === "result" && !isReplaced) resultOf = write.step;
    isReplaced ||= !!write.replaces;
  }
  return { value: cell.settledValue ?? value, node: cell.node, steps: steps.reverse(), resultOf };
}

function effectOn({ cell, placeholder, grad }: Outsider, position: number): Effect[] {
  const update = cell.value && cell.value !== placeholder ? updateOf(cell, cell.value) : undefined;
  const written = grad === "written" ? cell.peekGrad() : undefined;
  if (!update && written === undefined) return [];
  const own = written && cellOf(written, "jit");
  return [{ position, update, grad: own && updateOf(own, own.value) }];
}

/** What one trace of a function did. */
export class Recording<Result = unknown> {
  readonly trace: Trace;
  readonly result: Result;
  /** How many of the trace's outsiders are arguments. They come first. */
  readonly argumentCount: number;
  /** Each tensor of the result and of the mutations, as the trace left it. */
  readonly outcomes = new Map<Tensor, { readonly value: Value; readonly node: GradNode | undefined }>();
  readonly effects: readonly Effect[];
  readonly mutations: Mutations;
  /** The steps that matter outside the trace. */
  readonly steps: ReadonlySet<Step>;
  /** The tensor that each outsider was, unless it was an argument or a gradient. */
  readonly #closedOver: (Tensor | undefined)[] = [];

  /** Traces `body`. No tensor outside changes. */
  constructor(call: Call, body: (args: unknown[]) => Result) {
    const trace = new Trace(new Conditions(call.binding), call.isShared);
    this.trace = trace;
    this.argumentCount = call.tensors.length;
    [this.result, this.mutations, this.effects] = trace.run(call.tensors, call.standIns?.tensors, (standIns) => {
      const [result, mutations] = this.#watch(call, standIns, body);
      const keep = (tensor: Tensor): Tensor => {
        const { value, node } = cellOf(tensor, "jit");
        this.outcomes.set(tensor, { value: value.retain(), node });
        return tensor;
      };
      const kept = mapTensors(result, keep, undefined, (size) => usable("jit", size));
      mutations.prepare();
      mutations.assertApart(treeOf(call), call.tensors);
      for (const tensor of mutations.tensors) if (!trace.outsiderOf(tensor.cell)) keep(tensor);
      for (const { original } of trace.outsiders)
        this.#closedOver.push(trace.closesOver(original) && !call.tensors.includes(original) ? original : undefined);
      return [kept, mutations, trace.outsiders.flatMap(effectOn)] as const;
    });
    this.steps = new Set([
      ...this.updates.flatMap(({ steps }) => steps),
      ...trace.actions.flatMap((action) => (action.kind === "begin" ? action.step : [])),
    ]);
  }

  /** The new values of tensors from outside, and of their gradients. */
  get updates(): Update[] {
    return this.effects.flatMap(({ update, grad }) => [grad, update]).filter((update) => !!update);
  }

  /** The inputs that each call binds: the outsiders' placeholders, and then those that the host supplies. */
  get placeholders(): Value[] {
    const { outsiders, actions } = this.trace;
    const supplied = actions.flatMap((action) => (action.kind === "supply" ? action.placeholder : []));
    return [...outsiders.map(({ placeholder }) => placeholder), ...supplied];
  }

  /** All that a call must compute. */
  get outputs(): Value[] {
    const values = [...this.outcomes.values(), ...this.updates].map(({ value }) => value);
    return [...values, ...[...this.steps].flatMap(({ verdicts }) => verdicts)];
  }

  /** The value that the trace has left in a tensor of its result or of its mutations. */
  finalValueOf(tensor: Tensor): Value {
    return this.outcomes.get(tensor)?.value ?? tensor.cell.settledValue ?? cellOf(tensor, "jit").value;
  }

  /** What another trace of the same call must agree with. It is to be taken before any call. */
  fingerprint(): Fingerprint {
    const inputs = this.placeholders.map((placeholder, i) => [placeholder, this.#closedOver[i]] as const);
    const written = this.effects.map(({ position, update, grad }) => [position, !!update, grad && true]);
    return fingerprintOf({ inputs, outputs: this.outputs, tree: [this.result, this.mutations.summary, written] });
  }

  #watch(call: Call, standIns: readonly Tensor[], body: (args: unknown[]) => Result): [Result, Mutations] {
    const { trace } = this;
    const positions = new Map(call.tensors.map((tensor, i) => [tensor, i]));
    const copies = new Map<object, object>();
    const tree = treeOf(call).map((item) => mapTensors(item, (tensor) => standIns[positions.get(tensor) ?? 0], copies));
    for (const [holder, dims] of call.standIns?.numbers ?? []) Object.assign(copies.get(holder) ?? tree, dims);
    const stop = (): Mutations => {
      const mutations = trace.watch.stop((value) => trace.closesOver(value));
      return new Mutations(trace, mutations, [...copies.values()]);
    };
    let result: Result;
    try {
      if (!call.isShared) trace.watch.start(call.self);
      for (const copy of copies.values()) trace.watch.reachCopy(copy);
      for (const item of call.isShared ? tree : [call.self, ...tree]) trace.watch.reach(item);
      for (const [i, place] of call.carried.entries()) trace.watch.carry(place, tree[call.args.length + i]);
      result = body(tree.slice(0, call.args.length));
    } catch (error) {
      stop();
      throw error;
    }
    return [result, stop()];
  }
}
