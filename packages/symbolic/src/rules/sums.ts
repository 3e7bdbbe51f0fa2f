// Sums that need no loop. A float sum is defined to start at 0, accumulate in double precision and round once, so a
// few copies of a narrower float add up to just their product, and a sum is never -0.
import { dtypes } from "@weft/dtype";
import { type AluOp, fold, type Range, type Rule, UOp, UPat } from "@weft/uop";
import { sameGraph, sizeNode } from "@weft/uop/internal";
import { bounds } from "../bounds/bounds.js";
import { holds } from "../bounds/interval.js";
import { clausesOf } from "../clauses.js";
import { difference, fromLinear, type LinearForm, plus, scaled, TOO_LARGE, termForm } from "../linear.js";
import { exact } from "./exact.js";
import { x, y, z } from "./operands.js";

const isSum = ({ arg }: UOp<"FOLD">): boolean => arg.reducers.every((reducer) => reducer === "sum");

/** Whether a value may be computed outside its loop: one that has no turns must not read memory. */
const mayLeave = (value: UOp, { src, arg }: Range): boolean =>
  arg.kind !== "ordered" && (bounds(src[0]).min >= 1 || value.toposort().every(({ op }) => op !== "LOAD"));

/** The sum of `count` copies of a value. The count is not negative. */
function copies(count: UOp, value: UOp): UOp | undefined {
  const { dtype } = value;
  if (dtype.lanes > 1) return undefined;
  const product = count.cast(dtype).mul(value);
  if (dtype.kind !== "float") return product;
  // Up to here the type holds the count, and double precision holds every partial sum.
  const most = dtype.bits === 32 ? 2 ** 24 : dtype.bits === 16 ? 2 ** 8 : 2;
  if (bounds(count).max > most) return undefined;
  return count.lt(1).where(0, product.add(0));
}

/** A comparison of integers as `slope * range + rest` against 0. */
function solve({ src }: UOp, range: Range): { readonly slope: number; readonly rest: LinearForm } | undefined {
  const { dtype } = src[0];
  if (dtype !== dtypes.index && (dtype.kind === "float" || dtype.bits > 32 || dtype.lanes > 1)) return undefined;
  const asIndex = (side: UOp): UOp =>
    side.op === "CAST" && side.src[0].dtype === dtypes.index && holds(dtype, bounds(side.src[0]))
      ? side.src[0]
      : side.cast(dtypes.index);
  const form = difference(asIndex(src[0]), asIndex(src[1]));
  const slope = form.terms.find(({ atom }) => sameGraph(atom, range))?.factor;
  const rest = slope ? plus(form, termForm(range), -slope) : TOO_LARGE;
  return slope && rest !== TOO_LARGE && !fromLinear(rest).dependsOn(range) ? { slope, rest } : undefined;
}

/** On how many turns of a range a condition holds, if its clauses are all limits on the range. */
function turnsWhere(condition: UOp, range: Range): UOp | undefined {
  let [low, high] = [sizeNode(0), range.src[0]];
  for (const clause of clausesOf(condition, "AND")) {
    const solved = (clause.op === "LT" || clause.op === "LE") && solve(clause, range);
    if (!solved) return undefined;
    // The clause is `slope * range + rest < 0`.
    const [slope, rest] = [solved.slope, fromLinear(solved.rest).sub(clause.op === "LE" ? 1 : 0)];
    if (slope > 0) high = high.minimum(rest.floorDiv(slope).neg());
    else low = low.maximum(rest.floorDiv(-slope).add(1));
  }
  return high.sub(low).maximum(0);
}

function sumOfSelect(range: Range, condition: UOp, then: UOp, otherwise: UOp): UOp | undefined {
  if (then.dependsOn(range) || otherwise.dependsOn(range)) return undefined;
  const turns = turnsWhere(condition, range);
  if (!turns || !mayLeave(condition.where(then, otherwise), range)) return undefined;
  const [first, second] = [copies(turns, then), copies(range.src[0].maximum(0).sub(turns).maximum(0), otherwise)];
  if (otherwise.value === 0) return first;
  if (then.value === 0) return second;
  // Two float products would each round.
  return then.dtype.kind === "float" ? undefined : second && first?.add(second);
}

