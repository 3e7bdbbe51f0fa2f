// Makes one kernel several, where grid points cannot work together: a long fold becomes a tree of short ones.
import type { DType } from "@weft/dtype";
import { buffer, loop, type Range, type Size, type UOp } from "@weft/uop";
import type { Target } from "../../backend.js";
import { bodyOf } from "../../kernel.js";
import { TEXEL, wordsOf } from "../../texels/layout.js";
import { axisOf, mostTurnsOf, tripsOf, turnsOf } from "../draft.js";
import { foldInParts, type Partials, partSize } from "../partial.js";
import { surveyOf } from "../survey.js";
import { inTiles, MAX_TEMPORARY, type PassList } from "./tiles.js";

// Up to this many turns, a second launch costs more than it saves.
const SHORT = 512;
const LEAST_TURNS_IN_PART = 64;
// Enough outputs to keep a GPU busy.
const OUTPUTS = 2 ** 16;
// Some drivers cut a shader's loops short after 65,535 turns in all.
const DRIVER_TURNS = 2 ** 16 - 1;
const MAX_TURNS = 2 ** 12;
const LEAST_PARTS = 4;

const isFixed = (range: Range): boolean => range.src[0].ranges.length === 0;

/** Parts are whole texels long where they can be, so that each begins at one. */
function alignedPartSize(extent: number, parts: number): number {
  if (extent < 2 * TEXEL * parts) return partSize(extent, parts);
  return TEXEL * (extent % TEXEL === 0 ? partSize(extent / TEXEL, parts) : Math.ceil(extent / TEXEL / parts));
}

/** A range of a fold, and how many of its turns each part is to have. */
interface Cut {
  readonly long: Range;
  readonly size: number;
}

/** The parts that keep a GPU busy, at the sizes that are usual. `folds` are all those of the kernel. */
function cutForSpeed(fold: UOp<"FOLD">, folds: readonly UOp<"FOLD">[]): Cut | undefined {
  const long = fold.bound.find((range) => axisOf(range).extent >= LEAST_PARTS && isFixed(range));
  if (!long) return undefined;
  const outputs = tripsOf(fold);
  const nested = folds.filter((inner) => inner === fold || fold.bound.some((range) => inner.dependsOn(range)));
  const turns = Math.max(...nested.map((inner) => tripsOf(inner) * turnsOf(inner.bound.map(axisOf)))) / outputs;
  const wanted = Math.max(Math.min(turns / LEAST_TURNS_IN_PART, OUTPUTS / outputs), turns / MAX_TURNS);
  const { extent, most } = axisOf(long);
  const room = MAX_TEMPORARY / (mostTurnsOf(fold.ranges.map(axisOf)) * (most / extent));
  const parts = Math.floor(Math.min(wanted, room, extent));
  return turns <= SHORT || parts < LEAST_PARTS ? undefined : { long, size: alignedPartSize(extent, parts) };
}

/** The parts that keep one loop within what drivers allow, however large its variable size turns out. */
function cutForLimit({ bound }: UOp<"FOLD">): Cut | undefined {
  const long = bound.find((range) => isFixed(range) && !axisOf(range).isConstant && axisOf(range).most > DRIVER_TURNS);
  return long && { long, size: MAX_TURNS };
}

class Passes implements Partials, PassList {
  readonly roots: UOp[] = [];
  readonly buffers: Partials["buffers"][number][] = [];

  constructor(readonly target: Target) {}

  temporary(stem: string, dtype: DType, length: Size): UOp {
    const name = `${stem}${this.buffers.length}`;
    this.buffers.push({ name, dtype, length });
    return buffer(name, dtype);
  }

  add(root: UOp): void {
    let rest = root;
    for (let next = this.#splitOnce(rest); next; next = this.#splitOnce(rest)) rest = next;
    this.roots.push(rest);
  }

  /** Adds the passes that do parts of one long fold, and gives what is left of the kernel. */
  #splitOnce(root: UOp): UOp | undefined {
    const { nodes, folds } = surveyOf(root, this.target);
    const buffersUsed = nodes.filter(({ op }) => op === "BUFFER").length;
    for (const fold of folds) {
      const cut = fold.ranges.every(isFixed) && (cutForSpeed(fold, folds) ?? cutForLimit(fold));
      if (!cut) continue;

      const others = fold.ranges.filter((range) => !root.bound.includes(range));
      const order = [...root.bound.filter((range) => fold.dependsOn(range)), ...others];
      const split = foldInParts(root, fold, cut.long, cut.size, order, `${this.buffers.length}_`);
      const [first, rest] = split.roots;
      const mayOverflow = buffersUsed + split.buffers.length > this.target.maxBuffers;
      if (mayOverflow && !split.roots.every((each) => this.#fits(each))) continue;
      this.buffers.push(...split.buffers);
      const stores = bodyOf(first);
      const isOneLayout = new Set(split.buffers.map(({ dtype }) => wordsOf(dtype))).size === 1;
      if (isOneLayout && stores.length <= (this.target.texels?.maxOutputs ?? 1)) this.add(first);
      else for (const store of stores) this.add(loop(first.bound, [store]));
      return rest;
    }
    return undefined;
  }

  #fits(root: UOp): boolean {
    return root.toposort().filter(({ op }) => op === "BUFFER").length <= this.target.maxBuffers;
  }
}

/** The kernel as several, if that pays on a target that writes only its own element. */
export function inPasses(root: UOp, target: Target): Partials | undefined {
  const passes = new Passes(target);
  passes.add(inTiles(root, passes));
  return passes.roots.length > 1 ? passes : undefined;
}
