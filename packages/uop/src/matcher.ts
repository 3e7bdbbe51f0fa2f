// Matching. A pattern becomes a chain of closures, one for each of its parts, that pass nodes on in numbered slots.
// Each calls the rest of the chain, so a commutative part can try its other order when anything later declines.
import { convert, type DType, type Scalar } from "@weft/dtype";
import { RewriteError } from "./errors.js";
import type { Head } from "./head.js";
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
    for (let i = 0; i < repeats.length; i++)
      if (!sameGraph(slots[repeats[i][0]], slots[repeats[i][1]])) return undefined;
    const captures: Captures = {};
    for (let i = 0; i < captured.length; i++) captures[captured[i][0]] = slots[captured[i][1]];
    for (let i = 0; i < guards.length; i++) if (!guards[i](slots, captures, context)) return undefined;
    return finish(slots[0], captures, context);
  };
  return parts.reduceRight((next, part, slot) => compilePart(part, slot, firsts[slot], next), last);
}

/** The step for some variants of a pattern, of which there is at least one. */
export const compile = <Context>(variants: readonly UPat[], finish: Finish<Context>): Step<Context> =>
  variants
    .map((variant) => compileVariant(variant, finish))
    .reduce((first, second) => (slots, context) => first(slots, context) ?? second(slots, context));

const admits = ({ ops, dtypes }: UPat, { op, dtype }: UOp): boolean =>
  (!ops || ops.includes(op)) && (!dtypes || hasType(dtype, dtypes));

/** A rule that may fit the nodes of one operation. */
export class Candidate<Context> {
  #step: Step<Context> | undefined;

  constructor(
    readonly rule: Rule<Context>,
    readonly variants: readonly UPat[],
  ) {}

  /** Whether it may fit a node, going by the operations and types of the first two sources. */
  mayFit({ op, src }: UOp): boolean {
    const fits = (part?: UPat, source?: UOp): boolean => !part || (!!source && admits(part, source));
    return this.variants.some(
      ({ src: parts = [] }) =>
        (fits(parts[0], src[0]) && fits(parts[1], src[1])) ||
        (isCommutative(op) && fits(parts[0], src[1]) && fits(parts[1], src[0])),
    );
  }

  /** Tries the rule on the node in slot 0. It is compiled at the first try. */
  step(slots: UOp[], context: Context): UOp | undefined {
    this.#step ??= compile<Context>(this.variants, (node, captures, given) => apply(this.rule, node, captures, given));
    return this.#step(slots, context);
  }
}

/** The candidates for one head, and those of them that are left once the heads of the first two sources are known. */
interface Bucket<Context> {
  readonly all: readonly Candidate<Context>[];
  readonly bySources: Map<Head | undefined, Map<Head | undefined, readonly Candidate<Context>[]>>;
}

const headAt = ({ src }: UOp, position: number): Head | undefined =>
  position < src.length ? src[position].head : undefined;

function narrow<Context>({ all, bySources }: Bucket<Context>, node: UOp): readonly Candidate<Context>[] {
  const candidates = all.filter((candidate) => candidate.mayFit(node));
  const first = headAt(node, 0);
  bySources.set(first, (bySources.get(first) ?? new Map()).set(headAt(node, 1), candidates));
  return candidates;
}

/** A rule that fired, and the node that it gave. */
export interface Match<Context = unknown> {
  readonly rule: Rule<Context>;
  readonly result: UOp;
}

/** An ordered set of rules. The first that matches a node, and gives a different one, wins. */
export class PatternMatcher<Context = unknown> {
  readonly rules: readonly Rule<Context>[];
  readonly #byOp = new Map<Op, readonly Candidate<Context>[]>();
  readonly #buckets = new Map<Head, Bucket<Context>>();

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
    const bucket = this.#buckets.get(node.head) ?? this.#addBucket(node);
    const tracer = activeTracer();
    if (tracer) return tracer.match(bucket.all, node, context, this.rules);
    if (bucket.all.length === 0) return undefined;
    const candidates = bucket.bySources.get(headAt(node, 0))?.get(headAt(node, 1)) ?? narrow(bucket, node);
    // The slots are this call's own, since a rule may use the matcher that it is in.
    const slots = [node];
    for (let i = 0; i < candidates.length; i++) {
      const result = candidates[i].step(slots, context);
      if (result) return { rule: candidates[i].rule, result };
    }
    return undefined;
  }

  #addBucket(node: UOp): Bucket<Context> {
    const all = this.#candidatesFor(node.op).filter(({ variants }) => variants.some((each) => admits(each, node)));
    const bucket = { all, bySources: new Map() };
    this.#buckets.set(node.head, bucket);
    return bucket;
  }

  #candidatesFor(op: Op): readonly Candidate<Context>[] {
    const hasOp = ({ ops }: UPat): boolean => !ops || ops.includes(op);
    const candidates =
      this.#byOp.get(op) ??
      this.rules
        .filter(({ pattern }) => hasOp(pattern))
        .map((rule) => new Candidate(rule, rule.pattern.variants().filter(hasOp)));
    this.#byOp.set(op, candidates);
    return candidates;
  }
}
