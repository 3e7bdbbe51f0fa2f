// What comparisons of integers say, as forms that are not negative, and what follows from a few of them.
import { isInteger } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { isNonNegative, lowest } from "./inequality.js";
import { type LinearForm, opposite, plus, scaled, shifted, TOO_LARGE } from "./linear.js";
import { trueForm } from "./wrapping.js";

/** A condition, and whether it holds or fails. */
export interface Claim {
  readonly clause: UOp;
  readonly holds: boolean;
}

/** The claim that a clause holds, or that it fails, with any NOT taken off. */
export const claimOf = (clause: UOp, holds: boolean): Claim =>
  clause.op === "NOT" ? { clause: clause.src[0], holds: !holds } : { clause, holds };

// A clause is weighed against each of the others, in every condition that has it.
const factsIfTrue = /* @__PURE__ */ new WeakMap<UOp, LinearForm[]>();
const factsIfFalse = /* @__PURE__ */ new WeakMap<UOp, LinearForm[]>();

/** Forms that are all at least 0 just when the claim is true; none, if it cannot be put that way. */
export function factsOf(claim: Claim): readonly LinearForm[] {
  const known = claim.holds ? factsIfTrue : factsIfFalse;
  const facts = known.get(claim.clause) ?? deriveFacts(claim);
  known.set(claim.clause, facts);
  return facts;
}

function deriveFacts({ clause: { op, src }, holds }: Claim): LinearForm[] {
  if ((op !== "LT" && op !== "LE" && op !== (holds ? "EQ" : "NE")) || !isInteger(src[0].dtype)) return [];
  const [left, right] = src.map(trueForm);
  const gap = plus(right, left, -1);
  const ordered = shifted(gap, op === "LT" ? -1 : 0);
  const facts = op === "LT" || op === "LE" ? [holds ? ordered : opposite(ordered)] : [gap, scaled(gap, -1)];
  return facts.includes(TOO_LARGE) ? [] : facts;
}

// Only indices may be multiplied together, which the deeper search does.
const isEvident = (form: LinearForm): boolean =>
  form.terms.every(({ atom }) => atom.dtype.kind === "index") ? isNonNegative(form) : lowest(form) >= 0;

/** What is left of a goal once a multiple of a fact cancels one of its terms, for each term that it can cancel. */
function remainders(goal: LinearForm, fact: LinearForm): LinearForm[] {
  return fact.terms.flatMap(({ atom, factor }) => {
    const wanted = goal.terms.find((term) => sameGraph(term.atom, atom))?.factor ?? 0;
    if (wanted * factor <= 0) return [];
    // A whole number is at least 0 if a multiple of it is above minus that multiplier.
    const scale = Math.abs(factor);
    return [plus(shifted(scaled(goal, scale), scale - 1), fact, -Math.abs(wanted))];
  });
}

/** Whether a form is shown to be at least 0, with the help of up to `depth` of the facts. */
const follows = (goal: LinearForm, facts: readonly LinearForm[], depth = 2): boolean =>
  isEvident(goal) ||
  (depth > 0 && facts.some((fact) => remainders(goal, fact).some((rest) => follows(rest, facts, depth - 1))));

/** Whether a claim is shown to be true, or to be false, wherever the known ones are true. */
export function judge(claim: Claim, known: readonly Claim[]): boolean | undefined {
  const repeated = known.find(({ clause }) => sameGraph(clause, claim.clause));
  if (repeated) return repeated.holds === claim.holds;
  const facts = known.flatMap(factsOf);
  if (facts.length === 0) return undefined;
  // An inequation has no facts, but its opposite has.
  for (const isSame of [true, false]) {
    const goals = factsOf({ clause: claim.clause, holds: claim.holds === isSame });
    if (goals.length === 0) continue;
    if (goals.every((goal) => follows(goal, facts))) return isSame;
    return goals.some((goal) => follows(opposite(goal), facts)) ? !isSame : undefined;
  }
  return undefined;
}
