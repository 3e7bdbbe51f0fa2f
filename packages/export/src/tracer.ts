// Traces a function for export. Whatever one call leaves for the next becomes a tensor with a next value, and what a
// program without JavaScript could not repeat is refused. Nothing outside changes.
import { Dim, Tensor, TraceError, zerosLike } from "@weft/tensor";
import {
  assertSynchronous,
  type Binding,
  differenceOf,
  heldBy,
  type Mutation,
  type Outsider,
  type Place,
  Recording,
  refill,
  Value,
} from "@weft/tensor/internal";
import type { Inputs } from "./inputs.js";
import { leavesOf, mapLeaves } from "./leaves.js";

/** What one trace came to. */
export interface Traced {
  readonly recording: Recording;
  /** The tensor that each placeholder stands for, but for those of random draws. */
  readonly tensors: ReadonlyMap<Value, Tensor>;
  /** The next value of each tensor that the function changes. */
  readonly updates: ReadonlyMap<Tensor, Value>;
  readonly results: readonly { readonly path: readonly string[]; readonly result: Value | Dim }[];
}

/** A field whose tensors one call replaces and the next reads, with a tensor of its own in the place of each. */
interface Carried extends Place {
  readonly tree: unknown;
}

function refuse(what: string, advice: string): never {
  throw new TraceError(`exportProgram: the function ${what}; ${advice}`);
}

function undo(mutation: Mutation): void {
  if (mutation.kind === "refill") refill(mutation.holder, mutation.earlier);
  else if (mutation.kind === "add") Reflect.deleteProperty(mutation.holder, mutation.key);
  else Reflect.set(mutation.holder, mutation.key, mutation.earlier);
}

/** Throws if the function has changed an object in a way that a later call would see, but for the tensors of a field. */
function assertSteady({ mutations }: Recording): void {
  for (const mutation of mutations.all) {
    const what = mutation.kind === "refill" ? "an array, map or set" : `the field ${String(mutation.key)}`;
    if (mutations.isOfArgument(mutation)) refuse(`changes ${what} among its arguments`, "return what it puts there");
    const isHarmless = mutation.kind === "set" && (!mutation.wasRead || Object.is(mutation.value, mutation.earlier));
    if (isHarmless || (mutation.kind === "set" && mutations.carried.includes(mutation))) continue;
    const advice =
      "keep that in a tensor and update it in place, or call the function first if only its first call does so";
    refuse(`changes ${what}, so its next call would differ`, advice);
  }
}

/** `update`, or `earlier` if that depends on a check that fails. */
const guarded = (update: Value, earlier: Value): Value =>
  Value.lazy(update.device, update.dtype, { op: "FALLBACK", arg: undefined }, [update, earlier, update]);

/** Traces one function, at any of its sizes. All its traces stand for the same state with the same tensors. */
export class Tracer {
  /** For each tensor that the tracer has made, the one that it stands for, if any, and a name. */
  readonly origins = new Map<Tensor, { readonly original?: Tensor; readonly name: string }>();
  readonly #carried: Carried[] = [];
  /** The gradients that add up over the calls, but that their tensors do not have yet. */
  readonly #gradients = new Map<Tensor, Tensor>();

  constructor(
    private readonly fn: (...args: never[]) => unknown,
    private readonly inputs: Inputs,
  ) {}

  /** Traces the function for a call with the given sizes. If it `verifies`, it does so twice, as `jit` does. */
  trace(binding: Binding, verifies: boolean): Traced {
    for (;;) {
      const traced = this.#withStandIns(() => {
        const recording = this.#record(binding);
        if (this.#addStandIns(recording)) return undefined;
        const difference = verifies && differenceOf(recording.fingerprint(), this.#record(binding).fingerprint());
        if (difference) refuse(`${difference} when it was called again`, "pass what changes as an argument");
        return this.#gather(recording);
      });
      if (traced) return traced;
    }
  }

