// Operators that read or write at positions that another tensor holds. A negative index counts from the end.
import { cat, IndexError, ShapeError, type Tensor, tensor, where } from "@weft/tensor";
import { checkedIndices, gatherAlong, show } from "@weft/tensor/extend";
import type { Call, Table } from "../run/call.js";
import { elementsOf, positions, stridesOf } from "../shapes.js";

function wrapped(n: Call, index: Tensor, size: number): Tensor {
  const message = `${n.node.operator} node ${JSON.stringify(n.node.name)}: an index is outside a dim of size ${size}`;
  return checkedIndices(where(index.lt(0), index.add(size), index), size, message);
}

function wrappedOnHost(index: number, size: number): number {
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  throw new IndexError(`the index ${index} is outside a dim of size ${size}`);
}

/** An input as int32 indices from 0 into a dim. Those that the host knows need no check on the device. */
export function indicesInto(n: Call, input: number, size: number): Tensor {
  const known = n.known(input);
  if (!known) return wrapped(n, n.input(input), size);
  return tensor(
    Int32Array.from(known.numbers, (index) => wrappedOnHost(index, size)),
    { shape: known.shape, device: n.device },
  );
}

/** The slices along an axis that checked indices name. Their dims take that axis's place. */
export function take(x: Tensor, axis: number, index: Tensor): Tensor {
  const line = x.shape.map((_, other) => (other === axis ? index.numel() : 1));
  const picked = gatherAlong(x, axis, index.reshape(line).expand(x.shape.with(axis, index.numel())));
  return picked.reshape(x.shape.toSpliced(axis, 1, ...index.shape));
}

function gather(n: Call): Tensor {
  const [x, axis, known] = [n.input(0), n.axis(0), n.known(1)];
  if (!known || elementsOf(known.shape) !== 1) return take(x, axis, indicesInto(n, 1, x.shape[axis]));
  return x
    .narrow(axis, wrappedOnHost(known.numbers[0], x.shape[axis]), 1)
    .reshape(x.shape.toSpliced(axis, 1, ...known.shape));
}

/** Rows of coordinates, the second input, as row-major positions among the given sizes. */
function flatIndices(n: Call, sizes: readonly number[]): Tensor {
  const [rows, strides] = [n.input(1), stridesOf(sizes)];
  if (sizes.length !== rows.shape.at(-1) || sizes.length === 0) {
    throw new ShapeError(`the indices ${show(rows.shape)} are not coordinates in ${show(n.peek(0).shape)}`);
  }
  const terms = sizes.map((size, axis) => wrapped(n, rows.narrow(-1, axis, 1), size).mul(strides[axis]));
  return terms.reduce((a, b) => a.add(b));
}

function gatherND(n: Call): Tensor {
  const [x, batchRank, { shape }] = [n.input(0), n.number("batch_dims", 0), n.peek(1)];
  const end = batchRank + shape[shape.length - 1];
  const [sizes, rest] = [x.shape.slice(batchRank, end), x.shape.slice(end)];
  const [batch, count, width] = [x.shape.slice(0, batchRank), shape.slice(batchRank, -1), rest].map((part) =>
    elementsOf(part),
  );
  const index = flatIndices(n, sizes).reshape([batch, count, 1]).expand([batch, count, width]);
  return gatherAlong(x.reshape([batch, elementsOf(sizes), width]), 1, index).reshape([...shape.slice(0, -1), ...rest]);
}

type Scatter = (x: Tensor, axis: number, index: Tensor, updates: Tensor) => Tensor;

/** A scatter that combines by any rule. Sorted, the updates of one place are a run, whose last takes in the others and wins. */
const combining =
  (combine: (a: Tensor, b: Tensor) => Tensor): Scatter =>
  (x, axis, index, updates) => {
    const { values: places, indices: order } = index.sort(axis);
    const count = index.shape[axis];
    let totals = updates.gather(axis, order);
    for (let reach = 1; reach < count; reach *= 2) {
      const [earlier, later] = [0, reach].map((start) => (of: Tensor) => of.narrow(axis, start, count - reach));
      const merged = where(earlier(places).eq(later(places)), combine(earlier(totals), later(totals)), later(totals));
      totals = cat([totals.narrow(axis, 0, reach), merged], { dim: axis });
    }
    return x.scatter(axis, places, combine(x.gather(axis, places), totals));
  };

const scatterOf = (n: Call): Scatter =>
  n.choose<Scatter>("reduction", "none", {
    none: (x, axis, index, updates) => x.scatter(axis, index, updates),
    add: (x, axis, index, updates) => x.scatterAdd(axis, index, updates),
    mul: combining((a, b) => a.mul(b)),
    max: combining((a, b) => a.maximum(b)),
    min: combining((a, b) => a.minimum(b)),
  });

function scatterElements(n: Call): Tensor {
  const [x, axis] = [n.input(0), n.axis(0)];
  return scatterOf(n)(x, axis, indicesInto(n, 1, x.shape[axis]), n.input(2));
}

function scatterND(n: Call): Tensor {
  const [x, { shape }] = [n.input(0), n.peek(1)];
  const sizes = x.shape.slice(0, shape.at(-1));
  const block = [elementsOf(shape.slice(0, -1)), elementsOf(x.shape.slice(sizes.length))];
  const index = flatIndices(n, sizes).reshape([block[0], 1]).expand(block);
  return scatterOf(n)(x.reshape([elementsOf(sizes), block[1]]), 0, index, n.input(2).reshape(block)).reshape(x.shape);
}

function tensorScatter(n: Call): Tensor {
  const [cache, update, axis] = [n.input(0), n.input(1), n.axis(-2)];
  const starts = n.optional(2)?.reshape(update.shape.map((size, other) => (other === 0 ? size : 1))) ?? 0;
  const places = positions(n.device, update.shape, axis).add(starts);
  const isCircular = n.choose("mode", "linear", { linear: false, circular: true });
  return cache.scatter(axis, (isCircular ? places.remainder(cache.shape[axis]) : places).expand(update.shape), update);
}

/** The gathers and the scatters. */
export const indexingOperators: Table = {
  Gather: gather,
  GatherElements: (n) => n.input(0).gather(n.axis(0), indicesInto(n, 1, n.peek(0).shape[n.axis(0)])),
  GatherND: gatherND,
  Scatter: scatterElements,
  ScatterElements: scatterElements,
  ScatterND: scatterND,
  TensorScatter: tensorScatter,
};
