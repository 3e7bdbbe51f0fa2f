// Staging. The copy is indexed by the ranges themselves and not by addresses, so whatever tails, masks and strides the
// load has are spent on the copy, and what is left is always dense.
import { buffer, load, type Range, range, store, UOp } from "@weft/uop";
import { elementsOf, mapGraph } from "@weft/uop/internal";
import { CompileError } from "../errors.js";
import { bodyOf, extentLimit, extentOf, flatIndex, substituteRanges } from "../kernel.js";
import type { Stage } from "./transform.js";

/** The name of the range that copies one of a stage's ranges. */
export const stagedName = (stage: string, name: string): string => `${stage}_${name}`;

function stageValue(original: UOp, name: string, ranges: readonly Range[]): UOp {
  if (original.ranges.some((outer) => ranges.some((staged) => outer !== staged && outer.dependsOn(staged)))) {
    throw new CompileError(`stage: ${name} would copy a range that the extent of another uses`);
  }
  const copies = ranges.map((staged) => range(stagedName(name, staged.arg.name), extentOf(staged)));
  const [value] = substituteRanges([original], new Map(ranges.map(({ arg }, i) => [arg.name, copies[i]])));
  const sizes = ranges.map(extentLimit);
  const local = buffer(name, value.dtype);
  const fill = store(local, flatIndex(copies, sizes), value);
  const arg = { ranges: copies.length, name, length: elementsOf(sizes) };
  return load(UOp.of("STAGE", local.dtype, [...copies, fill], arg), flatIndex(ranges, sizes));
}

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
  const [valid, product] = term.op === "WHERE" && term.src[2].value === 0 ? term.src : [undefined, term];
  if (sum.arg.reducers.join() !== "sum" || product.op !== "MUL") return sum;
  const factors = product.src.map(narrowed).map((factor) => change(valid?.where(factor, 0) ?? factor).cast(term.dtype));
  return sum.withSources([...sum.bound, product.withSources(factors)]);
}

/** Applies a stage. */
export function stage(root: UOp, { name, of, ranges: names }: Stage): UOp {
  let isFound = false;
  const copied = (value: UOp): UOp => {
    const ranges = names.flatMap((wanted) => value.ranges.filter(({ arg }) => arg.name === wanted));
    if (ranges.length < names.length) return value;
    isFound = true;
    return stageValue(value, name, ranges);
  };
  const staged = mapGraph<UOp>(root, (node, src) => {
    const rebuilt = node.withSources(src);
    if (of === "factor") return rebuilt.is("FOLD") ? mapFactors(rebuilt, copied) : rebuilt;
    const isWanted = of ? rebuilt.op === "RESULT" : rebuilt.op === "LOAD" && rebuilt.src[0].op === "BUFFER";
    return isWanted ? copied(rebuilt) : rebuilt;
  });
  if (!isFound) throw new CompileError(`stage: no ${of ?? "load"} depends on all of ${names.join(", ")}`);
  return staged;
}
