// Traces a function for export. Whatever one call leaves for the next becomes a tensor with a next value, and what a
// program without JavaScript could not repeat is refused. Nothing outside changes.
import { Dim, Tensor, TraceError, zerosLike } from "@weft/tensor";
import {
  assertSynchronous,
  type Binding,
  type Conditions,
  currentTrace,
  differenceOf,
  heldBy,
  type Mutation,
  Recording,
  refill,
  Value,
} from "@weft/tensor/internal";
import { assignmentsOf, type Carried, refuse } from "./carried.js";
import type { Inputs } from "./inputs.js";
import { leavesOf } from "./leaves.js";

/** What one trace came to. */
export interface Traced {
  readonly recording: Recording;
  readonly conditions: Conditions;
  /** The tensor that each placeholder stands for, but for those of random draws. */
  readonly tensors: ReadonlyMap<Value, Tensor>;
  /** The next value of each tensor that the function changes. */
  readonly updates: ReadonlyMap<Tensor, Value>;
  /** Those that it updates in place. */
  readonly overwritten: readonly Tensor[];
  /** For each stand-in of a field that it replaces, the tensor that it puts there. */
  readonly replacements: ReadonlyMap<Tensor, Tensor>;
  readonly results: readonly { readonly path: readonly string[]; readonly result: Value | Dim }[];
}

/** A trace in which the function threw, with what it had assumed of its sizes until then. */
export interface Failed {
  readonly conditions: Conditions;
  readonly error: Error;
}

function undo(mutation: Mutation): void {
  if (mutation.kind === "refill") refill(mutation.holder, mutation.earlier);
  else if (mutation.kind === "add") Reflect.deleteProperty(mutation.holder, mutation.key);
  else Reflect.set(mutation.holder, mutation.key, mutation.earlier);
}

/** Whether an error is about how a function is traced, and not the function's own. */
const isOfTracing = (error: unknown): boolean =>
  error instanceof TraceError || (error instanceof Error && isOfTracing(error.cause));

/** What an object holds directly. */
function contentsOf(value: unknown): unknown[] {
  if (value instanceof Map || value instanceof Set) return [...value.values()];
  return typeof value === "object" && value !== null ? Object.values(value) : [];
}

/** `update`, or `earlier` if that depends on a check that fails. */
const guarded = (update: Value, earlier: Value): Value =>
  Value.lazy(update.device, update.dtype, { op: "FALLBACK", arg: undefined }, [update, earlier, update]);

/** Traces one function, at any of its sizes. */
export class Tracer {
  /** The traces of this round of `settle`. */
  #traces: Traced[] = [];
  #isStale = false;

  constructor(
    private readonly fn: (...args: never[]) => unknown,
    private readonly inputs: Inputs,
    private readonly carried: Carried,
  ) {}

  /** Calls `search` until all the traces that it makes stand for the same state with the same tensors. */
  settle<Result>(search: () => Result): Result {
    for (;;) {
      this.#traces = [];
      this.#isStale = false;
      const result = search();
      if (this.#isStale) continue;
      this.#assertUnshared();
      return result;
    }
  }

  /** Traces the function for a call with the given sizes. If it `verifies`, it does so twice, as `jit` does. */
  trace(binding: Binding, verifies: boolean): Traced | Failed {
    for (;;) {
      const outcome = this.carried.during(() => {
        const recording = this.#record(binding);
        if ("error" in recording) return recording;
        if (this.carried.learnFrom(recording)) return undefined;
        if (verifies) this.#assertRepeats(recording, binding);
        return this.#gather(recording);
      });
      this.#isStale ||= !outcome && this.#traces.length > 0;
      if (!outcome) continue;
      if ("error" in outcome) return outcome;
      this.#assertIgnoresLack(outcome, binding);
      this.#traces.push(outcome);
      return outcome;
    }
  }

  #record(binding: Binding): Recording | Failed {
    const { args, tensors, dynamic: standIns } = this.inputs;
    const call = { self: undefined, isShared: false, args, carried: [], tensors, standIns, binding };
    let conditions: Conditions | undefined;
    try {
      const recording = new Recording(call, (given) => {
        conditions = currentTrace()?.conditions;
        const result: unknown = Reflect.apply(this.fn, undefined, given);
        assertSynchronous(result, "exportProgram");
        return result;
      });
      for (const mutation of recording.mutations.all) undo(mutation);
      return recording;
    } catch (error) {
      if (!conditions || !(error instanceof Error) || isOfTracing(error)) throw error;
      return { conditions, error };
    }
  }

