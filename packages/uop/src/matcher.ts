// Matching. A pattern becomes a chain of closures, one for each of its parts, that pass nodes on in numbered slots.
// Each calls the rest of the chain, so a commutative part can try its other order when anything later declines.
import { convert, type DType, type Scalar } from "@weft/dtype";
import { RewriteError } from "./errors.js";
import { isCommutative, type Op } from "./ops.js";
import type { UPat } from "./pattern.js";
import type { Rule } from "./rule.js";
import { mayBeSameShape } from "./sizes.js";
import { sameArg, sameGraph } from "./structure.js";
import { activeTracer } from "./trace/trace.js";
import { UOp } from "./uop.js";

type Step<Context> = (slots: UOp[], context: Context) => UOp | undefined;
type Finish<Context> = (node: UOp, captures: Captures, context: Context) => UOp | undefined;

/** The nodes of a match, by name. */
export type Captures = Record<string, UOp>;

/** A last test of a match. */
export type Guard = (slots: UOp[], captures: Captures, context: unknown) => boolean;

function hasValue({ dtype, value }: UOp, wanted: Scalar): boolean {
  if (dtype.kind === "float") return Object.is(value, convert(dtype, wanted));
  return value !== undefined && value <= wanted && value >= wanted;
}

const hasType = (dtype: DType, wanted: readonly DType[]): boolean =>
  wanted.includes(dtype) || (dtype.lanes > 1 && wanted.includes(dtype.element));

/** The step for the part in `slot`. It puts the node's sources in the slots from `first` on. */
function compilePart<Context>(part: UPat, slot: number, first: number, next: Step<Context>): Step<Context> {
  const { ops, dtypes, src, value, conditions } = part;
  if (!ops && !dtypes) return next;
  const only = ops?.length === 1 ? ops[0] : undefined;
  const mayCommute = src?.length !== 0 && ops?.some(isCommutative);
  const { arg, tag, rest } = conditions;
  return (slots, context) => {
    const node = slots[slot];
    if (only ? node.op !== only : ops && !ops.includes(node.op)) return undefined;
    if ((dtypes && !hasType(node.dtype, dtypes)) || (value !== undefined && !hasValue(node, value))) return undefined;
    if (arg !== undefined && !sameArg(arg, node.arg)) return undefined;
    if (tag !== undefined && tag !== (node.tag ?? null)) return undefined;
    if (!src) return next(slots, context);
    if (rest ? node.src.length < src.length : node.src.length !== src.length) return undefined;
    for (let i = 0; i < src.length; i++) slots[first + i] = node.src[i];
    const result = next(slots, context);
    if (result || !mayCommute || !isCommutative(node.op) || node.src[0] === node.src[1]) return result;
    slots[first] = node.src[1];
    if (src.length > 1) slots[first + 1] = node.src[0];
    return next(slots, context);
  };
}

function apply<Context>(rule: Rule<Context>, node: UOp, captures: Captures, context: Context): UOp | undefined {
  let result: unknown;
  try {
    result = rule.rewrite(captures, context);
  } catch (cause) {
    throw new RewriteError(`"${rule.name}" threw on ${node}: ${cause}`, [rule.name], node, { cause });
  }
  if (result === undefined) return undefined;
  let fault: string;
  if (!(result instanceof UOp)) fault = `returned ${result}, which is not a UOp,`;
  else if (result.dtype !== node.dtype) fault = `changed the dtype from ${node.dtype} to ${result.dtype}`;
  else if (mayBeSameShape(result.shape, node.shape)) return sameGraph(result, node) ? undefined : result;
  else fault = `changed the shape from [${node.shape.join(", ")}] to [${result.shape.join(", ")}]`;
  throw new RewriteError(`"${rule.name}" ${fault} on ${node}`, [rule.name], node);
}

