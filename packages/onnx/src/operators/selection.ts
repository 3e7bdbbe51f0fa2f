// Operators whose result's shape depends on elements. The host reads those and decides.
import type { Scalar } from "@weft/dtype";
import { ShapeError, type Tensor, tensor } from "@weft/tensor";
import { show } from "@weft/tensor/extend";
import { type Constant, type Datum, integers } from "../constant.js";
import type { Call, Table } from "../run/call.js";
import { elementsOf, stridesOf, upTo } from "../shapes.js";

function nonzeroPositions({ elements }: Constant): number[] {
  const found: number[] = [];
  for (let i = 0; i < elements.length; i++) if (Number(elements[i]) !== 0) found.push(i);
  return found;
}

/** The slices at some positions along the node's axis, or without one the elements at those. */
function picked(n: Call, places: readonly number[]): Tensor {
  const [x, axis] = n.has("axis") ? [n.input(0), n.axis()] : [n.input(0).flatten(), 0];
  return x.indexSelect(axis, tensor(Int32Array.from(places), { device: n.device }));
}

function nonZero(n: Call): Constant {
  const x = n.read(0);
  const [found, shape] = [nonzeroPositions(x), x.shape.length > 0 ? x.shape : [1]];
  const rows = stridesOf(shape).flatMap((stride, axis) => found.map((i) => Math.floor(i / stride) % shape[axis]));
  return integers(rows, [shape.length, found.length]);
}

/** NaN is greatest, and equals itself. */
const compare = (a: Scalar, b: Scalar): number =>
  a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));

function unique(n: Call): Datum[] {
  const { shape, elements } = n.read(0);
  const axis = n.has("axis") ? n.axis() : undefined;
  const [count, inner] = axis === undefined ? [elements.length, 1] : [shape[axis], stridesOf(shape)[axis]];
  const offsets = upTo(count && elements.length / count).map(
    (k) => Math.floor(k / inner) * inner * count + (k % inner),
  );
  function compareSlices(i: number, j: number): number {
    for (const offset of offsets) {
      const order = compare(elements[offset + i * inner], elements[offset + j * inner]);
      if (order !== 0) return order;
    }
    return 0;
  }
  const groups: number[][] = [];
  for (const i of upTo(count).sort(compareSlices)) {
    const last = groups.at(-1);
    if (last && compareSlices(last[0], i) === 0) last.push(i);
    else groups.push([i]);
  }
  if (!n.flag("sorted", true)) groups.sort(([a], [b]) => a - b);
  const [firsts, inverse] = [groups.map(([first]) => first), upTo(count)];
  for (const [group, members] of groups.entries()) for (const member of members) inverse[member] = group;
  return [picked(n, firsts), integers(firsts), integers(inverse), integers(groups.map(({ length }) => length))];
}

type Box = readonly [low0: number, low1: number, high0: number, high1: number];

const areaOf = ([a, b, c, d]: Box): number => Math.max(c - a, 0) * Math.max(d - b, 0);

function overlapOf(p: Box, q: Box): number {
  const shared = areaOf([Math.max(p[0], q[0]), Math.max(p[1], q[1]), Math.min(p[2], q[2]), Math.min(p[3], q[3])]);
  // Rounded as the threshold was, so that a ratio which equals it is not above it.
  return shared && Math.fround(shared / (areaOf(p) + areaOf(q) - shared));
}

function nonMaxSuppression(n: Call): Constant {
  const [limit, maxOverlap, minScore] = [n.scalar(2, 0), n.scalar(3, 0), n.scalar(4, -Infinity)];
  const [boxes, { shape, elements: scores }] = [n.read(0), n.read(1)];
  const [batches, classes, count] = shape;
  if (shape.length !== 3 || String(boxes.shape) !== String([batches, count, 4])) {
    throw new ShapeError(
      `the boxes ${show(boxes.shape)} and scores ${show(shape)} are not [batch, n, 4] and [batch, classes, n]`,
    );
  }
  const [corners, isCentred] = [boxes.numbers, n.flag("center_point_box")];
  function boxAt(position: number): Box {
    const [a, b, c, d] = corners.slice(4 * position, 4 * position + 4);
    return isCentred
      ? [a - c / 2, b - d / 2, a + c / 2, b + d / 2]
      : [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
  }
  const rows: number[] = [];
  const everyBox = upTo(count);
  for (let line = 0; line < batches * classes; line++) {
    const [batch, score] = [Math.floor(line / classes), (i: number): number => Number(scores[line * count + i])];
    const kept: Box[] = [];
    for (const i of everyBox.filter((each) => score(each) > minScore).sort((a, b) => score(b) - score(a))) {
      if (kept.length >= limit) break;
      const box = boxAt(batch * count + i);
      if (kept.some((other) => overlapOf(box, other) > maxOverlap)) continue;
      kept.push(box);
      rows.push(batch, line % classes, i);
    }
  }
  return integers(rows, [rows.length / 3, 3]);
}

/** The operators that must read their input. */
export const selectionOperators: Table = {
  Compress(n) {
    const size = n.has("axis") ? n.peek(0).shape[n.axis()] : elementsOf(n.peek(0).shape);
    return picked(
      n,
      nonzeroPositions(n.read(1)).filter((i) => i < size),
    );
  },
  NonMaxSuppression: nonMaxSuppression,
  NonZero: nonZero,
  Unique: unique,
};
