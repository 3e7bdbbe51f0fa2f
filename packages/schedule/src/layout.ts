// Chooses the order in which each stored value's axes lie in memory. It runs between fusion and the writing of kernels,
// when every access is known by its coordinates, so a new order changes addresses and nothing else.
import { flatIndex } from "@weft/codegen/internal";
import { type Range, UOp } from "@weft/uop";
import { isDot, isView, sizeNode } from "@weft/uop/internal";
import type { Fusion } from "./fusion/fuse.js";
import { type Group, turnsOf, type Use } from "./fusion/group.js";
import { viewed } from "./fusion/traits.js";
import { estimateElements } from "./sizes.js";

/** A value's axes, outermost first. */
type Order = readonly number[];

// Fewer channels than this fill no register tile.
const LEAST_CHANNELS = 8;

const axesOf = ({ shape }: UOp): number[] => shape.map((_, axis) => axis);

/** The uses that a kernel stores as values of their own, and not as parts of others. */
const storesOf = ({ writes }: Group): Use[] =>
  writes.flatMap(({ use, destination }) => (use?.node === destination ? use : []));

/** The uses at which a kernel reads or writes whole values. */
const accessesOf = (group: Group): Use[] => [...group.uses.filter(({ formula }) => !formula), ...storesOf(group)];

/** The stored values that only plain loads and stores reach, each with those accesses. */
function movableValues(groups: readonly Group[]): Map<UOp, Use[]> {
  const movable = new Map(groups.flatMap(storesOf).map(({ node }): [UOp, Use[]] => [node, []]));
  for (const group of groups) {
    for (const use of accessesOf(group)) movable.get(use.node)?.push(use);
    // A call and a gather work out their own addresses, and a scatter may take over the memory that it starts from.
    const fillsScatter = group.writes.some(({ destination: to }) => typeof to !== "number" && to.op === "SCATTER");
    const gathered = group.uses.flatMap(({ node }) => (node.op === "GATHER" ? viewed(node.src[0]) : []));
    for (const node of group.steps || fillsScatter ? [...group.frontier, ...gathered] : gathered) movable.delete(node);
  }
  return movable;
}

/** If a kernel only copies a value to an output with its axes in another order: that value, and the order. */
function transposedBy({
  uses,
  writes,
  ranges,
  simplify,
}: Group): { node: UOp; order: Order; output: number } | undefined {
  const output = writes[0]?.destination;
  const { node, coordinates, formula } = uses.at(-1) ?? {};
  if (!node || !coordinates || formula || typeof output !== "number" || writes.length > 1) return undefined;
  if (!uses.every((use) => use.node === node || isView(use.node.op))) return undefined;
  const loops: readonly UOp[] = ranges;
  const rankOf = (axis: number): number => loops.indexOf(coordinates[axis]);
  const moving = axesOf(node).filter((axis) => node.shape[axis] !== 1);
  const isWhole = (axis: number): boolean => ranges[rankOf(axis)]?.src[0] === simplify(sizeNode(node.shape[axis]));
  // A diagonal has one loop for two axes.
  const ranks = new Set(moving.map(rankOf));
  if (moving.length !== ranges.length || ranks.size < ranges.length || !moving.every(isWhole)) return undefined;
  return { node, order: axesOf(node).sort((a, b) => rankOf(a) - rankOf(b)), output };
}

/** Whether a use is a factor whose every element serves several outputs, as in any convolution but a depthwise one. */
const isSharedFactor = ({ isFactor, group, coordinates }: Use): boolean =>
  isFactor && group.ranges.some((range) => !coordinates.some((coordinate) => coordinate.dependsOn(range)));

/** The axis along which a convolution by constant weights sums this image's channels, if there are enough of them. */
function channelsOf(use: Use, constants: ReadonlySet<UOp>): number | undefined {
  const { node, group, coordinates } = use;
  const isFolded = ({ ranges }: UOp): boolean => ranges.some((range) => !group.ranges.includes(range));
  const slides = coordinates.some((coordinate) => coordinate.ranges.length > 1 && isFolded(coordinate));
  const hasConstant = group.uses.some((other) => other.isFactor && constants.has(other.node));
  if (!slides || !hasConstant || !isSharedFactor(use)) return undefined;
  const isChannels = (axis: number): boolean =>
    coordinates[axis].op === "RANGE" && isFolded(coordinates[axis]) && Number(node.shape[axis]) >= LEAST_CHANNELS;
  return axesOf(node).find(isChannels);
}

/**
 * All the values that must put an axis innermost if one does, each with that axis, or nothing if one of them cannot. A
 * contraction reads and writes any order well. Every other kernel wants its large operands alike.
 */
