// Turns tracing on and off. Traces nest: each that is open sees everything.
import type { Candidate, Match } from "../matcher.js";
import { annotate } from "../metadata.js";
import type { Rule } from "../rule.js";
import { assertNode, type UOp } from "../uop.js";
import { graphsIn, Recording, type StageResult, type Trace } from "./recording.js";
import { siteOf } from "./sites.js";

/** How much a trace keeps. */
export interface TraceOptions {
  /** Rewrites after this many are counted but not kept, which bounds memory. The default is 100,000. */
  readonly maxRewrites?: number;
}

interface Identity {
  readonly key: string;
  readonly name: string;
  readonly definedAt: string | undefined;
}

/** Runs rules and rewriters in the open traces' sight. */
class Tracer {
  readonly recordings = new Set<Recording>();
  private readonly identities = new WeakMap<object, Identity>();
  private readonly passes = new WeakMap<object, number>();
  private passCount = 0;
  private current: { readonly root: UOp; readonly pass: number } | undefined;
  /** The time given to rules so far, so that a rule is not charged for those that it runs. */
  private charged = 0;

  /** Tries the candidates in order, in place of the matcher whose rules are `rules`. */
  match<Context>(
    candidates: readonly Candidate<Context>[],
    node: UOp,
    context: Context,
    rules: readonly Rule<Context>[],
  ): Match<Context> | undefined {
    const { current } = this;
    // A matcher that a rule calls is not at work on this graph.
    this.current = undefined;
    try {
      for (const candidate of candidates) {
        const { rule } = candidate;
        const identity = this.identify(rule, rules);
        const start = performance.now() - this.charged;
        const result = candidate.step([node], context);
        const milliseconds = Math.max(0, performance.now() - this.charged - start);
        this.charged += milliseconds;
        const change = result && {
          before: node,
          after: result,
          ...(current ?? { root: node, pass: this.passCount++ }),
        };
        for (const recording of this.recordings) {
          const tally = recording.attempt(identity.key, identity, milliseconds);
          if (change) recording.rewrite(tally, change);
        }
        if (result) return { rule, result };
      }
      return undefined;
    } finally {
      this.current = current;
    }
  }

  /** Runs a rewriter on a graph. */
  walk(rewrite: (root: UOp) => UOp, root: UOp): UOp {
    const { current } = this;
    const pass = this.passes.get(rewrite) ?? this.passCount++;
    this.passes.set(rewrite, pass);
    this.current = { root, pass };
    try {
      const result = rewrite(root);
      for (const recording of this.recordings) recording.latest = result;
      return result;
    } finally {
      this.current = current;
    }
  }

  section(name: string): void {
    for (const recording of this.recordings) recording.section(name);
  }

  stage(name: string, result: StageResult, detail: unknown): void {
    for (const root of graphsIn(result)) assertNode(root, "traceStage");
    for (const recording of this.recordings) recording.stage(name, result, detail);
  }

  private identify<Context>(rule: Rule<Context>, siblings: readonly Rule<Context>[]): Identity {
    let identity = this.identities.get(rule);
    if (!identity) {
      const definedAt = siteOf(rule, siblings);
      identity = { key: `${definedAt} ${rule.name}`, name: rule.name, definedAt };
      this.identities.set(rule, identity);
    }
    return identity;
  }
}

let tracer: Tracer | undefined;

/** The tracer, while a trace is on. */
export const activeTracer = (): Tracer | undefined => tracer;

/** Whether a trace is on, for callers that must do work to have something to show. */
export const isTracing = (): boolean => tracer !== undefined;

/** Annotates a node for the trace's sake. Does nothing unless a trace is on. */
export function traceNote(node: UOp, metadata: Readonly<Record<string, string>>): void {
  if (tracer) annotate(node, metadata);
}

/** Starts a new section of the trace, such as one kernel's. Does nothing unless a trace is on. */
export function traceSection(name: string): void {
  tracer?.section(name);
}

/**
 * Ends a stage of the trace, which holds the rewrites since the last one, and returns `result`. `detail` is plain data
 * to show beside the name. Does nothing else unless a trace is on.
 */
export function traceStage<Result extends StageResult>(name: string, result: Result, detail?: unknown): Result {
  tracer?.stage(name, result, detail);
  return result;
}

/** Starts a trace that spans awaits, and so sees whatever else runs meanwhile. The function that it gives ends it. */
export function startTrace({ maxRewrites = 100_000 }: TraceOptions = {}): () => Trace {
  if (typeof maxRewrites !== "number" || !(maxRewrites >= 0)) {
    throw new RangeError(`trace: maxRewrites must be a number that is 0 or more, but is ${maxRewrites}`);
  }
  const recording = new Recording(maxRewrites);
  tracer ??= new Tracer();
  tracer.recordings.add(recording);
  return () => {
    tracer?.recordings.delete(recording);
    if (tracer?.recordings.size === 0) tracer = undefined;
    return recording.finish();
  };
}

/**
 * Runs a synchronous function, and gives its `result` with a record of each stage and rewrite on the way. A tensor is
 * compiled when a read starts, so `trace(() => t.data())` sees all of that, and `result` is the read's promise.
 */
export function trace<Result>(work: () => Result, options?: TraceOptions): Trace & { readonly result: Result } {
  if (typeof work !== "function") throw new TypeError(`trace: expected a function, but got ${String(work)}`);
  if (Reflect.get(work, Symbol.toStringTag) === "AsyncFunction") {
    throw new TypeError("trace: the function must not be async; return the promise, and await the trace's `result`");
  }
  const stop = startTrace(options);
  try {
    const result = work();
    return { ...stop(), result };
  } catch (error) {
    stop();
    throw error;
  }
}
