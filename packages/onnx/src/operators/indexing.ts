// Operators that read or write at positions that another tensor holds. A negative index counts from the end.

import { dtypes } from "@weft/dtype";
import { cat, IndexError, ShapeError, type SizeLike, type Sizes, type Tensor, where } from "@weft/tensor";
import { checkedIndices, gatherAlong, show, sizeProduct } from "@weft/tensor/extend";
import { Constant } from "../constant.js";
import { MatrixWeight } from "../packing/matrices.js";
import type { Call, Table } from "../run/call.js";
import { positions } from "../shapes.js";

function wrapped(n: Call, index: Tensor, size: SizeLike): Tensor {
  const message = `${n.node.operator} node ${JSON.stringify(n.node.name)}: an index is outside a dim of size ${size}`;
  return checkedIndices(where(index.lt(0), index.add(size), index), size, message);
}

function wrappedOnHost(index: number, size: number): number {
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  throw new IndexError(`the index ${index} is outside a dim of size ${size}`);
}

/** An input as int32 indices from 0 into a dim. Those that the host knows need no check on the device. */
export function indicesInto(n: Call, input: number, size: SizeLike): Tensor {
  const known = n.known(input);
  if (!known || typeof size !== "number") return wrapped(n, n.input(input), size);
  const indices = Int32Array.from(known.numbers, (index) => wrappedOnHost(index, size));
  return new Constant(dtypes.int32, known.shape, indices).storedOn(n.device);
}

/** The slices along an axis that checked indices name. Their dims take that axis's place. */
export function take(x: Tensor, axis: number, index: Tensor): Tensor {
  const count = sizeProduct(index.size());
  const line = x.size().map((_, other) => (other === axis ? count : 1));
  const picked = gatherAlong(x, axis, index.reshape(line).expand(x.size().with(axis, count)));
  return picked.reshape(x.size().toSpliced(axis, 1, ...index.size()));
}

function gather(n: Call): Tensor {
  const table = n.packing?.weight;
  if (table instanceof MatrixWeight) return table.rows(indicesInto(n, 1, n.shapeOf(0)[0]));
  const [x, axis, known] = [n.input(0), n.axis(0), n.known(1)];
  const size = x.size(axis);
  if (known?.data?.length !== 1) return take(x, axis, indicesInto(n, 1, size));
  const [index] = known.numbers;
  const start = typeof size === "number" ? wrappedOnHost(index, size) : index;
  return x.narrow(axis, start, 1).reshape(x.size().toSpliced(axis, 1, ...known.shape));
}

/** Rows of coordinates, the second input, as row-major positions among the given sizes. */
function flatIndices(n: Call, sizes: Sizes): Tensor {
  const rows = n.input(1);
  if (sizes.length !== rows.shape.at(-1) || sizes.length === 0) {
    throw new ShapeError(`the indices ${show(rows.shape)} are not coordinates in ${show(n.peek(0).shape)}`);
  }
  const terms = sizes.map((size, axis) =>
    wrapped(n, rows.narrow(-1, axis, 1), size).mul(sizeProduct(sizes.slice(axis + 1))),
  );
  return terms.reduce((a, b) => a.add(b));
}

function gatherND(n: Call): Tensor {
  const [x, batchRank, shape] = [n.input(0), n.number("batch_dims", 0), n.shapeOf(1)];
  const end = batchRank + n.peek(1).shape[shape.length - 1];
  const [sizes, rest] = [x.size().slice(batchRank, end), x.size().slice(end)];
  const [batch, count, width] = [x.size().slice(0, batchRank), shape.slice(batchRank, -1), rest].map((part) =>
    sizeProduct(part),
  );
  const index = flatIndices(n, sizes).reshape([batch, count, 1]).expand([batch, count, width]);
  return gatherAlong(x.reshape([batch, sizeProduct(sizes), width]), 1, index).reshape([...shape.slice(0, -1), ...rest]);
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
  return scatterOf(n)(x, axis, indicesInto(n, 1, x.size(axis)), n.input(2));
}

function scatterND(n: Call): Tensor {
  const [x, shape] = [n.input(0), n.shapeOf(1)];
  const sizes = x.size().slice(0, n.peek(1).shape.at(-1));
  const block = [sizeProduct(shape.slice(0, -1)), sizeProduct(x.size().slice(sizes.length))];
  const index = flatIndices(n, sizes).reshape([block[0], 1]).expand(block);
  return scatterOf(n)(x.reshape([sizeProduct(sizes), block[1]]), 0, index, n.input(2).reshape(block)).reshape(x.shape);
}

function tensorScatter(n: Call): Tensor {
  const [cache, update, axis] = [n.input(0), n.input(1), n.axis(-2)];
  const starts = n.optional(2)?.reshape(update.size().map((size, other) => (other === 0 ? size : 1))) ?? 0;
  const places = positions(n.device, update.size(), axis).add(starts);
  const isCircular = n.choose("mode", "linear", { linear: false, circular: true });
  return cache.scatter(axis, (isCircular ? places.remainder(cache.size(axis)) : places).expand(update.shape), update);
}

/** The gathers and the scatters. */
export const indexingOperators: Table = {
  Gather: gather,
  GatherElements: (n) => n.input(0).gather(n.axis(0), indicesInto(n, 1, n.shapeOf(0)[n.axis(0)])),
  GatherND: gatherND,
  Scatter: scatterElements,
  ScatterElements: scatterElements,
  ScatterND: scatterND,
  TensorScatter: tensorScatter,
};
