// Repeats what a trace wrote to fields, arrays and maps, with each call's own tensors in place of the trace's.

import { isTensor } from "../cell.js";
import type { Binding } from "../dim/binding.js";
import { Dim } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import { TraceError } from "../errors.js";
import type { Tensor } from "../tensor.js";
import { isAnyTensor, isObject, isOpaque, isPlainObject, itemsOf, refill } from "./objects.js";
import type { Trace } from "./trace.js";
import { isContainer, mapTensors } from "./tree.js";
import type { Mutation, Place } from "./watch.js";

/** What differs from one call to the next. */
export interface Actuals {
  /** The arrays and objects among the arguments, in the order of the trace's copies. */
  readonly containers: readonly object[];
  readonly binding: Binding;
  tensor(traced: Tensor): Tensor;
}

/** Makes a value that the trace wrote, for one call. */
type Maker = (actuals: Actuals) => unknown;

const valuesOf = (mutation: Mutation): readonly unknown[] =>
  mutation.kind === "refill" ? mutation.items : mutation.kind === "delete" ? [] : [mutation.value];

const nameOf = (mutation: Mutation): string =>
  mutation.kind === "refill" ? "an array, map or set" : `the field ${String(mutation.key)}`;

/** Whether any object that can be reached from a value passes a test. It does not look into what `stopsAt`. */
function reaches(value: unknown, test: (object: object) => boolean, stopsAt: (object: object) => boolean): boolean {
  const found = new Set([value]);
  for (const each of found) {
    if (isObject(each) && test(each)) return true;
    if (!isObject(each) || isOpaque(each) || ArrayBuffer.isView(each) || stopsAt(each)) continue;
    for (const child of Array.from(itemsOf(each) ?? Object.values(each))) if (isObject(child)) found.add(child);
  }
  return false;
}

/** The writes of one trace. */
export class Mutations {
  /** The trace's tensors among what it wrote. */
  readonly tensors = new Set<Tensor>();
  /** Fields from which it read tensors and to which it wrote others: state that one call leaves for the next. */
  readonly carried: Place[] = [];
  /** Whether a later call can repeat them. It cannot make an object anew. */
  isRepeatable = true;
  /** What they are, as far as it must be the same in another trace. */
  readonly summary: unknown[] = [];
  readonly #writes: ((actuals: Actuals) => void)[] = [];
  readonly #trace: Trace;
  readonly #copies: Map<unknown, number>;
  readonly all: readonly Mutation[];

