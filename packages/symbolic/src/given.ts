// Simplifying under an assumption. Comparisons that it decides become constants, and an expression that it limits gets
// a stand-in with those limits, so that every rule can use them.
import { DTypeError, dtypes } from "@weft/dtype";
import { range, UOp } from "@weft/uop";
import { assertNode, mapGraph } from "@weft/uop/internal";
import { bounds } from "./bounds/bounds.js";
import { clausesOf } from "./clauses.js";
import { operandsOf } from "./division.js";
import { split } from "./factor.js";
import { type Claim, claimOf, factsOf, judge } from "./facts.js";
import { highest, lowest } from "./inequality.js";
import {
  fromLinear,
  isLinear,
  type LinearForm,
  linearForm,
  plus,
  scaled,
  shifted,
  TOO_LARGE,
  termForm,
  times,
} from "./linear.js";
import { simplify, symbolic } from "./simplify.js";
import { exchange, isArithmetic, nameFor, rewriteAndRestore } from "./stand-in.js";

function assertCondition(condition: UOp, caller: string): void {
  assertNode(condition, caller);
  if (condition.dtype !== dtypes.bool || condition.shape.length > 0) {
    throw new DTypeError(
      `${caller}: a condition must be one bool, but ${condition} is ${condition.dtype} of shape [${condition.shape}]`,
    );
  }
}

/** A condition as claims that are all true just when it holds. */
function claimsOf(condition: UOp): Claim[] {
  return clausesOf(condition, "AND").flatMap((clause) =>
    clause.op === "NOT" ? clausesOf(clause.src[0], "OR").map((each) => claimOf(each, false)) : claimOf(clause, true),
  );
}

function withVerdicts(root: UOp, known: readonly Claim[]): UOp {
  const visit = (node: UOp, src: UOp[]): UOp => {
    const isCondition = node.dtype === dtypes.bool && node.shape.length === 0;
    const verdict = isCondition ? judge({ clause: node, holds: true }, known) : undefined;
    if (verdict !== undefined) return UOp.const(dtypes.bool, verdict);
    return isArithmetic(node) ? node.withSources(src) : node;
  };
  return mapGraph(root, visit, isArithmetic);
}

/** An atom, the expression in a stand-in that replaces it, the stand-in, and what that stands for. */
interface Narrowing {
  readonly atom: UOp;
  readonly replacement: UOp;
  readonly standIn: UOp;
  readonly meaning: UOp;
}

/** A variable for a sum, within the limits that the facts put on it. */
function limited(sum: LinearForm, facts: readonly LinearForm[]): UOp | undefined {
  const meaning = fromLinear(sum);
  let { min, max } = bounds(meaning);
  for (const fact of facts) {
    const [low, high] = [lowest(plus(sum, fact, -1)), highest(plus(sum, fact))];
    if (low > min) min = low;
    if (high < max) max = high;
  }
  return min <= max ? UOp.variable(nameFor(meaning), min, max, meaning.dtype) : undefined;
}

/** The ways in which one fact, with the others, narrows what its atoms can be. */
function* narrowingsOf(fact: LinearForm, facts: readonly LinearForm[]): Generator<Narrowing> {
  for (const { atom, factor } of fact.terms) {
    const alone = limited(termForm(atom), facts);
    if (alone) yield { atom, replacement: alone, standIn: alone, meaning: atom };
    if (fact.terms.length === 1 || Math.abs(factor) !== 1 || atom.dtype !== dtypes.index) continue;
    // The atom is what is left of the whole sum, whose limits are known, once the other terms are taken away.
    const sum = scaled({ terms: fact.terms, constant: 0 }, factor);
    const whole = limited(sum, facts);
    const others = fromLinear(plus(sum, termForm(atom), -1));
    if (whole) yield { atom, replacement: whole.sub(others), standIn: whole, meaning: fromLinear(sum) };
    // A number from 0 up to an expression is what a range is.
    const extent = shifted(plus(fact, termForm(atom)), 1);
    if (factor > 0 || extent === TOO_LARGE || !alone || bounds(alone).min < 0) continue;
    const turn = range(nameFor(atom), fromLinear(extent));
    yield { atom, replacement: turn, standIn: turn, meaning: atom };
  }
}

