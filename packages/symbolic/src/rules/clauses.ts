// Conditions of several clauses, and sums that are compared with zero.
import { dtypes } from "@weft/dtype";
import { type Rule, UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { clausesOf } from "../clauses.js";
import { claimOf, judge } from "../facts.js";
import { linearForm, type Term } from "../linear.js";
import { exact } from "./exact.js";
import { p, q } from "./operands.js";

const sum = /* @__PURE__ */ UPat.op("ADD", { name: "sum", dtype: dtypes.index });

/** Drops one clause that the others decide. In a disjunction, a clause matters only where the others all fail. */
function withoutDecided({ node }: { readonly node: UOp<"AND" | "OR"> }): UOp | undefined {
  const { op } = node;
  // Each clause is tried against pairs of the others, so a longer condition is left alone.
  const MAX_CLAUSES = 12;
  const clauses = node.src.flatMap((side) => clausesOf(side, op));
  if (clauses.length > MAX_CLAUSES) return undefined;
  const claims = clauses.map((clause) => claimOf(clause, op === "AND"));
  for (let position = clauses.length - 1; position >= 0; position--) {
    const verdict = judge(claims[position], claims.toSpliced(position, 1));
    if (verdict === false) return UOp.const(node.dtype, op === "OR");
    if (verdict) return clauses.toSpliced(position, 1).reduce((left, right) => left.alu(op, right));
  }
  return undefined;
}

/** Whether a sum is like `tile * 4 + lane`. An address needs that as it is, so a plainer sum beside it is more work. */
function isPositionInTiles(terms: readonly Term[]): boolean {
  const inner = terms.find(({ atom, factor }) => factor === 1 && atom.ranges.length > 0);
  return inner !== undefined && terms.every((term) => term === inner || term.factor >= bounds(inner.atom).max);
}

/** Terms that are never negative add up to 0 just when all are 0, whatever their positive factors. */
function withoutFactors(sum: UOp): UOp | undefined {
  const { terms, constant } = linearForm(sum);
  const isNatural = constant === 0 && terms.every(({ atom, factor }) => factor > 0 && bounds(atom).min >= 0);
  if (!isNatural || terms.every(({ factor }) => factor === 1) || isPositionInTiles(terms)) return undefined;
  return terms.map(({ atom }) => atom).reduce((left, right) => left.add(right));
}

/** Clauses that others imply or contradict, and sums of terms that are never negative. */
export const clauseRules = (): Rule[] => [
  exact("decided-clause", UPat.op(["AND", "OR"], { src: [p, q] }), withoutDecided),
  exact("natural-sum-below-one", sum.lt(1), ({ sum }) => withoutFactors(sum)?.lt(1)),
  exact("natural-sum-above-zero", UPat.const(0).lt(sum), ({ node, sum }) =>
    node.withSources([node.src[0], withoutFactors(sum) ?? sum]),
  ),
  exact("natural-sum-is-zero", UPat.op(["EQ", "NE"], { src: [sum, 0] }), ({ node, sum }) =>
    withoutFactors(sum)?.alu(node.op, 0),
  ),
];
