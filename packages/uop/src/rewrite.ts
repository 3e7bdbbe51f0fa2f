// Rewriting a graph to a fixed point, on a stack of its own.
import { RewriteError } from "./errors.js";
import type { UOpLike } from "./indices.js";
import { PatternMatcher } from "./matcher.js";
import { inheritMetadata } from "./notes.js";
import { activeTracer } from "./trace/trace.js";
import { assertNode, interned, interning, type UOp } from "./uop.js";

/** How `graphRewrite` goes about it. */
export interface RewriteOptions<Context> {
  /** "bottom-up", the default, shows a rule only sources that no rule fits. "top-down" tries each node first. */
  readonly direction?: "bottom-up" | "top-down";
  /** Passed to every rule. */
  readonly context?: Context;
}

interface Frame {
  readonly node: UOp;
  /** The results for the sources so far. */
  readonly src: UOp[];
  /** The node whose result will be this one's too. */
  successor?: UOp;
  /** The rule that gave the successor, if one did. */
  rule?: string;
}

/** How many rewrites may wait on one another, beyond a few for each node, before the rules are taken never to stop. */
const MAX_NESTING = 10_000;

function noFixedPoint(frames: readonly Frame[], node: UOp, isCycle: boolean): RewriteError {
  const rules = [...new Set(frames.flatMap(({ rule }) => rule ?? []))];
  const names = rules.map((name) => `"${name}"`).join(" and ");
  const fault = rules.length === 1 ? "keeps firing" : isCycle ? "undo each other" : "keep firing";
  return new RewriteError(`no fixed point: ${names} ${fault} on ${node}`, rules, node);
}

/** The nodes that a walk is in the middle of. */
class Path {
  readonly frames: Frame[] = [];
  /** Those on which a rule has fired. */
  readonly waiting = new Set<UOp>();
  #rootSize = 0;

  constructor(private readonly root: UOp) {}

  /** Notes that a rule has fired on a node, and throws if that shows that the rules never stop. */
  wait(node: UOp): void {
    if (this.waiting.has(node) || this.waiting.size > MAX_NESTING) this.#assertEnds(node);
    this.waiting.add(node);
  }

  #assertEnds(node: UOp): void {
    const { frames, waiting, root } = this;
    if (waiting.has(node)) {
      throw noFixedPoint(frames.slice(frames.findIndex((frame) => frame.rule && frame.node === node)), node, true);
    }
    this.#rootSize ||= root.toposort().length;
    if (waiting.size > MAX_NESTING + 4 * this.#rootSize) {
      throw noFixedPoint(frames.slice(-MAX_NESTING / 2), frames.find(({ rule }) => rule)?.node ?? root, false);
    }
  }
}

/** Takes the results for a frame's sources, as far as they are known. Gives the first source that has none. */
function gather({ node, src }: Frame, results: ReadonlyMap<UOp, UOp>): UOp | undefined {
  while (src.length < node.src.length) {
    const result = results.get(node.src[src.length]);
    if (!result) return node.src[src.length];
    src.push(result);
  }
  return undefined;
}

/** A binder declares its ranges and AFTER names one, so those stay ranges even where their uses become constants. */
function keepRanges(node: UOp, src: UOp[], results: ReadonlyMap<UOp, UOp>): void {
  const count = node.op === "AFTER" ? 2 : node.bound.length;
  for (let i = 0; i < count; i++) {
    const range = node.src[i];
    if (range.op !== "RANGE" || src[i].op === "RANGE") continue;
    src[i] = interned(range.withSources(range.src.map((extent) => results.get(extent) ?? extent)));
  }
}

interface Rules {
  match(node: UOp, context: never): { readonly rule: { readonly name: string }; readonly result: UOp } | undefined;
}

/** One rewrite, which keeps its results from one root to the next. */
class Walker {
  constructor(
    private readonly rules: Rules | undefined,
    private readonly context: unknown,
    private readonly results = new Map<UOp, UOp>(),
    private readonly isTopDown = false,
  ) {}

  walk(root: UOp): UOp {
    return this.results.get(root) ?? this.#descend(root);
  }

