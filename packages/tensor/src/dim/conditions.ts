// What a trace assumes of its dynamic sizes. Whatever their limits do not prove is checked in each call.
import { ShapeError } from "@weft/uop";
import { TraceError } from "../errors.js";
import { areRelated, compareSizes, type SizeRelation } from "./arithmetic.js";
import { type Binding, NO_DIMS } from "./binding.js";
import { type Dim, type SizeLike, type Sizes, sizeFor, substituted } from "./dim.js";

/** The conditions that ops have put on the Dims of one trace. */
export class Conditions {
  /** Each gives the error for a call that the function refuses. */
  readonly checks = new Map<string, (binding: Binding) => Error | undefined>();
  /** A call that fails one of these needs another trace. */
  readonly guards: ((binding: Binding) => boolean)[] = [];

  /** `binding` is that of the call that is traced. */
  constructor(readonly binding: Binding) {}

  /** Whether the trace holds for a call. */
  covers(binding: Binding): boolean {
    return this.guards.every((guard) => guard(binding));
  }

  /** Throws if the function refuses the sizes of a call. */
  check(binding: Binding): void {
    for (const check of this.checks.values()) {
      const error = check(binding);
      if (error) throw error;
    }
  }
}

let current = /* @__PURE__ */ new Conditions(NO_DIMS);
let aliases: ReadonlyMap<Dim, SizeLike> = /* @__PURE__ */ new Map();

/** The Dims of the call for which code is running. */
export const currentBinding = (): Binding => current.binding;

/** Runs code that may use the Dims of a call, and gathers its conditions. */
export function gathering<Result>(conditions: Conditions, body: () => Result): Result {
  const earlier = current;
  current = conditions;
  try {
    return body();
  } finally {
    current = earlier;
  }
}

/** Runs a jitted function inside another's trace. Those of its Dims that the other lacks stand for the given sizes. */
export function aliasing<Result>(sizes: ReadonlyMap<Dim, SizeLike>, body: () => Result): Result {
  const earlier = aliases;
  aliases = new Map([...earlier, ...sizes]);
  try {
    return body();
  } finally {
    aliases = earlier;
  }
}

/** A size that a user gave, in terms of the running trace's Dims. Throws, naming the op, if it has no value there. */
export function usable(name: string, size: SizeLike): SizeLike {
  if (typeof size === "number") return size;
  const foreign = [...size.declared].filter(([key, each]) => current.binding.dims.get(key) !== each);
  if (foreign.length === 0) return sizeFor(size.node);
  const sizes = foreign.map(([key, each]): [Dim, SizeLike] => {
    const alias = aliases.get(each);
    if (alias !== undefined) return [each, alias];
    throw new TraceError(
      `${name}: the Dim ${key} has a value only inside a jitted function whose { dynamic } option names it`,
    );
  });
  return substituted(size, new Map(sizes));
}

const keyOf = (size: SizeLike): string => (typeof size === "number" ? String(size) : size.key);

/** Keeps no more of an error than a later call needs, since its stack holds the trace's tensors. */
function repeating({ constructor: type, message }: Error): (binding: Binding) => Error {
  return (binding) => Reflect.construct(type, [binding.explain(message)]);
}

function addCheck(a: SizeLike, relation: SizeRelation, b: SizeLike, refuse: (binding: Binding) => Error): void {
  current.checks.set(`${keyOf(a)} ${relation} ${keyOf(b)}`, (binding) =>
    areRelated(binding.numberOf(a), relation, binding.numberOf(b)) ? undefined : refuse(binding),
  );
}

/** Whether a relation is still to be checked in each call. If it never holds, this throws. */
function isOpen(a: SizeLike, relation: SizeRelation, b: SizeLike, refusal: () => Error): boolean {
  const verdict = compareSizes(a, relation, b);
  if (verdict === false) throw refusal();
  return verdict === undefined && !current.checks.has(`${keyOf(a)} ${relation} ${keyOf(b)}`);
}

/**
 * Throws the refusal unless two sizes are so related. Where that depends on a Dim, each call of the jitted function
 * checks it before anything runs, and throws an error of the same class and message.
 */
export function requireSizes(a: SizeLike, relation: SizeRelation, b: SizeLike, refusal: () => Error): void {
  if (typeof a === "number" && typeof b === "number") {
    if (!areRelated(a, relation, b)) throw refusal();
    return;
  }
  const left = usable("requireSizes", a);
  const right = usable("requireSizes", b);
  if (isOpen(left, relation, right, refusal)) addCheck(left, relation, right, repeating(refusal()));
}

/** `requireSizes` for two lists that must be equal. */
export function requireShape(a: Sizes, b: Sizes, refusal: () => Error): void {
  if (a.length !== b.length) throw refusal();
  for (const [axis, size] of a.entries()) if (size !== b[axis]) requireSizes(size, "==", b[axis], refusal);
}

function refusingToBroadcast(repeated: Sizes, message: string): (binding: Binding) => Error {
  return (binding) => {
    if (repeated.every((size) => binding.numberOf(size) !== 1)) return new ShapeError(binding.explain(message));
    return new TraceError(`${binding.explain(message)}. A dynamic size never broadcasts; leave a size of 1 fixed`);
  };
}

/** Requires two sizes that meet in a broadcast to be equal. `repeated` are those that would pass if they were 1. */
export function requireUnrepeated(a: SizeLike, b: SizeLike, repeated: Sizes, message: () => string): void {
  if (isOpen(a, "==", b, () => new ShapeError(message())))
    addCheck(a, "==", b, refusingToBroadcast(repeated, message()));
}

/** Whether two sizes are so related in this call. A jitted function is traced again for a call in which that differs. */
export function guardedRelation(a: SizeLike, relation: SizeRelation, b: SizeLike): boolean {
  const left = usable("guardedRelation", a);
  const right = usable("guardedRelation", b);
  const verdict = compareSizes(left, relation, right);
  if (verdict !== undefined) return verdict;
  const holds = ({ numberOf }: Binding): boolean => areRelated(numberOf(left), relation, numberOf(right));
  const seen = holds(current.binding);
  current.guards.push((binding) => holds(binding) === seen);
  return seen;
}

/** The number that a size is in this call. A jitted function is traced again for a call in which it is another. */
export function guardedSize(size: SizeLike): number {
  const value = current.binding.numberOf(usable("guardedSize", size));
  guardedRelation(size, "==", value);
  return value;
}
