// A kernel in the making: its loops, the elements that it is to compute, and what it has spent of its limits.
import type { Target } from "@weft/codegen";
import { type AtomicMode, extentOf } from "@weft/codegen/internal";
import { type Range, type RangeKind, range, type Shape, type Size, type UOp } from "@weft/uop";
import { sizeNode } from "@weft/uop/internal";
import type { Loose } from "../emit.js";
import type { Body, Plan } from "../plan.js";
import { estimateElements } from "../sizes.js";
import type { Coordinates } from "../views.js";

/** One element of a node, as one kernel needs it. */
export interface Use {
  readonly node: UOp;
  readonly group: Group;
  readonly coordinates: Coordinates;
  /** Whether the coordinates may be out of range, because padding will replace the value where they are. */
  readonly isGuarded: boolean;
  /** Whether it is a factor of a contraction. */
  isFactor: boolean;
  /** How its value follows from other uses. Undefined if it is loaded from memory. */
  formula?: Formula;
}

/** Builds a use's scalar value, given a way to get those of other uses and to read a stored node. */
export type Formula = (context: FormulaContext) => UOp;

/** What a formula may use. */
export interface FormulaContext {
  scalarOf(use: Use): UOp;
  read(node: UOp, coordinates: Coordinates, isGuarded: boolean): UOp;
}

/** Where a kernel's stores go: to a node that is stored, or to the graph's output of that number. */
export type Destination = UOp | number;

/** One store of a kernel. */
export interface Write {
  readonly destination: Destination;
  /** The element that it stores, unless it makes the value in a way of its own. */
  readonly use?: Use;
  /** Builds the store, given the buffer. */
  readonly statement: (memory: UOp, context: FormulaContext) => UOp;
}

/** How many turns some ranges make together, about. */
export const turnsOf = (ranges: readonly Range[]): number => estimateElements(ranges.map(extentOf));

const includesAll = (ranges: readonly Range[], others: readonly Range[]): boolean =>
  others.every((other) => ranges.includes(other));

/** Whether two uses, of nodes of one shape, are at the same place in the same kernel. */
export const isSameElement = (a: Use, b: Use): boolean =>
  a.group === b.group && a.isGuarded === b.isGuarded && a.coordinates.every((each, i) => each === b.coordinates[i]);

/** The work that will be one kernel. */
export class Group {
  /** The element that each turn of its loops is for. */
  readonly coordinates: Coordinates;
  readonly ranges: Range[];
  readonly writes: Write[] = [];
  /** Each use comes before those that its formula needs. */
  readonly uses: Use[] = [];
  /** The nodes that it would read from memory if nothing more were fused into it. */
  readonly frontier = new Set<UOp>();
  /** Instructions for each element, and those of them that repeat work. */
  cost = 0;
  waste = 0;
  /** What its folds are. Loops with an order of their own take none. */
  anchor: "contraction" | "reduction" | "ordered" | undefined;
  /** Set if its one store combines the value with what is there, by an atomic. */
  atomic?: AtomicMode;
  /** Set for a call, whose program is ready-made, and for a loop, whose body `schedule` plans. */
  steps?: (target: Target, schedule: (body: Body) => Plan) => Loose[];
  /** For each range of a fold, all the ranges that are running wherever it is. */
  readonly #enclosing = new Map<Range, readonly Range[]>();
  readonly #folds: { readonly fold: UOp; readonly use: Use; readonly coordinates: Coordinates }[] = [];
  /** Sets of ranges that must be outermost, for the sake of a fold that is done once for all the others. */
  readonly #rows: (readonly Range[])[] = [];

  constructor(
    readonly shape: Shape,
    /** Groups run from the highest to the lowest. */
    readonly rank: number,
    /** Extents are kept simplified, as the coordinates that use them will be. */
    readonly simplify: (node: UOp) => UOp,
    orderedAxis?: number,
  ) {
    const kindOf = (axis: number): RangeKind => (axis === orderedAxis ? "ordered" : "serial");
    const isFixed = (size: Size, axis: number): boolean => size === 1 && axis !== orderedAxis;
    this.coordinates = shape.map((size, axis) =>
      isFixed(size, axis) ? sizeNode(0) : range(`i${axis}`, simplify(sizeNode(size)), kindOf(axis)),
    );
    this.ranges = this.coordinates.filter((coordinate) => coordinate.is("RANGE"));
    if (orderedAxis !== undefined) this.anchor = "ordered";
  }

  /** The coordinates that a fold for a use runs through. Uses of one element of one `fold` share them, and so a loop. */
  openFold(use: Use, sizes: readonly Size[], fold = use.node): Coordinates {
    const known = this.#folds.find((each) => each.fold === fold && isSameElement(each.use, use));
    if (known) return known.coordinates;
    let count = this.#enclosing.size;
    const coordinates = sizes.map((size) =>
      size === 1 ? sizeNode(0) : range(`k${count++}`, this.simplify(sizeNode(size))),
    );
    const own = coordinates.filter((coordinate) => coordinate.is("RANGE"));
    const all = [...this.rangesAround(use), ...own];
    for (const each of own) this.#enclosing.set(each, all);
    this.#folds.push({ fold, use, coordinates });
    return coordinates;
  }

  /** The ranges that must be running where a use is computed. */
  rangesAround({ coordinates }: Use): Range[] {
    const free = coordinates.flatMap(({ ranges }) => ranges);
    return [...new Set(free.flatMap((each) => this.#enclosing.get(each) ?? [each]))];
  }

  /** Whether a use is computed inside a fold. */
  isFolded(use: Use): boolean {
    return !includesAll(this.ranges, this.rangesAround(use));
  }

  /** How often a use is computed, about. It runs in every loop outside the innermost that it needs. */
  evaluations(use: Use): number {
    const around = this.rangesAround(use);
    if (!includesAll(this.ranges, around)) return turnsOf(around);
    const order = this.orderedRanges();
    return turnsOf(order.slice(0, order.findLastIndex((each) => around.includes(each)) + 1));
  }

  /** The loops that would have to be outermost for a use to be computed no more often than its coordinates change. */
  rowOf(use: Use): Range[] {
    return this.rangesAround(use).filter((each) => this.ranges.includes(each));
  }

  /** Whether the ranges can be the outermost loops, given those that already have to be. */
  canPutOutermost(row: readonly Range[]): boolean {
    return this.#rows.every((other) => includesAll(other, row) || includesAll(row, other));
  }

  putOutermost(row: readonly Range[]): void {
    if (!this.#rows.some((other) => other.length === row.length)) this.#rows.push(row);
  }

  /** Its loops, outermost first. */
  orderedRanges(): Range[] {
    const outerness = (each: Range): number => this.#rows.filter((row) => row.includes(each)).length;
    return this.ranges.toSorted((a, b) => outerness(b) - outerness(a));
  }
}
