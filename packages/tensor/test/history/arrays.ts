// Each op by its plain definition, under weft's name and with weft's arguments. An array is a shape and its elements in
// row-major order.
import { element, FAILED, isFailed, times, total, Unsuitable } from "./elements.ts";

const MOST_ELEMENTS = 1000;

export const countOf = (shape) => shape.reduce((count, size) => count * size, 1);

export const upTo = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i));

/** The array that has `make(index)` at each index. */
function tabulate(shape, make) {
  if (countOf(shape) > MOST_ELEMENTS) throw new Unsuitable("the model is too slow for so many elements");
  const indexAt = (position) => shape.map((size, axis) => Math.floor(position / countOf(shape.slice(axis + 1))) % size);
  return { shape, elements: upTo(countOf(shape), (position) => make(indexAt(position))) };
}

const positionOf = ({ shape }, index) => index.reduce((position, i, axis) => position * shape[axis] + i, 0);

const at = (x, index) => x.elements[positionOf(x, index)];

/** The element of an array or a number that broadcasts to an index. */
function broadcastAt(x, index) {
  if (typeof x === "number") return element(x);
  const own = index.slice(index.length - x.shape.length).map((i, axis) => (x.shape[axis] === 1 ? 0 : i));
  return at(x, own);
}

/** The shape that all the shapes broadcast to, if there is one. */
export function broadcastShape(shapes) {
  const rank = Math.max(...shapes.map(({ length }) => length));
  const sizes = upTo(rank, (axis) => new Set(shapes.map((shape) => shape.at(axis - rank) ?? 1).filter((n) => n !== 1)));
  return sizes.every(({ size }) => size <= 1) ? sizes.map(([size = 1]) => size) : undefined;
}

const pointwise =
  (make) =>
  (...operands) =>
    tabulate(broadcastShape(operands.map(({ shape = [] }) => shape)), (index) =>
      make(...operands.map((operand) => broadcastAt(operand, index))),
    );

/** The elements along one axis, through an index. */
const lineAt = (x, axis, index) => upTo(x.shape[axis], (i) => at(x, index.with(axis, i)));

const reduction =
  (reduce) =>
  (x, axis, { keepdim = false } = {}) => {
    if (axis === undefined) return { shape: [], elements: [reduce(x.elements)] };
    const { shape, elements } = tabulate(x.shape.with(axis, 1), (index) => reduce(lineAt(x, axis, index)));
    return { shape: keepdim ? shape : shape.toSpliced(axis, 1), elements };
  };

const greatest = (elements) => Math.max(...elements.map(({ value }) => value));

/** The array whose positions along one axis are those of `x` that `sources` lists. */
const rearranged = (x, axis, sources) =>
  tabulate(x.shape.with(axis, sources.length), (index) => at(x, index.with(axis, sources[index[axis]])));

/** A failed element, through which a failed gradient flows to each of the sources. */
const failedFrom = (sources) =>
  element(
    Number.NaN,
    sources.map((source) => [source, Number.NaN]),
  );

/** Whether each index is a position along the axis. A failed index is not. */
export const areWithin = (x, axis, indices) =>
  indices.elements.every(({ value }) => value >= 0 && value < x.shape[axis]);

function gather(x, axis, indices) {
  if (!areWithin(x, axis, indices)) return tabulate(indices.shape, (index) => failedFrom(lineAt(x, axis, index)));
  return tabulate(indices.shape, (index) => at(x, index.with(axis, at(indices, index).value)));
}

const scatterWith = (combine) => (x, axis, indices, source) => {
  if (!areWithin(x, axis, indices)) return tabulate(x.shape, () => FAILED);
  const elements = [...x.elements];
  for (const index of tabulate(indices.shape, (index) => index).elements) {
    const position = positionOf(x, index.with(axis, at(indices, index).value));
    elements[position] = combine(elements[position], broadcastAt(source, index));
  }
  return { shape: x.shape, elements };
};

const scatter = scatterWith((_, written) => written);

/** A vector of indices, repeated for each line of `x` along an axis. */
const forEachLine = (x, axis, { elements }) =>
  tabulate(x.shape.with(axis, elements.length), (index) => elements[index[axis]]);

function cat(parts, { dim }) {
  const slices = parts.flatMap((part) => upTo(part.shape[dim], (i) => ({ part, i })));
  return tabulate(parts[0].shape.with(dim, slices.length), (index) => {
    const { part, i } = slices[index[dim]];
    return at(part, index.with(dim, i));
  });
}

