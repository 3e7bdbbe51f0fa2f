// Where the trace and metadata plug in. The core only tests these two variables, so it pays for neither until one is
// used, and a bundle that uses neither holds none of their code.
import type { Candidate, Match } from "./matcher.js";
import type { Rule } from "./rule.js";
import type { UOp } from "./uop.js";

/** What a stage leaves: one graph, several, text such as a kernel's source, or a program that has no text yet. */
export type StageResult = UOp | readonly UOp[] | string | { readonly program: object };

/** Stands between the core and the rules while a trace is on. */
export interface Observer {
  /** Tries the candidates in order, in place of the matcher whose rules are `rules`. */
  match<Context>(
    candidates: readonly Candidate<Context>[],
    node: UOp,
    context: Context,
    rules: readonly Rule<Context>[],
  ): Match<Context> | undefined;
  /** Runs a rewriter on a graph. */
  walk(rewrite: (root: UOp) => UOp, root: UOp): UOp;
  section(name: string): void;
  note(node: UOp, metadata: Readonly<Record<string, string>>): void;
  stage(name: string, result: StageResult, detail: unknown): void;
}

/** Set while a trace is on. */
export let observer: Observer | undefined;

/** Passes a node's metadata on to what takes its place. Set once any node has some. */
export let carry: ((from: UOp, to: unknown) => void) | undefined;

/** Sets or clears `observer`. */
export function setObserver(value: Observer | undefined): void {
  observer = value;
}

/** Sets `carry`. */
export function setCarry(value: typeof carry): void {
  carry = value;
}

/** Whether a trace is on, for callers that must do work to have something to show. */
export const isTracing = (): boolean => observer !== undefined;

/** Annotates a node for the trace's sake. Does nothing unless a trace is on. */
export function traceNote(node: UOp, metadata: Readonly<Record<string, string>>): void {
  observer?.note(node, metadata);
}

/** Starts a new section of the trace, such as one kernel's. Does nothing unless a trace is on. */
export function traceSection(name: string): void {
  observer?.section(name);
}

/**
 * Ends a stage of the trace, which holds the rewrites since the last one, and returns `result`. `detail` is plain data
 * to show beside the name. Does nothing else unless a trace is on.
 */
export function traceStage<Result extends StageResult>(name: string, result: Result, detail?: unknown): Result {
  observer?.stage(name, result, detail);
  return result;
}

/** Gives `to` the metadata of `from`, for code that replaces nodes without a rewrite. Returns `to`. */
export function inheritMetadata<Node extends UOp>(from: UOp, to: Node): Node {
  carry?.(from, to);
  return to;
}
