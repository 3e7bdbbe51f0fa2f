// Constant weights, laid out once in the very order in which a kernel's loops read them. It is a stage that has left
// its kernel: the copy is indexed by the ranges themselves, and a kernel of its own fills it.
import type { DType } from "@weft/dtype";
import { buffer, load, loop, type Range, range, store, type UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import { strideOf } from "./access.js";
import type { Target } from "./backend.js";
import { decompose } from "./decompose/index.js";
import { extentOf, flatIndex, type Kernel, substituteRanges } from "./kernel.js";
import { findDotProduct } from "./planners/dots.js";
import { axisOf, tripsOf } from "./planners/draft.js";
import { planLoops } from "./planners/plan.js";
import { surveyOf } from "./planners/survey.js";
import { chooseTile, FAR, findContraction } from "./planners/tile.js";
import { APART, isInVectors } from "./planners/workgroup/coalescing.js";
import { simplifierFor } from "./simplifier.js";
import { applyTransform } from "./transforms/transform.js";

/** A copy that a kernel reads in place of one of its buffers. */
export interface Pack {
  /** The kernel's names for the copy, and for the buffer that it is made from. */
  readonly name: string;
  readonly from: string;
  readonly dtype: DType;
  readonly length: number;
  /** Fills `out0` from `in0`. */
  readonly kernel: Kernel;
}

// Fewer elements than this stay in the nearest caches, whatever their order.
const LEAST_LENGTH = 2 ** 13;
// A copy may repeat the elements of a last tile, but not those of every window.
const MOST_GROWTH = 1.5;
// The share of a contraction's time that is worth a second copy of its weights.
const LEAST_GAIN = 0.005;
// A weight in panels of up to so many vectors is read nearly in order by any tile.
const PANEL_VECTORS = 4;

const nameOf = ({ src: [memory] }: UOp): string => (memory?.is("BUFFER") ? memory.arg.name : "");

/** Whether a load's memory is in panels already: a few whole vectors of outputs for each iteration of a fold. */
function isInPanels({ src: [, index], ranges }: UOp, root: UOp, lanes: number): boolean {
  const columns = root.bound.find((each) => strideOf(index, each) === 1);
  const width = columns ? axisOf(columns).extent : Infinity;
  const isDepth = (each: Range): boolean => !root.bound.includes(each) && strideOf(index, each) === width;
  return width % lanes === 0 && width <= PANEL_VECTORS * lanes && ranges.some(isDepth);
}

/** The loads of constants for which a copy would be worth its memory. */
function worthPacking(root: UOp, target: Target, lengths: ReadonlyMap<string, number>): UOp[] {
  const survey = surveyOf(root, target);
  // A weight of packed integers comes in the order in which it is read.
  if (findDotProduct(survey)) return [];
  const loads = survey.nodes
    .filter(({ op }) => op === "LOAD")
    .filter((node) => {
      const length = lengths.get(nameOf(node));
      if (length === undefined) return false;
      const isFolded = node.ranges.some((each) => !root.bound.includes(each));
      const isFixed = node.ranges.every((each) => axisOf(each).isConstant);
      const isPlain = node.toposort().every((part) => part === node || (part.op !== "LOAD" && part.op !== "VARIABLE"));
      const isWhole = isFolded && isFixed && isPlain && tripsOf(node) <= length;
      return isWhole && !isInPanels(node, root, target.vectors?.lanes ?? 1);
    });
  if (loads.length === 0) return [];
  const contraction = findContraction(survey);
  // On a GPU the order matters to the copies that fill a contraction's tiles. Other planners follow the memory.
  if (target.workgroups) return contraction ? loads.filter((node) => tripsOf(node) >= LEAST_LENGTH) : [];
  if (!contraction) return loads.filter((node) => tripsOf(node) >= LEAST_LENGTH);
  const [plain, packed] = [[], loads].map((some) => chooseTile({ ...survey, packed: some }, contraction));
  if (!plain || !packed || packed.cycles > plain.cycles * (1 - LEAST_GAIN)) return [];
  return loads.filter((node) => packed.wide.loads.includes(node));
}

/** The ranges of a load from the outermost loop to the innermost, and then those that are no loops at all. */
function nestingOf(root: UOp, node: UOp): Range[] {
  const outermostFirst = root.toposort().flatMap(({ bound }) => bound.toReversed());
  const names = outermostFirst.reverse().map(({ arg }) => arg.name);
  const rank = ({ arg: { kind, name } }: Range): number =>
    names.indexOf(name) + names.length * (kind === "lane" ? 2 : kind === "unrolled" ? 1 : 0);
  return node.ranges.toSorted((a, b) => rank(a) - rank(b));
}

/** Whether the innermost loop or the lanes jump about in memory. */
function isScattered(index: UOp, ranges: readonly Range[]): boolean {
  const lane = ranges.find(({ arg }) => arg.kind === "lane");
  const innermost = ranges.findLast(({ arg }) => arg.kind === "serial");
  const tile = ranges.reduce(
    (size, each) => (/lane|unrolled/.test(each.arg.kind) ? size * axisOf(each).extent : size),
    1,
  );
  const step = innermost ? Math.abs(strideOf(index, innermost)) : 0;
  return (!!lane && strideOf(index, lane) !== 1) || (step >= FAR && step > tile);
}

/** Whether the threads of a workgroup read anything but aligned vectors or, if they have no lanes, whole transactions. */
function isUncoalesced(node: UOp, ranges: readonly Range[]): boolean {
  const last = ranges.findLast((each) => /lane|thread/.test(each.arg.kind));
  return !!last && !isInVectors(node, last, last.arg.kind === "lane" ? axisOf(last).extent : APART);
}

function packOf(node: UOp, ranges: readonly Range[], name: string): Pack {
  const sizes = ranges.map(extentOf);
  const copies = sizes.map((size, i) => range(`i${i}`, size));
  const [index, mask] = substituteRanges(node.src.slice(1), new Map(ranges.map(({ arg }, i) => [arg.name, copies[i]])));
  const { dtype } = node;
  const root = loop(copies, [
    store(buffer("out0", dtype), flatIndex(copies, sizes), load(buffer("in0", dtype), index, mask)),
  ]);
  const kernel = { name: `pack_${sizes.join("x")}`, root };
  return { name, from: nameOf(node), dtype, length: tripsOf(node), kernel };
}

/**
 * The kernel with its loops planned, reading packed copies of its constant buffers, whose lengths are given by name.
 * Undefined if no copy would pay.
 */
export function packConstants(
  { name, root, planner = planLoops }: Kernel,
  target: Target,
  lengths: ReadonlyMap<string, number>,
): { kernel: Kernel; packs: Pack[] } | undefined {
  return interning(() => {
    if (worthPacking(root, target, lengths).length === 0) return undefined;
    const simplify = simplifierFor(target);
    const scalar = simplify(decompose(simplify(root), target));
    const wanted = worthPacking(scalar, target, lengths);
    const planned = simplify(planner(scalar, target, wanted).reduce(applyTransform, scalar));

    const packs: Pack[] = [];
    const copies = new Map<UOp, UOp>();
    for (const node of planned.toposort()) {
      if (node.op !== "LOAD" || !wanted.some((each) => nameOf(each) === nameOf(node))) continue;
      const ranges = nestingOf(planned, node);
      const fits =
        node.ranges.every((each) => axisOf(each).isConstant) && node.toposort().every(({ op }) => op !== "VARIABLE");
      const isLean = tripsOf(node) <= MOST_GROWTH * Number(lengths.get(nameOf(node)));
      const isOutOfOrder = target.workgroups ? isUncoalesced(node, ranges) : isScattered(node.src[1], ranges);
      if (!fits || !isLean || !(node.src[2] || isOutOfOrder)) continue;
      const pack = packOf(node, ranges, `packed${packs.length}`);
      packs.push(pack);
      copies.set(node, load(buffer(pack.name, pack.dtype), flatIndex(ranges, ranges.map(extentOf))));
    }
    return { kernel: { name, root: planned.substitute(copies), constants: lengths }, packs };
  });
}
