// Splits a long fold with few outputs across two kernels: the first folds parts of it side by side, and the second
// combines them. That gives threads something to share, and keeps what a contraction packs within the cache.
import type { DType } from "@weft/dtype";
import { buffer, fold, load, loop, type Range, range, type Size, store, type UOp } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import { strideOf } from "../access.js";
import type { Target } from "../backend.js";
import { bodyOf, extentOf, flatIndex, mapBinders, rebind, substituteRanges } from "../kernel.js";
import { axisOf, mostTurnsOf, turnsOf } from "./draft.js";
import { type Survey, surveyOf } from "./survey.js";
import { findContraction } from "./tile.js";

/** A kernel as several, in order, and the buffers through which they pass on partial results. */
export interface Partials {
  readonly roots: readonly UOp[];
  readonly buffers: readonly { readonly name: string; readonly dtype: DType; readonly length: Size }[];
}

const LIMITS = {
  contraction: { outputs: 2 ** 14, turnsInPart: 1024 },
  reduction: { outputs: 64, turnsInPart: 2 ** 14 },
};
const LEAST_PARTS = 4;
const MANY_PARTS = 32;

/** The size of the parts: near to what is wanted, and a divisor of the extent if there is such a one. */
export function partSize(extent: number, parts: number): number {
  const wanted = Math.ceil(extent / parts);
  for (let size = wanted; size <= Math.min(2 * wanted, wanted + 1024); size++) if (extent % size === 0) return size;
  return wanted;
}

/** The fold that each of a kernel's outputs has for itself, if there is just one and buffers are left for its parts. */
export function soleFold(survey: Survey): UOp<"FOLD"> | undefined {
  const { root, target } = survey;
  const outermost = survey.folds.filter(({ ranges }) => ranges.every((outer) => root.bound.includes(outer)));
  const [whole] = outermost;
  if (outermost.length !== 1 || whole.ranges.length < root.bound.length) return undefined;
  if (![...root.bound, ...whole.bound].every((each) => each.arg.kind === "serial")) return undefined;
  const buffersUsed = survey.nodes.filter(({ op }) => op === "BUFFER").length + bodyOf(whole).length;
  return buffersUsed <= target.maxBuffers ? whole : undefined;
}

/** The kernel as two, if its one fold is long enough for that to pay on a processor. */
export function inTwoKernels(root: UOp, target: Target): Partials | undefined {
  const survey = surveyOf(root, target);
  const whole = soleFold(survey);
  if (!whole) return undefined;

  const isContraction = findContraction(survey) !== undefined;
  const limits = LIMITS[isContraction ? "contraction" : "reduction"];
  if (mostTurnsOf(root.bound.map(axisOf)) > limits.outputs) return undefined;

  const axes = whole.bound.map(axisOf);
  const wanted = Math.min(64, Math.floor(turnsOf(axes) / limits.turnsInPart));
  const candidates = whole.bound.filter((each) => axisOf(each).extent >= LEAST_PARTS);
  // An axis along which all memory is dense is best left whole, for the lanes.
  const isDense = (each: Range): boolean =>
    survey.nodes.every(({ op, src }) => op !== "LOAD" || [0, 1].includes(strideOf(src[1], each)));
  const long = candidates.find((each) => !isDense(each)) ?? candidates[0];
  if (!long) return undefined;
  const { extent, isConstant } = axisOf(long);
  if (wanted >= LEAST_PARTS) return foldInParts(root, whole, long, partSize(extent, wanted), root.bound);
  // A size that may be far above the usual gets as many parts as it turns out to need, which may be one.
  if (isContraction || isConstant || mostTurnsOf(axes) < MANY_PARTS * limits.turnsInPart) return undefined;
  return foldInParts(root, whole, long, Math.ceil((limits.turnsInPart * extent) / turnsOf(axes)), root.bound);
}

/** The kernel as two. The first folds `size` turns of `long` at a time, for each turn of `free`. `tag` ends the new names. */
export function foldInParts(
  root: UOp,
  whole: UOp<"FOLD">,
  long: Range,
  size: number,
  free: readonly Range[],
  tag = "",
): Partials {
  const { extent, least, name, isConstant } = axisOf(long);
  // Even a fold of nothing has one part, since a buffer cannot be empty.
  const filled = least < 1 ? long.src[0].maximum(1) : long.src[0];
  const part = range(`part${tag}`, isConstant ? Math.ceil(extent / size) : filled.add(size - 1).floorDiv(size));
  const start = part.mul(size);
  const within = range(name, isConstant && extent % size === 0 ? size : long.src[0].sub(start).minimum(size));
  const src = substituteRanges(whole.src, new Map([[name, start.add(within)]]));
  const ranges = whole.bound.map((each) => (each === long ? within : each));
  const partials = rebind(whole, ranges, src.slice(ranges.length));

  const outer = [part, ...free];
  const index = flatIndex(outer, outer.map(extentOf));
  const buffers = partials.map(({ dtype }, i) => ({
    name: `partial${tag}${i}`,
    dtype,
    length: elementsOf(outer.map(extentOf)),
  }));
  const memory = buffers.map((each) => buffer(each.name, each.dtype));
  const stores = memory.map((each, i) => store(each, index, partials[i]));
  const loads = memory.map((each) => load(each, index));
  const combined = mapBinders(
    root,
    (each) => each === long,
    () => fold([part], whole.arg.reducers, loads),
  );
  return { roots: [loop(outer, stores), combined], buffers };
}
