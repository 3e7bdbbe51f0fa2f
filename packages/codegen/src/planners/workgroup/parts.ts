// Splits a fold across two kernels where its outputs alone would leave a GPU short of threads.
import type { Range, UOp } from "@weft/uop";
import type { Target } from "../../backend.js";
import { bodyOf, mapBinders, rebind } from "../../kernel.js";
import { splitReduction } from "../../transforms/arrange.js";
import { findDotProduct } from "../dots.js";
import { axisOf, mostTurnsOf, turnsOf } from "../draft.js";
import { foldInParts, type Partials, soleFold } from "../partial.js";
import { type Survey, surveyOf } from "../survey.js";
import { findTiledContraction, LEAST_PRODUCTS } from "./contraction.js";
import { liesAlong } from "./rows.js";
import { MANY_THREADS, MAX_THREADS, NEIGHBOURS, sureTurnsOf } from "./threads.js";

// A second launch is worth this many threads at most, and each must have this many terms.
const MOST_THREADS = 8 * MANY_THREADS;
const LEAST_TERMS = 8;
// A thread takes milliseconds over this many terms.
const MOST_TERMS = 2 ** 12;
const HUGE = MOST_TERMS * MAX_THREADS;
// A contraction is cut into shallow parts only until it has many threads, and into deep ones until those have whole tiles.
const FEW_OUTPUTS = 2 * MANY_THREADS;
const LEAST_DEPTH = 16;
const TILED_OUTPUTS = 32 * MANY_THREADS;
const AMPLE_DEPTH = 512;
const LEAST_PARTS = 2;
const MOST_PARTIALS = 2 ** 24;

/** How many parts suit a fold of so many terms. */
function partsFor(survey: Survey, fold: UOp<"FOLD">, terms: number): number {
  const { root } = survey;
  const outputs = sureTurnsOf(root.bound);
  if (findTiledContraction(survey)) {
    if (outputs * terms < LEAST_PRODUCTS) return 1;
    const filling = Math.min(FEW_OUTPUTS / outputs, terms / LEAST_DEPTH);
    return Math.max(filling, Math.min(TILED_OUTPUTS / outputs, terms / AMPLE_DEPTH));
  }
  const inTile = MAX_THREADS / Math.min(outputs, NEIGHBOURS / 2);
  const sharers = liesAlong(survey, fold, root.bound) ? MAX_THREADS : outputs < MANY_THREADS ? inTile : 1;
  if (outputs * sharers >= MANY_THREADS && terms / sharers <= MOST_TERMS) return 1;
  return Math.min(MOST_THREADS / (outputs * sharers), terms / sharers / LEAST_TERMS);
}

/** The length of a part: about `wanted`, a multiple of `unit`, and a divisor of the extent if there is such a one. */
function partLength(extent: number, wanted: number, unit: number): number {
  const most = Math.max(1, Math.floor(wanted / unit));
  for (let units = most; 2 * units > most; units--) if (extent % (units * unit) === 0) return units * unit;
  return most * unit;
}

/** The kernel as two. Each turn of `leading` is a part, and is cut again into lengths of `long`. */
function inParts(root: UOp, leading: readonly Range[], long: Range, length: number): Partials {
  const isLeading = (range: Range): boolean => leading.includes(range);
  const nested = splitReduction(root, { kind: "split-reduction", ranges: leading.map(({ arg }) => arg.name) });
  const [inner] = nested.toposort().flatMap((node) => (node.is("FOLD") && node.bound.includes(long) ? node : []));
  const { roots, buffers } = foldInParts(nested, inner, long, length, [...leading, ...root.bound]);
  const combined = mapBinders(roots[1], isLeading, (outer) => {
    const [parts] = bodyOf(outer)[0].src;
    return rebind(outer, [...parts.bound, ...outer.bound], bodyOf(parts));
  });
  return { roots: [roots[0], combined], buffers };
}

/** The kernel as two, if that gives its one fold many more threads. */
export function inWorkgroupParts(root: UOp, target: Target): Partials | undefined {
  const survey = surveyOf(root, target);
  const fold = soleFold(survey);
  if (!fold || findDotProduct(survey) || fold.bound.some((range) => range.src[0].ranges.length > 0)) return undefined;
  const usual = fold.bound.map(axisOf);
  // A size that may be far above the usual gets as many parts as it turns out to need, which may be one.
  const mayBeHuge = !findTiledContraction(survey) && mostTurnsOf(usual) >= HUGE;
  const [widest] = usual.toSorted((a, b) => b.most / b.extent - a.most / a.extent);
  const growth = mayBeHuge ? Math.ceil(HUGE / turnsOf(usual)) : 1;
  const axes = usual.map((axis) => (axis === widest ? { ...axis, extent: axis.extent * growth } : axis));
  const terms = turnsOf(axes);
  const parts = partsFor(survey, fold, terms);
  if (parts < LEAST_PARTS || parts * mostTurnsOf(root.bound.map(axisOf)) > MOST_PARTIALS) return undefined;

  const turnsAfter = (position: number): number => turnsOf(axes.slice(position + 1));
  const position = axes.findIndex((_, i) => turnsAfter(i) <= terms / parts);
  // Parts of the innermost range start on whole transactions.
  const unit = position === axes.length - 1 ? NEIGHBOURS : 1;
  const { extent, isConstant } = axes[position];
  const length = partLength(isConstant ? extent : 0, terms / parts / turnsAfter(position), unit);
  return inParts(root, fold.bound.slice(0, position), fold.bound[position], length);
}
