// A list of transforms being written, and what a planner needs to know of the ranges that they make.
import type { Range, UOp } from "@weft/uop";
import { extentBounds, extentOf, typicalSize } from "../kernel.js";
import { splitNames } from "../transforms/split.js";
import { stagedName } from "../transforms/stage.js";
import type { Bind, Stage, Tail, Transform } from "../transforms/transform.js";

/** A range of the kernel, or one that a transform so far has made. */
export interface Axis {
  readonly name: string;
  /** Its extent, or a guess at it if that is not constant. */
  readonly extent: number;
  /** The least and the most that its extent can be. */
  readonly least: number;
  readonly most: number;
  readonly isConstant: boolean;
}

const axisWithin = (name: string, extent: number, least = extent, most = extent, isConstant = true): Axis => ({
  name,
  extent,
  least,
  most,
  isConstant,
});

/** The axis for a range of the kernel. */
export function axisOf(range: Range): Axis {
  const { min, max } = extentBounds(range);
  return axisWithin(range.arg.name, typicalSize(extentOf(range)), min, max, range.src[0].op === "CONST");
}

/** How many turns some axes make together. */
export const turnsOf = (axes: readonly Axis[]): number => axes.reduce((turns, { extent }) => turns * extent, 1);

/** About how often a node is computed, if it is hoisted as far as it can be. */
export const tripsOf = (node: UOp): number => turnsOf(node.ranges.map(axisOf));

/** The largest block up to `most` into which an extent splits with little left over. */
export function evenBlock(extent: number, most: number): number {
  const limit = Math.max(1, Math.min(extent, Math.floor(most)));
  let block = limit;
  while (Math.ceil(extent / block) * block > extent * 1.02) block--;
  return block;
}

// A variable axis may turn out shorter than a block, whose surplus turns then repeat the last one.
const MAX_VARIABLE_BLOCK = 32;

const namesOf = (axes: readonly Axis[]): string[] => axes.map(({ name }) => name);

/** The transforms that a planner has chosen so far. */
export class Draft {
  readonly transforms: Transform[] = [];

  constructor(
    /** Whether a turn of the kernel's loops may run twice. */
    private readonly mayRepeat: boolean,
    /** The most threads to give a workgroup: 1 on a target without them. */
    readonly maxThreads = 1,
  ) {}

  /** Splits an axis whose inner part will be lanes. A shift keeps those dense only if the axis is at least a tile long. */
  splitForLanes(axis: Axis, factor: number): ReturnType<Draft["split"]> {
    return this.split(axis, factor, axis.least < factor ? "mask" : undefined);
  }

  /** Splits an axis. The tail that is left out is the cheapest that a loop outside a fold allows. */
  split(axis: Axis, factor: number, tail?: Tail): [outer: Axis, inner: Axis, rest: Axis | undefined] {
    const chosen = tail ?? (this.mayRepeat ? "shift" : "mask");
    this.transforms.push({ kind: "split", range: axis.name, factor, tail: chosen });
    const [outer, inner, rest] = splitNames(axis.name);
    const round = chosen === "peel" ? Math.floor : Math.ceil;
    const [extent, least, most] = [axis.extent, axis.least, axis.most].map((size) => round(size / factor));
    const left = axis.isConstant
      ? axisWithin(rest, axis.extent % factor)
      : axisWithin(rest, factor - 1, 0, factor - 1, false);
    const tiles = axisWithin(outer, extent, least, most, axis.isConstant);
    return [tiles, axisWithin(inner, factor), chosen === "peel" && left.most > 0 ? left : undefined];
  }

  /** Makes a constant axis into whole vectors, unrolled, and gives the axes that it became. */
  vectorize(axis: Axis, lanes: number): Axis[] {
    if (lanes === 1) return [this.bind(axis, "unrolled")];
    if (axis.extent === lanes) return [this.bind(axis, "lane")];
    const [vectors, lane] = this.split(axis, lanes);
    return [this.bind(vectors, "unrolled"), this.bind(lane, "lane")];
  }

  bind(axis: Axis, to: Bind["to"]): Axis {
    this.transforms.push({ kind: "bind", range: axis.name, to });
    return axis;
  }

  reorder(axes: readonly Axis[]): void {
    if (axes.length > 1) this.transforms.push({ kind: "reorder", ranges: namesOf(axes) });
  }

  /** Stages loads, and gives the axes of the loop that copies them. */
  stage(name: string, axes: readonly Axis[], of?: Stage["of"], from?: string): Axis[] {
    this.transforms.push({ kind: "stage", name, ranges: namesOf(axes), ...(of && { of }), ...(from && { from }) });
    return axes.map((axis) => ({ ...axis, name: stagedName(name, axis.name) }));
  }

  splitReduction(outer: readonly Axis[]): void {
    this.transforms.push({ kind: "split-reduction", ranges: namesOf(outer) });
  }

  /**
   * Binds the leading axes to the grid, until it has `points` points or what is left inside is down to `leastTurns`.
   * The axis at the boundary is split. Gives the axes that are now the grid, and those that stay inside it.
   */
  distribute(axes: readonly Axis[], points: number, leastTurns: number): { grid: Axis[]; inside: Axis[] } {
    const [grid, inside]: Axis[][] = [[], [...axes]];
    while (inside.length > 0 && turnsOf(grid) < points) {
      const [axis] = inside;
      const least = Math.ceil(leastTurns / turnsOf(inside.slice(1)));
      const block = Math.max(least, Math.floor((axis.extent * turnsOf(grid)) / points));
      if (block <= 1) {
        grid.push(this.bind(axis, "grid"));
        inside.shift();
        continue;
      }
      if (block * 2 > axis.extent && axis.isConstant) break;
      const [outer, inner] = this.split(
        axis,
        axis.isConstant ? evenBlock(axis.extent, block * 2) : Math.min(block, MAX_VARIABLE_BLOCK),
      );
      grid.push(this.bind(outer, "grid"));
      inside[0] = inner;
      break;
    }
    return { grid, inside };
  }
}