  /** `copies` are the trace's own arrays and objects for those among the arguments. */
  constructor(trace: Trace, mutations: readonly Mutation[], copies: readonly object[]) {
    this.#trace = trace;
    this.all = mutations;
    this.#copies = new Map(copies.map((copy, position) => [copy, position]));
    // Until a call replaces them, the objects are to hold nothing of the trace's, which may yet throw.
    for (const mutation of mutations) {
      if (this.#copies.has(mutation.holder) || !valuesOf(mutation).some((value) => this.#isTraced(value))) continue;
      if (mutation.kind === "refill") refill(mutation.holder, mutation.earlier);
      else if (mutation.kind === "set") Reflect.set(mutation.holder, mutation.key, mutation.earlier);
      else Reflect.deleteProperty(mutation.holder, mutation.key);
    }
  }

  /** Works out how to repeat them. Throws if one cannot be. */
  prepare(): void {
    for (const mutation of this.all) {
      const [holder, makers] = [
        this.#makerOf(mutation.holder, mutation),
        valuesOf(mutation).map((value) => this.#makerOf(value, mutation)),
      ];
      this.summary.push([nameOf(mutation), mutation.kind === "delete" ? [] : valuesOf(mutation)]);
      this.#writes.push((actuals) => {
        // A cast, since what stands for an object is an object.
        const [object, values] = [holder(actuals) as object, makers.map((make) => make(actuals))];
        if (mutation.kind === "refill") refill(object, values);
        else if (mutation.kind === "delete") Reflect.deleteProperty(object, mutation.key);
        else Reflect.set(object, mutation.key, values[0]);
      });
      if (mutation.kind !== "set" || !mutation.wasRead || this.#copies.has(mutation.holder)) continue;
      const isInstance = (object: object): boolean => !Array.isArray(object) && !isPlainObject(object);
      if (this.#isTraced(mutation.value) && reaches(mutation.earlier, isAnyTensor, isInstance))
        this.carried.push(mutation);
    }
  }

  /**
   * Throws if an argument is also something that the function reached in another way, and it matters that the trace
   * took them for two: one of them is written, or the argument is a key of a map.
   */
  assertApart(args: readonly unknown[], tensors: readonly Tensor[]): void {
    const { reached, mapKeys } = this.#trace.watch;
    const copies = new Map<object, object>();
    for (const item of args) mapTensors(item, (tensor) => tensor, copies);
    const containers = [...copies.keys()];
    const isWritten = (container: object, position: number): boolean =>
      this.all.some(({ holder }) => holder === container || this.#copies.get(holder) === position);
    if (containers.some((container, position) => reached.has(container) && isWritten(container, position))) {
      throw new TraceError(
        "jit: the function writes to an object that it is given and also reaches in another way; use only one",
      );
    }
    if ([...containers, ...tensors].some((object) => mapKeys.has(object))) {
      throw new TraceError(
        "jit: an argument is a key of a Map that the function reads, but a trace sees a stand-in; pass what the Map holds",
      );
    }
  }

  /** Whether a mutation is of an array or object among the arguments. */
  isOfArgument({ holder }: Mutation): boolean {
    return this.#copies.has(holder);
  }

  /** Whether there are any. */
  get isEmpty(): boolean {
    return this.#writes.length === 0;
  }

  /** Does them for one call. */
  apply(actuals: Actuals): void {
    for (const write of this.#writes) write(actuals);
  }

  /** Whether a value is the trace's, or is new and holds something that is. */
  #isTraced(value: unknown): boolean {
    const { known } = this.#trace.watch;
    const { dims } = this.#trace.conditions.binding;
    const isOwn = (object: object): boolean =>
      object instanceof Dim
        ? [...object.declared].every(([name, dim]) => dims.get(name) === dim)
        : isAnyTensor(object) && object.cell.trace === this.#trace;
    return this.#copies.has(value) || reaches(value, isOwn, (object) => known.has(object) && !this.#copies.has(object));
  }

  #makerOf(value: unknown, mutation: Mutation, depth = 0): Maker {
    const position = this.#copies.get(value);
    if (position !== undefined) return ({ containers }) => containers[position];
    if (!this.#isTraced(value)) {
      const isNew =
        isObject(value) && !isOpaque(value) && !Object.isFrozen(value) && !this.#trace.watch.known.has(value);
      if (isNew || typeof value === "function") this.isRepeatable = false;
      return () => value;
    }
    const refuse = (what: string): never => {
      throw new TraceError(
        `jit: the function put ${what} in ${nameOf(mutation)}, which a replay cannot make again; ` +
          "make it before the first call, or return its tensors",
      );
    };
    if (value instanceof Dim) return ({ binding }) => binding.numberOf(value);
    if (isTensor(value, "jit")) {
      if (value.cell.node?.kind === "leaf" && !this.#trace.outsiderOf(value.cell)) refuse("a new parameter");
      if (!value.cell.value) return () => value;
      this.tensors.add(value);
      return (actuals) => actuals.tensor(value);
    }
    if (isContainer(value)) {
      mapTensors(value, (tensor) => this.tensors.add(tensor) && tensor);
      return (actuals) => mapTensors(value, (tensor) => actuals.tensor(tensor), undefined, actuals.binding.numberOf);
    }
    if (depth > 64) refuse("something that contains itself");
    const child = (each: unknown): Maker => this.#makerOf(each, mutation, depth + 1);
    if (Array.isArray(value)) {
      const makers = sizesIn<unknown>(value).map(child);
      return (actuals) => makers.map((make) => make(actuals));
    }
    if (!isPlainObject(value)) return refuse(`a new ${value?.constructor?.name ?? "object"} that holds tensors`);
    const makers = Object.entries(value).map(([key, each]) => [key, child(each)] as const);
    return (actuals) => Object.fromEntries(makers.map(([key, make]) => [key, make(actuals)]));
  }
}
