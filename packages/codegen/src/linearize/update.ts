// One iteration of a fold: the statements that combine its terms into its accumulators.

import { simplify } from "@weft/symbolic";
import { UOp } from "@weft/uop";
import { combine, isDot, isPlainReducer, mapGraph, type Reduction } from "@weft/uop/internal";
import { decompose } from "../decompose/index.js";
import type { Expression } from "../program.js";
import type { Linearizing } from "./matrices.js";
import type { Scope } from "./scope.js";

const isLeaf = ({ op }: Expression): boolean => op === "CONST" || op === "VARIABLE";

/** The accumulators' next values, as names. Each may read all the old ones, so none is assigned until all are known. */
function combined(
  { reducer }: Reduction,
  accumulators: readonly Expression[],
  terms: readonly Expression[],
  scope: Scope,
  { target, declare }: Linearizing,
): readonly Expression[] {
  const named = (value: Expression): Expression => (isLeaf(value) ? value : declare(scope, "v", value));
  // A term that is a constant, such as a count of 1, makes much of a combiner's work needless.
  const plain = simplify(UOp.sink(combine([reducer], accumulators, terms.map(named))));
  const updates = decompose(plain, target);
  const uses = new Map<Expression, number>();
  for (const { src } of updates.toposort()) for (const node of src) uses.set(node, (uses.get(node) ?? 0) + 1);
  scope.cost += uses.size;
  const { src } = mapGraph<Expression>(updates, (node, sources) =>
    uses.get(node) === 1 || node === updates ? node.withSources(sources) : named(node.withSources(sources)),
  );
  const isOld = (value: Expression): boolean => accumulators.some((accumulator) => accumulator.equals(value));
  return src.map((value) => (isOld(value) ? declare(scope, "v", value) : named(value)));
}

/** Whether a term is a product that an instruction may add as it multiplies, or a sum of such. */
const isProducts = ({ op, dtype, src }: Expression): boolean =>
  (op === "MUL" && dtype.kind === "float") || isDot(op) || (op === "ADD" && src.every(isProducts));

function plusProducts(total: Expression, term: Expression): Expression {
  if (term.op === "ADD") return term.src.reduce(plusProducts, total);
  return term.op === "MUL" ? term.src[0].mulAdd(term.src[1], total) : total.add(term);
}

/** Writes the update of one reducer's accumulators by its terms. `isAlone` says that its fold has no other reducer. */
export function writeUpdate(
  reduction: Reduction,
  accumulators: readonly UOp<"VARIABLE">[],
  terms: readonly Expression[],
  scope: Scope,
  host: Linearizing,
  isAlone: boolean,
): void {
  const { reducer } = reduction;
  // Each of a chain of float sums waits for the last, and a lone accumulator has no other work to fill that time.
  const wouldWait = isAlone && terms[0].op === "ADD" && terms[0].dtype.kind === "float";
  let updates: readonly Expression[];
  if (reducer === "sum" && isProducts(terms[0]) && !wouldWait) {
    updates = [decompose(plusProducts(accumulators[0], terms[0]), host.target)];
  } else if (isPlainReducer(reducer)) {
    updates = combine([reducer], accumulators, terms).map((update) => decompose(update, host.target));
  } else updates = combined(reduction, accumulators, terms, scope, host);
  for (const [i, value] of updates.entries()) {
    scope.statements.push({ kind: "assign", name: accumulators[i].arg.name, value });
  }
  scope.cost += updates.length;
}
