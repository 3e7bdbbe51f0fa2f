// Rewriting a graph to a fixed point, on a stack of its own.
import { RewriteError } from "./errors.js";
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

/** A binder declares its ranges and AFTER names one, so those stay ranges even where their uses become constants. */
function keepRanges(node: UOp, src: UOp[], results: ReadonlyMap<UOp, UOp>): void {
  const count = node.op === "AFTER" ? 2 : node.bound.length;
  for (let i = 0; i < count; i++) {
    const range = node.src[i];
    if (range.op !== "RANGE" || src[i].op === "RANGE") continue;
    src[i] = interned(range.withSources(range.src.map((extent) => results.get(extent) ?? extent)));
  }
}

function walker(
  match: (node: UOp) => { readonly rule: { readonly name: string }; readonly result: UOp } | undefined,
  results = new Map<UOp, UOp>(),
  isTopDown = false,
): (root: UOp) => UOp {
  return (root) => {
    const known = results.get(root);
    if (known) return known;
    const stack: Frame[] = [];
    const waiting = new Set<UOp>();
    let rootSize = 0;

    const fire = (frame: Frame): boolean => {
      const found = match(frame.node);
      if (!found) return false;
      if (waiting.has(frame.node)) {
        throw noFixedPoint(
          stack.slice(stack.findIndex(({ node, rule }) => rule && node === frame.node)),
          frame.node,
          true,
        );
      }
      if (waiting.size > MAX_NESTING) {
        rootSize ||= root.toposort().length;
        if (waiting.size > MAX_NESTING + 4 * rootSize) {
          throw noFixedPoint(stack.slice(-MAX_NESTING / 2), stack.find(({ rule }) => rule)?.node ?? root, false);
        }
      }
      waiting.add(frame.node);
      frame.rule = found.rule.name;
      frame.successor = found.result;
      inheritMetadata(frame.node, frame.successor);
      return true;
    };

    const enter = (node: UOp): void => {
      const frame: Frame = { node, src: [], successor: undefined, rule: undefined };
      stack.push(frame);
      if (isTopDown) fire(frame);
    };

    enter(root);
    for (;;) {
      const frame = stack[stack.length - 1];
      const { node, src } = frame;
      if (frame.successor || src.length < node.src.length) {
        const needed = frame.successor ?? node.src[src.length];
        const result = results.get(needed);
        if (!result) enter(needed);
        else if (!frame.successor) src.push(result);
        else {
          results.set(node, result);
          inheritMetadata(node, result);
          if (frame.rule) waiting.delete(node);
          stack.pop();
          if (stack.length === 0) return result;
        }
        continue;
      }
      keepRanges(node, src, results);
      const rebuilt = interned(node.withSources(src));
      if (rebuilt !== node) frame.successor = rebuilt;
      else if (isTopDown || !fire(frame)) {
        results.set(node, node);
        frame.successor = node;
      }
    }
  };
}

const observed = (walk: (root: UOp) => UOp, root: UOp): UOp =>
  interning(() => activeTracer()?.walk(walk, root) ?? walk(root));

/**
 * A bottom-up rewrite that remembers its results from call to call. Keep one `interning` scope open round all the
 * calls, or equal nodes from different calls may be different objects.
 */
export function rewriter<Context>(matcher: PatternMatcher<Context>, context?: Context): (node: UOp) => UOp {
  // A cast, since the context is optional for the sake of the rules that take none.
  const walk = walker((node) => matcher.match(node, context as Context));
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
  // A cast, as in `rewriter`.
  const match = (node: UOp) => matcher.match(node, context as Context);
  if (direction === "bottom-up") return observed(walker(match, results), root);
  // Top-down, rules see sources that the walk has not reached, so those are interned ahead of it.
  const intern = walker(() => undefined);
  const matchAndIntern = (node: UOp) => {
    const found = match(node);
    return found && { rule: found.rule, result: intern(found.result) };
  };
  const walk = walker(matchAndIntern, results, true);
  return observed((node) => walk(intern(node)), root);
}

/**
 * Applies rules all over a graph until none fires. Equal nodes are one object, in what the rules see and in the
 * result. Throws a `RewriteError` if the rules loop, or if one throws or changes a node's dtype or shape.
 */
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
    const intern = walker(() => undefined);
    const map = new Map<UOp, UOp>();
    for (const node of root.toposort()) {
      const result = results.get(node) ?? results.get(intern(node));
      if (result) map.set(node, result);
    }
    return map;
  });
}