  #assertRepeats(recording: Recording, binding: Binding): void {
    const again = this.#record(binding);
    if ("error" in again) throw again.error;
    const difference = differenceOf(recording.fingerprint(), again.fingerprint());
    if (difference) refuse(`${difference} when it was called again`, "pass what changes as an argument");
  }

  /** Throws unless zeros will do for a gradient that is null. They will not for an optimizer, which skips only the latter. */
  #assertIgnoresLack({ recording, overwritten }: Traced, binding: Binding): void {
    const { carried, inputs } = this;
    const read = recording.trace.outsiders.filter(({ dependsOnGrad }) => dependsOnGrad);
    if (!carried.during(() => read.some((outsider) => carried.mayLackGradient(inputs.tensorOf(outsider))))) return;
    const gradients = new Set(carried.gradients.values());
    const without = carried.during(() => {
      const lacking = this.#record(binding);
      return "error" in lacking ? undefined : this.#gather(lacking).overwritten;
    }, true);
    if (without && overwritten.every((tensor) => gradients.has(tensor) || without.includes(tensor))) return;
    refuse(
      "updates a tensor only if it has a gradient from an earlier call",
      "call zeroGrad() before you export, and step only in calls that also run backward()",
    );
  }

  /** Throws if an update in place may be of a tensor that a field shares, since each field's state is its own. */
  #assertUnshared(): void {
    const { origins } = this.carried;
    const used = new Set(this.#traces.flatMap(({ tensors }) => [...tensors.values()]));
    const standIns = [...origins].filter(([standIn]) => used.has(standIn));
    const holdings = [
      standIns.map(([, { original }]) => original),
      ...this.#traces.map(({ replacements }) => standIns.map(([standIn]) => replacements.get(standIn) ?? standIn)),
    ];
    const isOthers = (tensor: Tensor): boolean => used.has(tensor) && !origins.has(tensor) && !this.inputs.has(tensor);
    const shared = holdings.flatMap((held) => held.filter((tensor, i) => held.indexOf(tensor) < i || isOthers(tensor)));
    const overwritten = this.#traces.flatMap((traced) => traced.overwritten);
    if (shared.length > 0 && overwritten.some((tensor) => origins.has(tensor) || shared.includes(tensor))) {
      refuse("replaces a field whose tensor is held twice, and updates one in place", "give the field a clone()");
    }
  }

  #gather(recording: Recording): Traced {
    const { carried, inputs } = this;
    const { trace, effects, outcomes } = recording;
    const tensors = new Map(trace.outsiders.map((outsider) => [outsider.placeholder, inputs.tensorOf(outsider)]));
    const placeholders = new Map([...tensors].map(([placeholder, tensor]) => [tensor, placeholder]));
    function placeholderOf(tensor: Tensor): Value {
      const placeholder = placeholders.get(tensor) ?? Value.placeholder(tensor);
      tensors.set(placeholder, tensor);
      placeholders.set(tensor, placeholder);
      return placeholder;
    }
    const inPlace = new Map<Tensor, Value>();
    const replaced = new Map<Tensor, Value>();
    const replace = (tensor: Tensor, next: Value): unknown =>
      replaced.set(tensor, guarded(next, placeholderOf(tensor)));

    for (const { position, update, grad } of effects) {
      const tensor = inputs.tensorOf(trace.outsiders[position]);
      const gradient = carried.gradients.get(tensor);
      if (update) inPlace.set(tensor, update.value);
      if (gradient && grad !== undefined) {
        replace(gradient, grad?.value ?? heldBy(zerosLike(tensor), "exportProgram").retain());
      }
    }
    const replacements = new Map<Tensor, Tensor>();
    for (const { earlier, value } of assignmentsOf(recording).filter((each) => carried.has(each))) {
      const after = leavesOf(value);
      for (const [i, { leaf }] of leavesOf(earlier).entries()) {
        const next = after[i].leaf;
        if (!(leaf instanceof Tensor && next instanceof Tensor) || leaf === next) continue;
        const final = recording.finalValueOf(next);
        const isOutside = !final.traced && !outcomes.has(next);
        replace(leaf, isOutside ? (inPlace.get(next) ?? placeholderOf(next)) : final);
        replacements.set(leaf, next);
      }
    }
    const results = leavesOf(recording.result).flatMap(({ leaf, path }): Traced["results"] => {
      if (leaf instanceof Tensor) return [{ path, result: recording.finalValueOf(leaf) }];
      if (contentsOf(leaf).some((item) => item instanceof Tensor && recording.finalValueOf(item).traced)) {
        refuse(`returns tensors in a ${leaf?.constructor?.name}`, "return them in arrays and plain objects");
      }
      return leaf instanceof Dim ? [{ path, result: leaf }] : [];
    });
    const updates = new Map([...inPlace, ...replaced]);
    const overwritten = [...inPlace.keys()];
    return { recording, conditions: trace.conditions, tensors, updates, overwritten, replacements, results };
  }
}
