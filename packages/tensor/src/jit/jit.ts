import { sizeNode } from "@weft/uop/internal";
import { assertSynchronous } from "../autograd/mode.js";
import { NO_DIMS } from "../dim/binding.js";
import { aliasing, usable } from "../dim/conditions.js";
import { Dim, type SizeLike } from "../dim/dim.js";
import { TraceError } from "../errors.js";
import { assertNoExtra, readOptions } from "../ops/arguments.js";
import { currentTrace } from "./current.js";
import { type Dynamic, DynamicArguments, declarationsOf } from "./dynamic.js";
import { differenceOf, type Fingerprint } from "./fingerprint.js";
import { type Call, Recording, treeOf } from "./recording.js";
import { Replay } from "./replay.js";
import { ArgumentSignature, areAlike, haveSameForm, type Signature } from "./signature.js";
import { mapTensors } from "./tree.js";
import type { Place } from "./watch.js";

const SIGNATURES_KEPT = 128;
const VARIANTS_KEPT = 8;
const RETRACES_BEFORE_WARNING = 8;

interface Variant<Result> {
  readonly replay: Replay<Result>;
  /** The signature of the arguments and the carried fields together, if there are such fields. */
  readonly signature: Signature | undefined;
  /** Kept until a second trace has agreed with it. */
  fingerprint: Fingerprint | undefined;
}

/** What is known about the calls that have one signature. */
interface Entry<Result> extends Signature {
  variants: readonly Variant<Result>[];
  /** Fields in which one call leaves tensors for the next. Their values count as arguments. */
  carried: readonly Place[];
  /** How many calls in a row have found no variant. */
  misses: number;
}

/** The options of `jit`. */
export interface JitOptions {
  /** The sizes that change from call to call, with an entry for each argument. One trace and its kernels serve them all. */
  readonly dynamic?: readonly Dynamic[];
}

/** A tree with `Size` in the place of each Dim. Instances stay as they are. */
type WithSizes<Tree, Size> = Tree extends Dim
  ? Size
  : Tree extends readonly unknown[] | Record<string, unknown>
    ? { [Key in keyof Tree]: WithSizes<Tree[Key], Size> }
    : Tree;

/** A function's arguments as its caller has them: a number for each Dim, or inside another trace that one's Dim. */
type Given<Args extends unknown[]> = { [Position in keyof Args]: WithSizes<Args[Position], SizeLike> };

/** A function's result as its caller has it: a number for each Dim. */
type Returned<Result> = WithSizes<Result, number>;

/**
 * Makes a synchronous function of tensors quick to call again. For each signature it is traced in the first two calls,
 * which must agree, and then replayed. Writes to tensors, to `grad` and to the fields of arguments and modules replay,
 * and closed-over tensors are read at each call. Every plain value is part of the signature, and so is every size:
 * declare those that change as `dynamic`, and pass any other changing number as a tensor of no dimensions.
 */
export function jit<Args extends unknown[], Result>(fn: (...args: Args) => Result): (...args: Args) => Result;
export function jit<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  options?: JitOptions,
): (...args: Given<Args>) => Returned<Result>;
export function jit(fn: (...args: unknown[]) => unknown, options?: JitOptions): (...args: unknown[]) => unknown {
  if (typeof fn !== "function") throw new TypeError(`jit: expected a function, but got ${String(fn)}`);
  assertNoExtra("jit", arguments, 2);
  return jitted(fn, "verified", options);
}

/** `jit` for a library's own function, whose closure holds nothing that changes. It is traced once for each signature. */
export const trustedJit = <Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  options?: JitOptions,
): ((...args: Args) => Result) => jitted(fn, "trusted", options);

/**
 * `trustedJit` for a function of one of several owners, such as the blocks of a model, with one trace for all that are
 * alike. `describe` gives the tree that takes an owner's place among the arguments. It must hold every tensor that the
 * function reaches through the owner, and whatever else could make a trace differ: the owner's fields are not watched.
 */
export function sharedJit<Owner, Args extends unknown[], Result>(
  fn: (owner: Owner, ...args: Args) => Result,
  describe: (owner: Owner) => unknown,
  options?: JitOptions,
): (owner: Owner, ...args: Args) => Result {
  function withOwner(this: Owner, _description: unknown, ...args: Args): Result {
    return fn(this, ...args);
  }
  const shared = jitted(withOwner, "shared", options);
  return (owner, ...args) => shared.call(owner, describe(owner), ...args);
}