  #record(binding: Binding): Recording {
    const { args, tensors, dynamic: standIns } = this.inputs;
    const call = { self: undefined, isShared: false, args, carried: [], tensors, standIns, binding };
    const recording = new Recording(call, (given) => {
      const result: unknown = Reflect.apply(this.fn, undefined, given);
      assertSynchronous(result, "exportProgram");
      return result;
    });
    for (const mutation of recording.mutations.all) undo(mutation);
    assertSteady(recording);
    return recording;
  }

  #withStandIns<Result>(body: () => Result): Result {
    const places = [...this.#carried, ...[...this.#gradients].map(([holder, tree]) => ({ holder, key: "grad", tree }))];
    const earlier = places.map(({ holder, key }) => Reflect.get(holder, key));
    try {
      for (const { holder, key, tree } of places) Reflect.set(holder, key, tree);
      return body();
    } finally {
      for (const [i, { holder, key }] of places.entries()) Reflect.set(holder, key, earlier[i]);
    }
  }

  /** Makes the stand-ins that a trace has shown to be missing, and says whether there were any. */
  #addStandIns({ mutations, effects, trace }: Recording): boolean {
    const count = this.origins.size;
    for (const { holder, key } of mutations.carried) {
      if (this.#carried.some((each) => each.holder === holder && each.key === key)) continue;
      // The field may share its first tensor with another field, which it then parts from.
      const tree = mapLeaves(Reflect.get(holder, key), (leaf, path) => {
        if (!(leaf instanceof Tensor)) return leaf;
        const copy = leaf.detach().clone();
        this.origins.set(copy, { original: leaf, name: [String(key), ...path].join(".") });
        return copy;
      });
      this.#carried.push({ holder, key, tree });
    }
    for (const { position, grad } of effects) {
      const tensor = this.#tensorOf(trace.outsiders[position]);
      if (!grad || !trace.outsiders[position].dependsOnGrad || tensor.grad || this.#isInput(tensor)) continue;
      const zeros = zerosLike(tensor);
      this.#gradients.set(tensor, zeros);
      this.origins.set(zeros, { name: "grad" });
    }
    return this.origins.size > count;
  }

  #tensorOf({ locate }: Outsider): Tensor {
    return locate(this.inputs.tensors);
  }

  #isInput(tensor: Tensor): boolean {
    return this.inputs.list.some((input) => input.tensor === tensor);
  }

  #gather(recording: Recording): Traced {
    const { trace, effects, mutations } = recording;
    const tensors = new Map(trace.outsiders.map((outsider) => [outsider.placeholder, this.#tensorOf(outsider)]));
    const placeholders = new Map([...tensors].map(([placeholder, tensor]) => [tensor, placeholder]));
    const updates = new Map<Tensor, Value>();
    const replace = (tensor: Tensor, next: Value): void => {
      const placeholder = placeholders.get(tensor) ?? Value.placeholder(tensor);
      tensors.set(placeholder, tensor);
      updates.set(tensor, guarded(next, placeholder));
    };
    for (const { position, update, grad } of effects) {
      const outsider = trace.outsiders[position];
      const tensor = this.#tensorOf(outsider);
      if (update) updates.set(tensor, update.value);
      // A gradient that the function never reads from outside is no state.
      if (grad !== undefined && outsider.dependsOnGrad && tensor.grad) {
        replace(tensor.grad, grad?.value ?? heldBy(zerosLike(tensor), "exportProgram").retain());
      }
    }
    for (const mutation of mutations.all) {
      if (mutation.kind !== "set" || !mutations.carried.includes(mutation)) continue;
      const [before, after] = [leavesOf(mutation.earlier), leavesOf(mutation.value)];
      if (formOf(before) !== formOf(after)) {
        const advice = "state keeps its shape and dtype, so write into a tensor of the greatest size";
        refuse(`changes the field ${String(mutation.key)} from ${formOf(before)} to ${formOf(after)}`, advice);
      }
      for (const [i, { leaf }] of before.entries()) {
        const next = after[i].leaf;
        if (leaf instanceof Tensor && next instanceof Tensor) replace(leaf, recording.finalValueOf(next));
      }
    }
    const results = leavesOf(recording.result).flatMap(({ leaf, path }): Traced["results"] => {
      if (leaf instanceof Tensor) return [{ path, result: recording.finalValueOf(leaf) }];
      return leaf instanceof Dim ? [{ path, result: leaf }] : [];
    });
    return { recording, tensors, updates, results };
  }
}

/** The structure, the types and the plain values of a tree, in words. */
const formOf = (leaves: ReturnType<typeof leavesOf>): string =>
  leaves.map(({ leaf, path }) => [...path, String(leaf)].join(": ")).join(", ");