function pad(x, widths, { value }) {
  const before = x.shape.map((_, axis) => widths[2 * (x.shape.length - 1 - axis)]);
  const after = x.shape.map((_, axis) => widths[2 * (x.shape.length - 1 - axis) + 1]);
  const shape = x.shape.map((size, axis) => before[axis] + size + after[axis]);
  return tabulate(shape, (index) => {
    const inner = index.map((i, axis) => i - before[axis]);
    return inner.every((i, axis) => i >= 0 && i < x.shape[axis]) ? at(x, inner) : element(value);
  });
}

/** It takes null for each leading dimension, and then one `[start, stop, step]`. */
function slice(x, ...spans) {
  const axis = spans.length - 1;
  const [start, stop, step] = spans[axis];
  const kept = upTo(x.shape[axis]).slice(start, stop ?? undefined);
  const sources = kept.filter((_, i) => i % step === 0);
  return rearranged(x, axis, sources);
}

const swapped = (list, a, b) => list.with(a, list[b]).with(b, list[a]);

const modulo = (a, b) => ((a % b) + b) % b;

/** Ops through which a gradient flows. */
export const differentiable = {
  add: pointwise((a, b) => total([a, b])),
  sub: pointwise((a, b) => total([a, times(b, element(-1))])),
  mul: pointwise(times),
  neg: pointwise((a) => times(a, element(-1))),
  abs: pointwise((a) => times(a, element(Math.sign(a.value)))),
  relu: pointwise((a) => times(a, element(Math.max(Math.sign(a.value), 0)))),
  where: pointwise((a, condition, b) =>
    isFailed(condition) && a.value !== b.value ? failedFrom([a, b]) : condition.value ? a : b,
  ),
  clone: (x) => x,
  copy: (x, source) => tabulate(x.shape, (index) => broadcastAt(source, index)),

  reshape: (x, shape) => ({ shape, elements: x.elements }),
  expand: (x, shape) => tabulate(shape, (index) => broadcastAt(x, index)),
  transpose: (x, a, b) => tabulate(swapped(x.shape, a, b), (index) => at(x, swapped(index, a, b))),
  flip: (x, [axis]) => rearranged(x, axis, upTo(x.shape[axis]).reverse()),
  narrow: (x, axis, start, length) => rearranged(x, axis, upTo(start + length).slice(start)),
  roll: (x, shift, { dims: axis }) =>
    tabulate(x.shape, (index) => at(x, index.with(axis, modulo(index[axis] - shift, x.shape[axis])))),
  repeat: (x, repeats) =>
    tabulate(
      x.shape.map((size, axis) => size * repeats[axis]),
      (index) => x.elements[index.reduce((position, i, axis) => position * x.shape[axis] + (i % x.shape[axis]), 0)],
    ),
  tril: (x, diagonal) =>
    tabulate(x.shape, (index) => (index.at(-1) - index.at(-2) <= diagonal ? at(x, index) : element(0))),
  slice,
  cat,
  pad,

  sum: reduction(total),
  cumsum: (x, axis) => tabulate(x.shape, (index) => total(lineAt(x, axis, index).slice(0, index[axis] + 1))),
  matmul: (a, b) =>
    tabulate([a.shape[0], b.shape[1]], ([i, j]) => total(upTo(a.shape[1], (k) => times(at(a, [i, k]), at(b, [k, j]))))),

  gather,
  indexSelect: (x, axis, indices) => gather(x, axis, forEachLine(x, axis, indices)),
  scatter,
  scatterAdd: scatterWith((earlier, added) => total([earlier, added])),
  indexCopy: (x, axis, indices, source) => scatter(x, axis, forEachLine(x, axis, indices), source),
};

/** Ops whose results have no gradient, or are drawn only where they need none. */
export const nondifferentiable = {
  tensor: (data, { shape }) => tabulate(shape, (index) => element(data[positionOf({ shape }, index)])),
  full: (shape, value) => tabulate(shape, () => element(value)),
  arange: (size) => tabulate([size], ([i]) => element(i)),
  detach: pointwise(({ value }) => element(value)),
  // Nothing is greater than itself, so two failed elements may never be looked at.
  gt: pointwise((a, b) => element(isFailed(a) && isFailed(b) ? 0 : Math.max(Math.sign(a.value - b.value), 0))),
  remainder: pointwise((a, b) => element(modulo(a.value, b.value))),
  amax: reduction((line) => element(greatest(line))),
  argmax: reduction((line) =>
    line.some(isFailed) ? FAILED : element(line.findIndex(({ value }) => value === greatest(line))),
  ),
};
