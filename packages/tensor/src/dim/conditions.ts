// What a trace assumes of its dynamic sizes. Whatever their limits do not prove is checked in each call.
import { ShapeError } from "@weft/uop";
import { TraceError } from "../errors.js";
import { areRelated, compareSizes, type SizeRelation } from "./arithmetic.js";
import { type Binding, NO_DIMS } from "./binding.js";
import { type Dim, type SizeLike, type Sizes, sizeFor, substituted } from "./dim.js";

/** A relation between two sizes, which holds in some calls. */
export interface Condition {
  readonly a: SizeLike;
  readonly relation: SizeRelation;
  readonly b: SizeLike;
}

/** A condition without which the function refuses a call. It keeps no error, whose stack would hold the trace's tensors. */
export interface Requirement extends Condition {
  readonly type: ErrorType;
  readonly message: string;
  /** For sizes that meet in a broadcast, those that would pass if they were 1. */
  readonly repeated?: Sizes;
}

/** A condition, and whether it held in the traced call. */
export interface SizeGuard extends Condition {
  readonly held: boolean;
}

type ErrorType = Error["constructor"];

/** Whether a condition holds in a call. */
export const holdsIn = ({ numberOf }: Binding, { a, relation, b }: Condition): boolean =>
  areRelated(numberOf(a), relation, numberOf(b));

function refusalOf({ type, message, repeated = [] }: Requirement, binding: Binding): Error {
  const explained = binding.explain(message);
  if (repeated.every((size) => binding.numberOf(size) !== 1)) return Reflect.construct(type, [explained]);
  return new TraceError(`${explained}. A dynamic size never broadcasts; leave a size of 1 fixed`);
}

/** The conditions that ops have put on the Dims of one trace. */
export class Conditions {
  readonly requirements = new Map<string, Requirement>();
  /** A call in which one of these comes out otherwise needs another trace. */
  readonly guards: SizeGuard[] = [];

  /** `binding` is that of the call that is traced. */
  constructor(readonly binding: Binding) {}

  /** Whether the trace holds for a call. */
  covers(binding: Binding): boolean {
    return this.guards.every((guard) => holdsIn(binding, guard) === guard.held);
  }

  /** Throws if the function refuses the sizes of a call. */
  check(binding: Binding): void {
    for (const requirement of this.requirements.values()) {
      if (!holdsIn(binding, requirement)) throw refusalOf(requirement, binding);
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

const sizeKey = (size: SizeLike): string => (typeof size === "number" ? String(size) : size.key);
const keyOf = ({ a, relation, b }: Condition): string => `${sizeKey(a)} ${relation} ${sizeKey(b)}`;

function addRequirement(requirement: Requirement): void {
  current.requirements.set(keyOf(requirement), requirement);
}

/** Whether a relation is still to be checked in each call. If it never holds, this throws. */
function isOpen(a: SizeLike, relation: SizeRelation, b: SizeLike, refusal: () => Error): boolean {
  const verdict = compareSizes(a, relation, b);
  if (verdict === false) throw refusal();
  return verdict === undefined && !current.requirements.has(keyOf({ a, relation, b }));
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
  if (!isOpen(left, relation, right, refusal)) return;
  const { constructor: type, message } = refusal();
  addRequirement({ a: left, relation, b: right, type, message });
}

/** `requireSizes` for two lists that must be equal. */
export function requireShape(a: Sizes, b: Sizes, refusal: () => Error): void {
  if (a.length !== b.length) throw refusal();
  for (const [axis, size] of a.entries()) if (size !== b[axis]) requireSizes(size, "==", b[axis], refusal);
}

/** Requires two sizes that meet in a broadcast to be equal. `repeated` are those that would pass if they were 1. */
export function requireUnrepeated(a: SizeLike, b: SizeLike, repeated: Sizes, message: () => string): void {
  if (isOpen(a, "==", b, () => new ShapeError(message())))
    addRequirement({ a, relation: "==", b, type: ShapeError, message: message(), repeated });
}

/** Whether two sizes are so related in this call. A jitted function is traced again for a call in which that differs. */
export function guardedRelation(a: SizeLike, relation: SizeRelation, b: SizeLike): boolean {
  const left = usable("guardedRelation", a);
  const right = usable("guardedRelation", b);
  const verdict = compareSizes(left, relation, right);
  if (verdict !== undefined) return verdict;
  const condition = { a: left, relation, b: right };
  const held = holdsIn(current.binding, condition);
  current.guards.push({ ...condition, held });
  return held;
}

/** The number that a size is in this call. A jitted function is traced again for a call in which it is another. */
export function guardedSize(size: SizeLike): number {
  const value = current.binding.numberOf(usable("guardedSize", size));
  guardedRelation(size, "==", value);
  return value;
}