  #descend(root: UOp): UOp {
    const { results } = this;
    const path = new Path(root);
    const { frames } = path;
    this.#enter(path, root);
    for (;;) {
      const frame = frames[frames.length - 1];
      const { node, src } = frame;
      if (!frame.successor) {
        const needed = gather(frame, results);
        if (needed) {
          this.#enter(path, needed);
          continue;
        }
        if (node.bound.length > 0 || node.op === "AFTER") keepRanges(node, src, results);
        const rebuilt = interned(node.withSources(src));
        if (rebuilt !== node) frame.successor = rebuilt;
        else if (!this.isTopDown) this.#fire(path, frame);
      }
      const { successor } = frame;
      const known = successor && results.get(successor);
      if (successor && !known) {
        this.#enter(path, successor);
        continue;
      }
      const result = known ?? node;
      results.set(node, result);
      inheritMetadata(node, result);
      if (frame.rule) path.waiting.delete(node);
      frames.pop();
      if (frames.length === 0) return result;
    }
  }

  #enter(path: Path, node: UOp): void {
    const frame: Frame = { node, src: [], successor: undefined, rule: undefined };
    path.frames.push(frame);
    if (this.isTopDown) this.#fire(path, frame);
  }

  #fire(path: Path, frame: Frame): void {
    // A cast, since the context is optional for the sake of the rules that take none.
    const found = this.rules?.match(frame.node, this.context as never);
    if (!found) return;
    path.wait(frame.node);
    frame.rule = found.rule.name;
    frame.successor = found.result;
    inheritMetadata(frame.node, found.result);
  }
}

const observed = (walk: (root: UOp) => UOp, root: UOp): UOp =>
  interning(() => activeTracer()?.walk(walk, root) ?? walk(root));

/** Gives each node its interned form. */
const interner = (): Walker => new Walker(undefined, undefined);

/**
 * A bottom-up rewrite that remembers its results from call to call. Keep one `interning` scope open round all the
 * calls, or equal nodes from different calls may be different objects.
 */
export function rewriter<Context>(matcher: PatternMatcher<Context>, context?: Context): (node: UOp) => UOp {
  const walker = new Walker(matcher, context);
  const walk = (node: UOp): UOp => walker.walk(node);
  return (node) => observed(walk, node);
}

function run<Context>(
  caller: string,
  root: UOp,
  matcher: PatternMatcher<Context>,
  { direction = "bottom-up", context }: RewriteOptions<Context>,
  results?: Map<UOp, UOp>,
): UOp {
  assertNode(root, caller);
  if (!(matcher instanceof PatternMatcher)) throw new TypeError(`${caller}: the rules must be a PatternMatcher`);
  if (direction !== "bottom-up" && direction !== "top-down") {
    throw new TypeError(`${caller}: the direction must be "bottom-up" or "top-down", but is ${direction}`);
  }
  if (direction === "bottom-up") return observed((node) => new Walker(matcher, context, results).walk(node), root);
  // Top-down, rules see sources that the walk has not reached, so those are interned ahead of it.
  const ahead = interner();
  const match = (node: UOp, given: Context) => {
    const found = matcher.match(node, given);
    return found && { rule: found.rule, result: ahead.walk(found.result) };
  };
  return observed((node) => new Walker({ match }, context, results, true).walk(ahead.walk(node)), root);
}

/**
 * Applies rules all over a graph until none fires. Equal nodes are one object, in what the rules see and in the
 * result. Throws a `RewriteError` if the rules loop, or if one throws or changes a node's dtype or shape.
 */
export function graphRewrite<Context, Root extends UOp = UOp>(
  root: Root,
  matcher: PatternMatcher<Context>,
  options?: RewriteOptions<NoInfer<Context>>,
): UOpLike<Root>;
export function graphRewrite<Context>(
  root: UOp,
  matcher: PatternMatcher<Context>,
  options: RewriteOptions<NoInfer<Context>> = {},
): UOp {
  return run("graphRewrite", root, matcher, options);
}

/**
 * Rewrites as `graphRewrite` does, and gives a map from each node of the graph, the root included, to what it became.
 * Top-down, a node that a rule dropped before the walk reached it has no entry.
 */
export function graphRewriteMap<Context>(
  root: UOp,
  matcher: PatternMatcher<Context>,
  options: RewriteOptions<NoInfer<Context>> = {},
): Map<UOp, UOp> {
  return interning(() => {
    const results = new Map<UOp, UOp>();
    run("graphRewriteMap", root, matcher, options, results);
    // A top-down walk knows each node by its interned form.
    const forms = interner();
    const map = new Map<UOp, UOp>();
    for (const node of root.toposort()) {
      const result = results.get(node) ?? results.get(forms.walk(node));
      if (result) map.set(node, result);
    }
    return map;
  });
}
