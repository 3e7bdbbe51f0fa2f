// What a stage can copy in place of loads, for the sake of subgroup matrices and of factors that are decoded.
import type { UOp } from "@weft/uop";
import { isDot } from "@weft/uop/internal";
import { bodyOf, isSum } from "../kernel.js";
import type { Picker } from "./stage.js";

/** A value as it was before a cast to a wider float. */
export function narrowed(value: UOp): UOp {
  const { op, dtype, src } = value;
  return op === "CAST" && src[0].dtype.kind === "float" && dtype.kind === "float" && src[0].dtype.bits < dtype.bits
    ? src[0]
    : value;
}

/** A sum of products with each factor changed. A masked tail becomes zeros in both, which leaves a plain product. */
function mapFactors(sum: UOp<"FOLD">, change: (factor: UOp) => UOp): UOp {
  const [term] = bodyOf(sum);
  if (isSum(sum) && isDot(term.op)) return sum.withSources([...sum.bound, term.withSources(term.src.map(change))]);
  const [valid, product] = term.op === "WHERE" && Number(term.src[2].value) === 0 ? term.src : [undefined, term];
  if (!isSum(sum) || product.op !== "MUL") return sum;
  const changed = product.src.map(narrowed).map((factor) => change(valid?.where(factor, 0) ?? factor).cast(term.dtype));
  return sum.withSources([...sum.bound, product.withSources(changed)]);
}

/** Picks the factors of sums of products. */
export const factors: Picker = (node, copied) => (node.is("FOLD") ? mapFactors(node, copied) : node);

/** Picks the results of the outermost of the folds that depend on all the named ranges. */
export function resultsAcross(root: UOp, names: readonly string[]): Picker {
  const has = ({ ranges }: UOp, name: string): boolean => ranges.some(({ arg }) => arg.name === name);
  const folds = root.toposort().filter((node) => node.op === "FOLD" && names.every((name) => has(node, name)));
  const inner = folds.flatMap(({ bound }) => bound.map(({ arg }) => arg.name));
  return (node, copied) => (node.op === "RESULT" && !inner.some((name) => has(node, name)) ? copied(node) : node);
}