function compileVariant<Context>(pattern: UPat, finish: Finish<Context>): Step<Context> {
  const parts = [pattern];
  const firsts: number[] = [];
  const slotOf = new Map<string, number>();
  const repeats: (readonly [number, number])[] = [];
  const guards: Guard[] = [];
  for (const [slot, { src = [], names, conditions }] of parts.entries()) {
    if (conditions.rest) guards.push(conditions.rest.guard(slot, parts.length, src.length));
    firsts.push(parts.length);
    parts.push(...src);
    for (const name of names) {
      const earlier = slotOf.get(name);
      if (earlier === undefined) slotOf.set(name, slot);
      else repeats.push([earlier, slot]);
    }
  }
  const captured = [...slotOf];
  const last: Step<Context> = (slots, context) => {
    for (const pair of repeats) if (!sameGraph(slots[pair[0]], slots[pair[1]])) return undefined;
    const captures: Captures = {};
    for (const entry of captured) captures[entry[0]] = slots[entry[1]];
    for (const fits of guards) if (!fits(slots, captures, context)) return undefined;
    return finish(slots[0], captures, context);
  };
  return parts.reduceRight((next, part, slot) => compilePart(part, slot, firsts[slot], next), last);
}

/** The step for some variants of a pattern, of which there is at least one. */
export const compile = <Context>(variants: readonly UPat[], finish: Finish<Context>): Step<Context> =>
  variants
    .map((variant) => compileVariant(variant, finish))
    .reduce((first, second) => (slots, context) => first(slots, context) ?? second(slots, context));

/** A rule that may fit a node, ready to be tried on it. */
export interface Candidate<Context> {
  readonly rule: Rule<Context>;
  /** Takes the node in slot 0. */
  readonly step: Step<Context>;
}

/** A rule that fired, and the node that it gave. */
export interface Match<Context = unknown> {
  readonly rule: Rule<Context>;
  readonly result: UOp;
}

/** An ordered set of rules. The first that matches a node, and gives a different one, wins. */
export class PatternMatcher<Context = unknown> {
  readonly rules: readonly Rule<Context>[];
  readonly #buckets = new Map<Op, Map<DType, Candidate<Context>[]>>();

  /** A matcher in the list stands for its rules. */
  constructor(rules: readonly (Rule<Context> | PatternMatcher<Context>)[]) {
    this.rules = rules.flatMap((item, position) => {
      if (item instanceof PatternMatcher) return item.rules;
      if (typeof item?.rewrite === "function") return item;
      throw new TypeError(`PatternMatcher: item ${position} is not a rule; make one with rule(name, pattern, rewrite)`);
    });
  }

  /** Tries the rules on one node, and not on its sources. */
  match(node: UOp, context: Context): Match<Context> | undefined {
    const bucket = this.#candidatesFor(node);
    const tracer = activeTracer();
    if (tracer) return tracer.match(bucket, node, context, this.rules);
    // The slots are this call's own, since a rule may use the matcher that it is in.
    const slots = [node];
    for (const { rule, step } of bucket) {
      const result = step(slots, context);
      if (result) return { rule, result };
    }
    return undefined;
  }

  /** The rules that can match a node of this operation and type. They are compiled when the first such node comes. */
  #candidatesFor({ op, dtype }: UOp): readonly Candidate<Context>[] {
    const known = this.#buckets.get(op)?.get(dtype);
    if (known) return known;
    const fits = ({ ops, dtypes }: UPat): boolean => (!ops || ops.includes(op)) && (!dtypes || hasType(dtype, dtypes));
    const candidates: Candidate<Context>[] = [];
    for (const rule of this.rules) {
      const variants = fits(rule.pattern) ? rule.pattern.variants().filter(fits) : [];
      if (variants.length === 0) continue;
      const step = compile<Context>(variants, (node, captures, context) => apply(rule, node, captures, context));
      candidates.push({ rule, step });
    }
    this.#buckets.set(op, (this.#buckets.get(op) ?? new Map()).set(dtype, candidates));
    return candidates;
  }
}
