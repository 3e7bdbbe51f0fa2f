// What one call of a function leaves for the next, other than by an update in place: the tensors that it puts in fields,
// and gradients. A program keeps each as state, for which every trace is shown the same stand-in.
import { Tensor, TraceError, zerosLike } from "@weft/tensor";
import type { Mutation, Place, Recording } from "@weft/tensor/internal";
import type { Inputs } from "./inputs.js";
import { leavesOf, mapLeaves } from "./leaves.js";

/** A field, or an item of an array, that a trace has given another value. */
export interface Assignment extends Place {
  readonly earlier: unknown;
  readonly value: unknown;
}

/** A place, and what the function is to find there. */
interface StandIn extends Place {
  readonly tree: unknown;
}

/** What the traces so far have done with the gradient of one tensor. */
interface GradientUse {
  isRead: boolean;
  isSet: boolean;
  isCleared: boolean;
  /** Whether it had none when the export began. */
  readonly wasNull: boolean;
}

/** Throws the error for a function that a program could not repeat. */
export function refuse(what: string, advice: string): never {
  throw new TraceError(`exportProgram: the function ${what}; ${advice}`);
}

function refuseChange(what: string): never {
  const advice =
    "keep that in a tensor and update it in place, or call the function first if only its first call does so";
  refuse(`changes ${what}, so its next call would differ`, advice);
}

const nameOf = (place: Place | Mutation): string =>
  "key" in place && !Array.isArray(place.holder) ? `the field ${String(place.key)}` : "an array, map or set";

const isAt = (a: Place, b: Place): boolean => a.holder === b.holder && a.key === b.key;

/** The assignments of a trace. Throws if it has changed an object in any other way. */
export function assignmentsOf({ mutations }: Recording): Assignment[] {
  const all = mutations.all.flatMap((mutation): Assignment[] => {
    const { kind, holder } = mutation;
    const what = nameOf(mutation);
    if (mutations.isOfArgument(mutation)) refuse(`changes ${what} among its arguments`, "return what it puts there");
    if (kind === "set") return [mutation];
    if (kind !== "refill" || !Array.isArray(holder) || mutation.items.length !== mutation.earlier.length) {
      refuseChange(what);
    }
    return mutation.items.map((value, key) => ({ holder, key, value, earlier: mutation.earlier[key] }));
  });
  return all.filter(({ value, earlier }) => !Object.is(value, earlier));
}

/** Throws unless an assignment changes nothing but the elements of tensors. */
function assertSameForm(assignment: Assignment): void {
  const trees = [assignment.earlier, assignment.value].map(leavesOf);
  const [before, after] = trees;
  const [from, to] = trees.map((leaves) =>
    leaves.map(({ leaf, path }) => [...path, leaf instanceof Tensor ? leaf : typeof leaf].join(": ")).join(", "),
  );
  const hasTensors = before.some(({ leaf }) => leaf instanceof Tensor);
  if (hasTensors && from !== to) {
    const advice = "state keeps its shape and dtype, so write into a tensor of the greatest size";
    refuse(`changes ${nameOf(assignment)} from ${from} to ${to}`, advice);
  }
  if (from !== to || before.some(({ leaf }, i) => !(leaf instanceof Tensor || Object.is(leaf, after[i].leaf)))) {
    refuseChange(nameOf(assignment));
  }
}

/** Finds what is carried from call to call. One trace may write what only another, for other sizes, reads. */
export class Carried {
  /** For each tensor that stands in for that of a field, the field's own, and a name unless it is in an array. */
  readonly origins = new Map<Tensor, { readonly original: Tensor; readonly name: string | undefined }>();
  /** The stand-in for the gradient of each tensor whose gradient is carried. Zeros stand for none. */
  readonly gradients = new Map<Tensor, Tensor>();
  readonly #fields: StandIn[] = [];
  readonly #recordings: Recording[] = [];
  readonly #assignments: Assignment[] = [];
  readonly #gradientUses = new Map<Tensor, GradientUse>();

  /** A field that holds a tensor which is `named` as state is carried even if nothing reads it. */
  constructor(
    private readonly inputs: Inputs,
    private readonly named: ReadonlyMap<Tensor, string>,
  ) {}

  /** Whether a field is carried. */
  has(place: Place): boolean {
    return this.#fields.some((field) => isAt(field, place));
  }

  /** Whether a call may begin with no gradient for a tensor, where the program has zeros. */
  mayLackGradient(tensor: Tensor): boolean {
    const use = this.#gradientUses.get(tensor);
    return this.gradients.has(tensor) && !!use && (use.wasNull || use.isCleared);
  }

  /** Calls `body` with the stand-ins in their places. If it `dropsGradients`, those that may be lacking are null. */
  during<Result>(body: () => Result, dropsGradients = false): Result {
    const gradients = [...this.gradients].map(([holder, gradient]) => ({
      holder,
      key: "grad",
      tree: dropsGradients && this.mayLackGradient(holder) ? null : gradient,
    }));
    const places = [...this.#fields, ...gradients];
    const earlier = places.map(({ holder, key }) => Reflect.get(holder, key));
    try {
      for (const { holder, key, tree } of places) Reflect.set(holder, key, tree);
      return body();
    } finally {
      for (const [i, { holder, key }] of places.entries()) Reflect.set(holder, key, earlier[i]);
    }
  }

  /** Makes the stand-ins that one more trace has shown to be missing, and says whether there were any. */
  learnFrom(recording: Recording): boolean {
    const count = this.#fields.length + this.gradients.size;
    this.#learnFields(recording);
    this.#learnGradients(recording);
    return this.#fields.length + this.gradients.size > count;
  }

  #learnFields(recording: Recording): void {
    this.#recordings.push(recording);
    this.#assignments.push(...assignmentsOf(recording));
    for (const assignment of this.#assignments) {
      const { holder, key, earlier } = assignment;
      // Nothing shows which items of an array are read.
      const isRead = Array.isArray(holder) || this.#recordings.some(({ trace }) => trace.watch.hasRead(assignment));
      const isNamed = earlier instanceof Tensor && this.named.has(earlier);
      if (!isRead && !isNamed && !this.has(assignment)) continue;
      assertSameForm(assignment);
      if (this.has(assignment)) continue;
      // The field may share its first tensor with another field, which it then parts from.
      const tree = mapLeaves(earlier, (leaf, path) => {
        if (!(leaf instanceof Tensor)) return leaf;
        const copy = leaf.detach().clone();
        const name = Array.isArray(holder) ? undefined : [String(key), ...path].join(".");
        this.origins.set(copy, this.origins.get(leaf) ?? { original: leaf, name });
        return copy;
      });
      this.#fields.push({ holder, key, tree });
    }
  }

  #learnGradients({ trace, effects }: Recording): void {
    const written = new Map(effects.map(({ position, grad }) => [position, grad]));
    for (const [position, outsider] of trace.outsiders.entries()) {
      const tensor = this.inputs.tensorOf(outsider);
      if (outsider.grad === "untouched" || this.inputs.has(tensor)) continue;
      const unused = { isRead: false, isSet: false, isCleared: false, wasNull: !tensor.grad };
      const use = this.#gradientUses.get(tensor) ?? unused;
      this.#gradientUses.set(tensor, use);
      use.isRead ||= !!outsider.dependsOnGrad;
      use.isSet ||= !!written.get(position);
      use.isCleared ||= written.get(position) === null;
      const changes = use.isSet || (use.isCleared && !use.wasNull);
      if (use.isRead && changes && !this.gradients.has(tensor)) {
        this.gradients.set(tensor, tensor.grad ?? zerosLike(tensor));
      }
    }
  }
}