function sumOfOneHot(range: Range, condition: UOp, value: UOp): UOp | undefined {
  const solved = solve(condition, range);
  if (!solved || Math.abs(solved.slope) !== 1 || !mayLeave(condition.where(value, 0), range)) return undefined;
  const varies = (node: UOp): boolean => node.dependsOn(range);
  // An inner loop could capture a name that the position uses.
  if (value.toposort().some((node) => node.bound.length > 0 && varies(node))) return undefined;
  const position = fromLinear(scaled(solved.rest, -solved.slope));
  // Both arms of a select run, so the value is taken at a turn that the loop had.
  const turn = position.minimum(range.src[0].sub(1)).maximum(0);
  const hot = value.substitute(new Map([[range, turn]]), { enter: varies });
  const isMet = sizeNode(-1).lt(position).and(position.lt(range.src[0]));
  return isMet.where(value.dtype.kind === "float" ? hot.add(0) : hot, 0);
}

/** Sums of a value that ignores the range, of a comparison with the range, and of a one-hot select. */
export function sumRules(): Rule[] {
  const range = UPat.op("RANGE", { name: "range" });
  const over = <C>(term: UPat<C>) => UPat.op("RESULT", { src: [UPat.op("FOLD", { name: "sum", src: [range, term] })] });
  // The usual forms are spelt out ahead of the general one, which a fuzzer would seldom hit upon.
  const comparing = (...ops: AluOp[]) =>
    UPat.any(UPat.op(ops, { src: [range, z] }), UPat.op(ops, { src: [z, range] }), UPat.op(ops));
  const limit = UPat.any(comparing("LT", "LE"), UPat.op("AND")).named("condition");
  const equation = comparing("EQ").named("condition");
  return [
    // Takes out of a sum one range that nothing in it depends on.
    exact("sum-of-invariant", UPat.op("RESULT"), ({ node }) => {
      const [sum] = node.src;
      if (!sum.is("FOLD") || !isSum(sum)) return undefined;
      const term = sum.src[sum.arg.ranges + node.arg];
      const idle = sum.bound.find(
        (range) =>
          !term.dependsOn(range) &&
          sum.bound.every((other) => other === range || !(other.dependsOn(range) || range.dependsOn(other))),
      );
      if (!idle) return undefined;
      const others = sum.bound.filter((range) => range !== idle);
      // What is left of a float sum would round before it is multiplied.
      if (others.length > 0 && term.dtype.kind === "float") return undefined;
      // Lowering writes a single iteration out, without the addition of 0 that a float would need here.
      if (term.dtype.kind === "float" && idle.src[0].value === 1) return undefined;
      const value = others.length > 0 ? fold(others, ["sum"], [term])[0] : term;
      return mayLeave(value, idle) && copies(idle.src[0].maximum(0), value);
    }),
    exact(
      "sum-of-comparison",
      over(limit.cast()),
      ({ node: { dtype }, sum, range, condition }) =>
        isSum(sum) && sumOfSelect(range, condition, UOp.const(dtype, 1), UOp.const(dtype, 0)),
    ),
    exact(
      "sum-of-select",
      over(limit.where(x, y)),
      ({ sum, range, condition, x, y }) => isSum(sum) && sumOfSelect(range, condition, x, y),
    ),
    exact(
      "sum-of-one-hot",
      over(equation.where(x, 0)),
      ({ sum, range, condition, x }) => isSum(sum) && sumOfOneHot(range, condition, x),
    ),
    exact(
      "sum-of-one-cold",
      over(comparing("NE").named("condition").where(0, x)),
      ({ sum, range, condition, x }) => isSum(sum) && sumOfOneHot(range, condition.src[0].eq(condition.src[1]), x),
    ),
    // Only among integers is a product with 0 always 0.
    exact(
      "sum-of-one-hot-product",
      over(equation.cast().mul(x)),
      ({ sum, range, condition, x }) => isSum(sum) && x.dtype.kind !== "float" && sumOfOneHot(range, condition, x),
    ),
  ];
}