/** The node where `x % c == r` is known: `x` is then `q * c + r`, and what is left of `q * c` at the end is `x - r`. */
function withRemainder(node: UOp, { clause, holds }: Claim): UOp | undefined {
  if (clause.op !== (holds ? "EQ" : "NE") || clause.src[0].dtype !== dtypes.index) return undefined;
  const [remainder, rest] = clause.src[0].op === "CONST" ? clause.src.toReversed() : clause.src;
  const [x, divisor] = operandsOf("FLOOR_MOD", remainder) ?? [];
  const atom = x?.terms.find(({ factor }) => factor === 1)?.atom;
  if (!x || !divisor || !atom || rest.op !== "CONST") return undefined;
  const meaning = remainder.replace({ op: "FLOOR_DIV" });
  const standIn = UOp.variable(nameFor(meaning), bounds(meaning).min, bounds(meaning).max);
  const [multiple, known] = [times(termForm(standIn), divisor), shifted(x, -Number(rest.value))];
  const replacement = plus(plus(multiple, known, -1), termForm(atom));
  if (replacement === TOO_LARGE) return undefined;
  const restored = (sum: UOp): UOp => {
    const parts = split(linearForm(sum), multiple);
    const form = plus(times(parts.quotient, known), parts.rest);
    return form === TOO_LARGE ? sum : fromLinear(form, sum.dtype);
  };
  const simple = simplify(exchange(node, [[atom, fromLinear(replacement)]]));
  const visit = (each: UOp, src: UOp[]): UOp => {
    const rebuilt = isArithmetic(each) ? each.withSources(src) : each;
    return isLinear(rebuilt) ? restored(rebuilt) : rebuilt;
  };
  return simplify(exchange(mapGraph(simple, visit, isArithmetic), [[standIn, meaning]]));
}

/** Divisions count for most, since removing them is what a limit is best for. */
const costOf = (root: UOp): number =>
  root.toposort().reduce((cost, { op }) => cost + (/DIV|MOD/.test(op) ? 8 : op === "CONST" ? 0 : 1), 0);

/**
 * An expression with the same value wherever the condition holds. Elsewhere its value may differ, but it is safe to
 * compute: loads and folds are simplified as by `simplify` alone, so no mask is lost. Comparisons of integers give
 * limits, and `x % c == r` on indices gives divisibility; any other clause is only recognised where it recurs.
 */
export function simplifyGiven(node: UOp, condition: UOp): UOp {
  assertNode(node, "simplifyGiven");
  assertCondition(condition, "simplifyGiven");
  const known = claimsOf(simplify(condition));
  const facts = known.flatMap(factsOf);
  let best = simplify(withVerdicts(simplify(node), known));
  for (const fact of facts) {
    for (const { atom, replacement, standIn, meaning } of narrowingsOf(fact, facts)) {
      const narrowed = exchange(best, [[atom, replacement]]);
      if (narrowed === best) continue;
      const candidate = simplify(rewriteAndRestore(narrowed, symbolic, [[standIn, meaning]]));
      if (costOf(candidate) < costOf(best)) best = candidate;
    }
  }
  for (const claim of known) {
    const candidate = withRemainder(best, claim);
    if (candidate && costOf(candidate) < costOf(best)) best = candidate;
  }
  return best;
}

/** Whether a condition always holds or never does, where `given` holds. Undefined if neither is shown. */
export function decide(condition: UOp, given?: UOp): boolean | undefined {
  assertCondition(condition, "decide");
  if (given !== undefined) assertCondition(given, "decide");
  const { value } = given ? simplifyGiven(condition, given) : simplify(condition);
  return value === undefined ? undefined : Boolean(value);
}