function jitted<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  kind: "verified" | "trusted" | "shared",
  options: JitOptions | undefined,
): (...args: Args) => Result {
  const declarations = declarationsOf(readOptions("jit", options, ["dynamic"]).dynamic ?? []);
  const name = fn.name || "a function";
  const verifies = kind === "verified";
  const isShared = kind === "shared";
  /** The most recently used first. */
  const entries: Entry<Result>[] = [];
  // A user can do nothing about the traces of a library's own function.
  let hasWarned = !verifies;

  function warnOfTraces(count: number, reason: string): void {
    if (hasWarned || count < RETRACES_BEFORE_WARNING) return;
    hasWarned = true;
    console.warn(`jit: ${name} was traced ${count} times because ${reason}`);
  }

  function newEntry({ form, numbers }: Signature): Entry<Result> {
    const entry = { form, numbers, variants: [], carried: [], misses: 0 };
    warnOfTraces(
      entries.filter((other) => haveSameForm(other, entry)).length + 1,
      "a number among its arguments changes; pass it as a tensor of no dimensions, or declare it dynamic",
    );
    return entry;
  }

  function entryFor(signature: Signature): Entry<Result> {
    const known = entries.findIndex((each) => areAlike(each, signature));
    const entry = entries[known] ?? newEntry(signature);
    for (let i = known < 0 ? Math.min(entries.length, SIGNATURES_KEPT - 1) : known; i > 0; i--)
      entries[i] = entries[i - 1];
    entries[0] = entry;
    return entry;
  }

  function invoke(self: unknown, args: readonly unknown[]): Result {
    // A cast, since these are the caller's arguments, or a copy of them.
    const result = fn.apply(self, args as Args);
    assertSynchronous(result, "jit");
    return result;
  }

  const record = (call: Call): Recording<Result> => new Recording(call, (args) => invoke(call.self, args));

  function addVariant(entry: Entry<Result>, call: Call, whole: Signature | undefined): Variant<Result> {
    const obstacle = entry.variants[0]?.replay.obstacleTo(call) ?? "what it reads or writes";
    warnOfTraces(
      ++entry.misses,
      `${obstacle} changes from call to call; keep that in a tensor, and update it in place`,
    );
    const recording = record(call);
    const variant = {
      fingerprint: verifies ? recording.fingerprint() : undefined,
      replay: new Replay(recording),
      signature: whole && { form: whole.form, numbers: whole.numbers },
    };
    const { isRepeatable, carried } = recording.mutations;
    const isNew = (place: Place): boolean =>
      !call.carried.some(({ holder, key }) => holder === place.holder && key === place.key);
    entry.carried = [...call.carried, ...carried.filter(isNew).map(({ holder, key }) => ({ holder, key }))];
    if (entry.carried.length > call.carried.length) entry.variants = [];
    else if (isRepeatable) entry.variants = [variant, ...entry.variants].slice(0, VARIANTS_KEPT);
    return variant;
  }

  /** A closure's variables cannot be watched, but one that changes from call to call shows in a second trace. */
  function verify(variant: Variant<Result>, call: Call): void {
    const difference = variant.fingerprint && differenceOf(variant.fingerprint, record(call).fingerprint());
    if (difference) {
      throw new TraceError(
        `jit: ${name} ${difference} when it was called again in the same way, so a replay would be wrong. ` +
          "Pass what changes as an argument, or keep it in a tensor and update that in place",
      );
    }
    variant.fingerprint = undefined;
  }

  /** Runs the function as a part of another's trace, with the sizes that it has there. */
  function inline(self: unknown, args: readonly unknown[]): Result {
    if (declarations.length === 0) return invoke(self, args);
    const { sizes, numbers } = new DynamicArguments(declarations, args);
    // A function that is written for a Dim may call its methods, so a number comes as a Dim that never changes.
    const copies = new Map<object, object>();
    const given = [...numbers.keys()].some((holder) => holder !== args)
      ? mapTensors(args, (tensor) => tensor, copies)
      : [...args];
    for (const [holder, dims] of numbers) {
      for (const key of Object.keys(dims)) {
        const size: SizeLike = Reflect.get(holder, key);
        if (typeof size === "number") Reflect.set(copies.get(holder) ?? given, key, Dim.of(sizeNode(size)));
      }
    }
    return aliasing(sizes, () =>
      mapTensors(
        invoke(self, given),
        (tensor) => tensor,
        undefined,
        (size) => usable("jit", size),
      ),
    );
  }

  return function (this: unknown, ...args) {
    if (currentTrace()) return inline(this, args);
    const standIns = declarations.length > 0 ? new DynamicArguments(declarations, args) : undefined;
    const own = new ArgumentSignature(args, isShared ? undefined : this, standIns);
    const entry = entryFor(own);
    const { carried } = entry;
    const whole =
      carried.length > 0 ? new ArgumentSignature([args, treeOf({ args: [], carried })], this, standIns) : undefined;
    const { tensors } = whole ?? own;
    const call = { self: this, isShared, args, carried, tensors, standIns, binding: standIns?.binding() ?? NO_DIMS };
    const known = entry.variants.find(
      ({ signature, replay }) => (!signature || (whole && areAlike(signature, whole))) && !replay.obstacleTo(call),
    );
    if (known) {
      verify(known, call);
      entry.misses = 0;
    }
    return (known ?? addVariant(entry, call, whole)).replay.call(call);
  };
}
