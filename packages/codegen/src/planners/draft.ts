// A list of transforms being written, and what a planner needs to know of the ranges that they make.
import type { Range, UOp } from "@weft/uop";
import { extentBounds, extentDivisor, extentOf, typicalSize } from "../kernel.js";
import { peels, splitNames } from "../transforms/split.js";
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
  /** A number that always divides its extent. */
  readonly divisor: number;
}

const constantAxis = (name: string, extent: number): Axis => ({
  name,
  extent,
  least: extent,
  most: extent,
  isConstant: true,
  divisor: extent,
});

/** The axis for a part of a tile, whose length varies. */
const partialAxis = (name: string, least: number, most: number): Axis => ({
  name,
  extent: most,
  least,
  most,
  isConstant: false,
  divisor: 1,
});

/** The axis for a range of the kernel. */
export function axisOf(range: Range): Axis {
  const size = extentOf(range);
  return typeof size === "number" ? constantAxis(range.arg.name, size) : variableAxis(range);
}

function variableAxis(range: Range): Axis {
  const { min: least, max: most } = extentBounds(range);
  const extent = typicalSize(extentOf(range));
  return { name: range.arg.name, extent, least, most, isConstant: false, divisor: extentDivisor(range) };
}

/** Whether an axis varies, and may be shorter than a tile, so that its last tile has nowhere to shift to. */
export const mayBeShort = (axis: Axis, tile: number): boolean => !axis.isConstant && axis.least < tile;

/** How many turns some axes make together. */
export const turnsOf = (axes: readonly Axis[]): number => axes.reduce((turns, { extent }) => turns * extent, 1);

/** The most turns that some axes can make together. */
export const mostTurnsOf = (axes: readonly Axis[]): number => axes.reduce((turns, { most }) => turns * most, 1);

/** About how often a node is computed, if it is hoisted as far as it can be. */
export const tripsOf = (node: UOp): number => turnsOf(node.ranges.map(axisOf));

/** The largest block up to `most` into which an extent splits with little left over. */
export function evenBlock(extent: number, most: number): number {
  const limit = Math.max(1, Math.min(extent, Math.floor(most)));
  let block = limit;
  while (Math.ceil(extent / block) * block > extent * 1.02) block--;
  return block;
}

const namesOf = (axes: readonly Axis[]): string[] => axes.map(({ name }) => name);

/** The transforms that a planner has chosen so far. */
export class Draft {
  readonly transforms: Transform[] = [];
  /** Whether the kernel is a step of a nest, and so has no grid. */
  readonly isNested: boolean = false;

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
    const chosen = tail ?? (!this.mayRepeat ? "mask" : mayBeShort(axis, factor) ? "trim" : "shift");
    this.transforms.push({ kind: "split", range: axis.name, factor, tail: chosen });
    const [outer, inner, rest] = splitNames(axis.name);
    const round = chosen === "peel" ? Math.floor : Math.ceil;
    const [extent, least, most] = [axis.extent, axis.least, axis.most].map((size) => round(size / factor));
    const divides = axis.divisor % factor === 0;
    const tiles = axis.isConstant
      ? constantAxis(outer, extent)
      : { name: outer, extent, least, most, isConstant: false, divisor: divides ? axis.divisor / factor : 1 };
    const tile = chosen === "trim" && !divides ? partialAxis(inner, 1, factor) : constantAxis(inner, factor);
    const left = axis.isConstant ? constantAxis(rest, axis.extent % factor) : partialAxis(rest, 0, factor - 1);
    return [tiles, tile, peels(chosen) && !divides ? left : undefined];
  }

  /**
   * Puts an axis of a loop in lanes, `vectors` vectors at a time, however short it turns out: then a vector at a time,
   * or an element. The ranges inside the axis can no longer be moved out of it.
   */
  fitIntoLanes(axis: Axis, lanes: number, vectors: number): void {
    if (!this.mayRepeat) {
      this.peelIntoLanes(axis, lanes, vectors);
      return;
    }
    const [, tile, rest] = this.split(axis, lanes * vectors, "shift-or-peel");
    this.vectorize(tile, lanes);
    if (rest && vectors > 1 && lanes > 1) this.fitIntoLanes(rest, lanes, 1);
  }

  /** The same where no turn may repeat, so that the last vector is masked. Gives the axis that counts tiles. */
  peelIntoLanes(axis: Axis, lanes: number, vectors: number): Axis {
    const [tiles, tile, rest] = this.split(axis, lanes * vectors, "peel");
    this.vectorize(tile, lanes);
    if (rest) this.bind(this.split(rest, lanes, "mask")[1], "lane");
    return tiles;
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
  stage(name: string, axes: readonly Axis[], of?: Stage["of"], from?: string, padding?: readonly number[]): Axis[] {
    const options = { ...(of && { of }), ...(from && { from }), ...(padding?.some(Boolean) && { padding }) };
    this.transforms.push({ kind: "stage", name, ranges: namesOf(axes), ...options });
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
      const [outer, inner] = axis.isConstant
        ? this.split(axis, evenBlock(axis.extent, block * 2))
        : this.split(axis, block, "trim");
      grid.push(this.bind(outer, "grid"));
      inside[0] = inner;
      break;
    }
    return { grid, inside };
  }
}