function regionOf(start: UOp, axis: number, movable: ReadonlyMap<UOp, Use[]>): Map<UOp, number> | undefined {
  const region = new Map([[start, axis]]);
  for (const [node, inner] of region) {
    const accesses = movable.get(node);
    if (!accesses) return undefined;
    for (const use of accesses) {
      const { group, coordinates } = use;
      if (group.uses.some((each) => each.isFactor && !each.formula && !isSharedFactor(each))) return undefined;
      if (group.anchor === "contraction") continue;
      const range = coordinates[inner];
      if (!range.is("RANGE") || storesOf(group).length < group.writes.length) return undefined;
      for (const other of accessesOf(group)) {
        if (4 * estimateElements(other.node.shape) <= turnsOf(group.ranges)) continue;
        const own = other.coordinates.indexOf(range);
        if (own >= 0 && own === innermostOf(other.node)) continue;
        if (own < 0 || (region.get(other.node) ?? own) !== own) return undefined;
        region.set(other.node, own);
      }
    }
  }
  return region;
}

/** The one axis of a use that moves with some ranges, if just one does. */
function axisAlong({ node, coordinates }: Use, ranges: readonly Range[]): number | undefined {
  const axes = axesOf(node).filter((axis) => ranges.some((range) => coordinates[axis].dependsOn(range)));
  return axes.length === 1 ? axes[0] : undefined;
}

const innermostOf = (node: UOp): number => axesOf(node).findLastIndex((axis) => node.shape[axis] !== 1);

/** The ranges that a contraction's lanes must take: those along which packed integers lie, or a depthwise one's image. */
function fixedLanesOf({ uses, ranges }: Group): readonly Range[] {
  const isPacked = uses.some(({ node }) => isDot(node.op));
  const loads = uses.filter(
    (use) => !use.formula && (isPacked ? use.group.isFolded(use) : use.isFactor && !isSharedFactor(use)),
  );
  return ranges.filter((range) =>
    loads.some(({ node, coordinates }) => coordinates[innermostOf(node)]?.dependsOn(range)),
  );
}

/** Adds to `regions` what contractions with fixed lanes store across them, and what other kernels touch along with that. */
function followLanes(groups: readonly Group[], movable: ReadonlyMap<UOp, Use[]>, regions: Map<UOp, number>): void {
  const touching = (node: UOp, axis: number | undefined): { group: Group; lanes: readonly Range[] }[] =>
    axis === undefined
      ? []
      : (movable.get(node) ?? []).map(({ group, coordinates }) => ({ group, lanes: coordinates[axis].ranges }));
  const stores = groups.filter(({ anchor }) => anchor === "contraction").flatMap(storesOf);
  const pending = stores.flatMap((use) => touching(use.node, axisAlong(use, fixedLanesOf(use.group))));
  for (const { group, lanes } of pending) {
    for (const use of accessesOf(group)) {
      const { node } = use;
      const axis = axisAlong(use, lanes);
      const isLarge = 4 * estimateElements(node.shape) > turnsOf(group.ranges);
      if (axis === undefined || axis === innermostOf(node) || !isLarge || !movable.has(node) || regions.has(node))
        continue;
      regions.set(node, axis);
      pending.push(...touching(node, axis));
    }
  }
}

/** Stores a value in another order, and gives the node that stands for it so. */
function rearrange(node: UOp, order: Order, accesses: readonly Use[]): UOp {
  // The tag keeps it apart from a view in the graph.
  const stored = UOp.of("PERMUTE", node.dtype, [node], { order }, "stored");
  for (const use of accesses) {
    const { group } = use;
    const coordinates = order.map((axis) => use.coordinates[axis]);
    if (!use.formula) {
      Object.assign(use, { node: stored, coordinates });
      continue;
    }
    const position = group.writes.findIndex(({ destination }) => destination === node);
    const { statement } = group.writes[position];
    group.writes[position] = {
      destination: stored,
      statement(memory, context) {
        const store = statement(memory, context);
        return store.withSources(store.src.with(1, flatIndex(coordinates, stored.shape)));
      },
    };
    // The loops follow the memory.
    group.ranges.sort((a, b) => coordinates.indexOf(a) - coordinates.indexOf(b));
  }
  return stored;
}

/**
 * The same kernels with better layouts. A value that an output only transposes is stored as that output, as a weight's
 * gradient often is. Images between convolutions have their channels innermost, if the weights are among `constants`.
 */
export function chooseLayouts(fusion: Fusion, constants: ReadonlySet<UOp>): Fusion {
  const outputOf = new Map(fusion.outputOf);
  const movable = movableValues(fusion.groups);
  for (const node of outputOf.keys()) movable.delete(node);

  const groups = fusion.groups.filter((group) => {
    const found = transposedBy(group);
    const accesses = found && movable.get(found.node);
    if (!found || !accesses) return true;
    outputOf.set(rearrange(found.node, found.order, accesses), found.output);
    movable.delete(found.node);
    return false;
  });

  const regions = new Map<UOp, number>();
  for (const [node, accesses] of movable) {
    const axis = accesses.map((use) => channelsOf(use, constants)).find((each) => each !== undefined);
    if (axis === undefined || regions.has(node)) continue;
    for (const [member, inner] of regionOf(node, axis, movable) ?? []) regions.set(member, inner);
  }
  followLanes(groups, movable, regions);
  for (const [node, inner] of regions) {
    const order = [...axesOf(node).filter((axis) => axis !== inner), inner];
    rearrange(node, order, movable.get(node) ?? []);
  }
  return { groups, outputOf };
}
