// Restates the operations of a tensor graph that write elsewhere, for a target that writes only its own element.
import { dtypes } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { type Reducer, type Shape, type Size, UOp } from "@weft/uop";
import { combine, identities, sizeNode } from "@weft/uop/internal";

const onAxis = (shape: Shape, axis: number, size: Size, others: Size): Shape =>
  shape.map((_, i) => (i === axis ? size : others));
const zero = ({ dtype }: UOp): UOp => UOp.const(dtype, 0);

/** Each element's own position along an axis. */
function positions(shape: Shape, axis: number): UOp {
  const iota = UOp.of("IOTA", dtypes.int32, [], { size: shape[axis] });
  return iota.reshape(onAxis(shape, axis, shape[axis], 1)).expand(shape);
}

const pad = (node: UOp, fill: UOp, axis: number, before: Size, after: Size): UOp =>
  node.pad(onAxis(node.shape, axis, before, 0), onAxis(node.shape, axis, after, 0), fill);

function concatBySelecting(parts: readonly UOp[], axis: number): UOp {
  if (parts.length === 1) return parts[0];
  const half = Math.ceil(parts.length / 2);
  const [left, right] = [parts.slice(0, half), parts.slice(half)].map((side) => concatBySelecting(side, axis));
  const first = pad(left, zero(left), axis, 0, right.shape[axis]);
  const second = pad(right, zero(right), axis, left.shape[axis], 0).reshape(first.shape);
  return positions(first.shape, axis).lt(sizeNode(left.shape[axis]).cast(dtypes.int32)).where(first, second);
}

/** Each pass doubles how far back every element has looked. */
function scanByDoubling({ src: [source], shape, arg: { reducer, axis } }: UOp<"SCAN">): UOp {
  let scanned = source;
  for (let reach = 1; reach < bounds(sizeNode(shape[axis])).max; reach *= 2) {
    const padded = pad(scanned, identities([reducer], [source])[0], axis, reach, 0);
    const earlier = padded.shrink(onAxis(shape, axis, 0, 0), shape);
    [scanned] = combine([reducer], [scanned], [earlier]);
  }
  return scanned;
}

/** Each element looks through the indices for those that name it. */
function scatterBySearching({ src: [base, indices, updates], shape, arg: { axis, mode } }: UOp<"SCATTER">): UOp {
  const pairs = shape.toSpliced(axis + 1, 0, indices.shape[axis]);
  const spread = (node: UOp): UOp => node.reshape(node.shape.toSpliced(axis, 0, 1)).expand(pairs);
  const reduce = (reducer: Reducer, node: UOp): UOp => node.reduce(reducer, [axis + 1]).reshape(shape);
  const isNamed = spread(indices).eq(positions(pairs, axis).cast(indices.dtype));
  if (mode === "add") return base.add(reduce("sum", isNamed.where(spread(updates), 0)));
  if (mode === "max")
    return base.maximum(reduce("max", isNamed.where(spread(updates), identities(["max"], [base])[0])));
  const last = reduce("max", isNamed.where(positions(pairs, axis + 1), -1));
  return last.lt(0).where(base, UOp.of("GATHER", base.dtype, [updates, last], { axis }));
}

/** The same tensor, by operations in which each element is computed by itself. Its sources are not empty. */
export function asOwnElements(node: UOp): UOp {
  if (node.shape.includes(0)) return node;
  if (node.is("CONCAT")) return concatBySelecting(node.src, node.arg.axis);
  if (node.is("SCAN")) return scanByDoubling(node);
  return node.is("SCATTER") ? scatterBySearching(node) : node;
}
