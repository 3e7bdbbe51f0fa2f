// How a stored node gets into its buffer.
import { type AtomicMode, flatIndex } from "@weft/codegen/internal";
import { load, type Size, store, UOp } from "@weft/uop";
import { addSizes, combine, type Part, sameArg, sizeNode } from "@weft/uop/internal";
import { positionFrom } from "../views.js";
import { isAtomic, ownersOf } from "../workgroups/scatter.js";
import type { Demands } from "./formulas.js";
import type { Destination, Use } from "./group.js";
import { unreshaped } from "./traits.js";

const MAX_OWN_OFFSETS = 4;

/** Has a use's group store it, at `coordinates` in a buffer shaped like `whole`. */
export function write(use: Use, destination: Destination, whole = use.node, coordinates = use.coordinates): void {
  use.group.writes.push({
    destination,
    use,
    statement: (memory, { scalarOf }) => store(memory, flatIndex(coordinates, whole.shape), scalarOf(use)),
  });
}

/** Starts a kernel that copies a node into a buffer shaped like `whole`, at `offset` along `axis`. */
export function copy(
  node: UOp,
  destination: Destination,
  demands: Demands,
  whole = node,
  axis = -1,
  offset: Size = 0,
): Use {
  const group = demands.group(node.shape);
  const use = demands.use(node, group, group.coordinates, false);
  const coordinates = group.coordinates.map((each, i) => (i === axis ? each.add(offset) : each));
  write(use, destination, whole, coordinates);
  return use;
}

/** An output of a loop's body that is a part of a tensor. */
export interface Placed {
  readonly node: UOp;
  /** Has a use of that node stored in its place. */
  write(use: Use): void;
}

/** The node to store for a part, and how. A part that lies in one piece can be stored in any shape. */
export function placed(value: UOp, output: number, { starts, shape }: Part): Placed {
  const isInOnePiece = sameArg(value.shape.slice(1), shape.slice(1));
  const node = isInOnePiece ? unreshaped(value) : value;
  const start = flatIndex(starts.map(sizeNode), shape);
  const write = (use: Use): void => {
    const address = flatIndex(use.coordinates, isInOnePiece ? node.shape : shape).add(start);
    use.group.writes.push({
      destination: output,
      statement: (memory, { scalarOf }) => store(memory, address, scalarOf(use)),
    });
  };
  return { node, write };
}

/** Whether a node writes its buffer in a way of its own, or is in memory without being written. */
export const isSpecial = ({ op }: UOp): boolean => ["INPUT", "OUTPUT", "SCAN", "SCATTER", "CONCAT"].includes(op);

/** The buffer as the earlier turns of a group's ordered loop have left it. */
const sofar = (memory: UOp, turn: UOp): UOp => UOp.of("AFTER", memory.dtype, [memory, turn]);

function writeScan(node: UOp<"SCAN">, demands: Demands): void {
  const { axis, reducer } = node.arg;
  const group = demands.group(node.shape, axis);
  const { coordinates } = group;
  const element = demands.use(node.src[0], group, coordinates, false);
  group.writes.push({
    destination: node,
    statement(memory, { scalarOf }) {
      const [turn, value] = [coordinates[axis], scalarOf(element)];
      const hasEarlier = sizeNode(0).lt(turn);
      const earlier = load(sofar(memory, turn), flatIndex(coordinates.with(axis, turn.sub(1)), node.shape), hasEarlier);
      const [running] = combine([reducer], [earlier], [value]);
      return store(sofar(memory, turn), flatIndex(coordinates, node.shape), hasEarlier.where(running, value));
    },
  });
}

/** Has a thread for each update combine it into its element. */
function writeAtomically(node: UOp<"SCATTER">, mode: AtomicMode, demands: Demands): void {
  const { axis } = node.arg;
  const group = demands.group(node.src[1].shape);
  // Such a kernel takes no fold and no other output.
  group.anchor = "ordered";
  group.atomic = mode;
  const { coordinates } = group;
  const [index, update] = node.src.slice(1).map((source) => demands.use(source, group, coordinates, false));
  group.writes.push({
    destination: node,
    statement(memory, { scalarOf }) {
      const { position, valid } = positionFrom(scalarOf(index), node.shape[axis]);
      return store(memory, flatIndex(coordinates.with(axis, position), node.shape), scalarOf(update), valid);
    },
  });
}

/** Applies the updates of each line in order. Each of the line's `owners` applies those that name its own elements. */
function writeInOrder(node: UOp<"SCATTER">, owners: number, demands: Demands): void {
  const { axis, mode } = node.arg;
  const group = demands.group([owners, ...node.src[1].shape], 1 + axis);
  const [owner, ...coordinates] = group.coordinates;
  const [index, update] = node.src.slice(1).map((source) => demands.use(source, group, coordinates, false));
  group.writes.push({
    destination: node,
    statement(memory, { scalarOf }) {
      const { position, valid } = positionFrom(scalarOf(index), node.shape[axis]);
      const isOwn = owners > 1 ? position.floorMod(owners).eq(owner) : undefined;
      const current = sofar(memory, coordinates[axis]);
      const address = flatIndex(coordinates.with(axis, position), node.shape);
      const [old, value] = [load(current, address, isOwn), scalarOf(update)];
      const [next] = mode === "set" ? [value] : combine([mode === "add" ? "sum" : mode], [old], [value]);
      return store(current, address, next, isOwn?.and(valid) ?? valid);
    },
  });
}

function writeScatter(node: UOp<"SCATTER">, demands: Demands): void {
  const { mode } = node.arg;
  const { workgroups } = demands.target;
  if (workgroups && mode !== "set" && isAtomic(node)) writeAtomically(node, mode, demands);
  else writeInOrder(node, workgroups ? ownersOf(node) : 1, demands);
  copy(node.src[0], node, demands);
}

/** Starts the kernels of a node that writes its buffer in a way of its own, and says whether it is such a node. */
export function writeSpecially(node: UOp, demands: Demands): boolean {
  if (node.is("SCAN")) writeScan(node, demands);
  else if (node.is("SCATTER")) writeScatter(node, demands);
  else if (node.is("CONCAT")) {
    let offset: Size = 0;
    for (const part of node.src) {
      // Many parts share a kernel, which is told at launch where to put each.
      const isTold = node.src.length > MAX_OWN_OFFSETS && typeof offset === "number";
      copy(part, node, demands, node, node.arg.axis, isTold ? UOp.variable(`=${offset}`, 0, 2 ** 31 - 1) : offset);
      offset = addSizes(offset, part.shape[node.arg.axis]);
    }
  } else return false;
  return true;
}
