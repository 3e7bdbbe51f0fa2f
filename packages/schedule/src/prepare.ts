// Restates the parts of a tensor graph that no kernel should meet: empty tensors, folds in 16-bit floats, and, for a
// target that writes only its own element, the operations that write elsewhere.
import type { Target } from "@weft/codegen";
import { combine, identities } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { type Op, type Reducer, type Shape, type Size, UOp } from "@weft/uop";
import { mapGraph, sizeNode } from "@weft/uop/internal";
import { isEmpty } from "./sizes.js";

const reshape = (node: UOp, shape: Shape): UOp => UOp.of("RESHAPE", node.dtype, [node], { shape });
const expand = (node: UOp, shape: Shape): UOp => UOp.of("EXPAND", node.dtype, [node], { shape });
const onAxis = (shape: Shape, axis: number, size: Size, others: Size): Shape =>
  shape.map((_, i) => (i === axis ? size : others));
const filled = (scalar: UOp, shape: Shape): UOp => expand(reshape(scalar, onAxis(shape, 0, 1, 1)), shape);
const zero = ({ dtype }: UOp): UOp => UOp.const(dtype, 0);

/** Each element's own position along an axis. */
function positions(shape: Shape, axis: number): UOp {
  const iota = UOp.of("IOTA", dtypes.int32, [], { size: shape[axis] });
  return expand(reshape(iota, onAxis(shape, axis, shape[axis], 1)), shape);
}

const pad = (node: UOp, fill: UOp, axis: number, before: Size, after: Size): UOp =>
  UOp.of("PAD", node.dtype, [node, fill], {
    before: onAxis(node.shape, axis, before, 0),
    after: onAxis(node.shape, axis, after, 0),
  });

const identityOf = (reducer: Reducer, { dtype }: UOp): UOp =>
  reducer === "argmax" || reducer === "argmin" ? UOp.const(dtype, 0) : identities([reducer], [{ dtype }])[0];

function withoutEmptySources(node: UOp): UOp {
  const { src, shape } = node;
  if (isEmpty(shape) || !src.some((source) => isEmpty(source.shape))) return node;
  const { op, arg } = node.cases;
  if (op === "CONCAT") return node.withSources(src.filter((source) => !isEmpty(source.shape)));
  if (op === "SCATTER") return src[0];
  return filled(op === "PAD" ? src[1] : op === "REDUCE" ? identityOf(arg.reducer, node) : zero(node), shape);
}

function withWideFold(node: UOp): UOp {
  const { op, src, dtype, arg } = node;
  const folds = op === "REDUCE" || op === "SCAN" || op === "UNWINDOW";
  if (!folds || src[0].dtype.kind !== "float" || src[0].dtype.bits !== 16) return node;
  return UOp.of<Op>(op, dtype === src[0].dtype ? dtypes.float32 : dtype, [src[0].cast(dtypes.float32)], arg).cast(
    dtype,
  );
}

function concatBySelecting(parts: readonly UOp[], axis: number): UOp {
  if (parts.length === 1) return parts[0];
  const half = Math.ceil(parts.length / 2);
  const [left, right] = [parts.slice(0, half), parts.slice(half)].map((side) => concatBySelecting(side, axis));
  const first = pad(left, zero(left), axis, 0, right.shape[axis]);
  const second = UOp.of("RESHAPE", right.dtype, [pad(right, zero(right), axis, left.shape[axis], 0)], {
    shape: first.shape,
  });
  return positions(first.shape, axis).lt(sizeNode(left.shape[axis]).cast(dtypes.int32)).where(first, second);
}

/** Each pass doubles how far back every element has looked. */
function scanByDoubling({ src: [source], shape, arg: { reducer, axis } }: UOp<"SCAN">): UOp {
  let scanned = source;
  for (let reach = 1; reach < bounds(sizeNode(shape[axis])).max; reach *= 2) {
    const padded = pad(scanned, identityOf(reducer, source), axis, reach, 0);
    const earlier = UOp.of("SHRINK", source.dtype, [padded], { starts: onAxis(shape, axis, 0, 0), shape });
    [scanned] = combine([reducer], [scanned], [earlier]);
  }
  return scanned;
}

/** Each element looks through the indices for those that name it. */
function scatterBySearching({ src: [base, indices, updates], shape, arg: { axis, mode } }: UOp<"SCATTER">): UOp {
  const pairs = shape.toSpliced(axis + 1, 0, indices.shape[axis]);
  const spread = (node: UOp): UOp => expand(reshape(node, node.shape.toSpliced(axis, 0, 1)), pairs);
  const reduce = (reducer: Reducer, node: UOp): UOp =>
    reshape(withWideFold(UOp.of("REDUCE", node.dtype, [node], { reducer, axes: [axis + 1] })), shape);
  const isNamed = spread(indices).eq(positions(pairs, axis).cast(indices.dtype));
  if (mode === "add") return base.add(reduce("sum", isNamed.where(spread(updates), 0)));
  const last = reduce("max", isNamed.where(positions(pairs, axis + 1), -1));
  return last.lt(0).where(base, UOp.of("GATHER", base.dtype, [updates, last], { axis }));
}

function asOwnElements(node: UOp): UOp {
  if (isEmpty(node.shape)) return node;
  if (node.is("CONCAT")) return concatBySelecting(node.src, node.arg.axis);
  if (node.is("SCAN")) return scanByDoubling(node);
  return node.is("SCATTER") ? scatterBySearching(node) : node;
}

/** Outputs with the same values, in which only an output can be empty and every operation suits the target. */
export function prepare(outputs: readonly UOp[], target: Target): readonly UOp[] {
  const pass = (root: UOp, restate: (node: UOp) => UOp): UOp =>
    mapGraph<UOp>(root, (node, src) => restate(UOp.of(node.op, node.dtype, src, node.arg)));
  const plain = pass(UOp.of("SINK", dtypes.void, outputs), (node) =>
    node.op === "SINK" ? node : withWideFold(withoutEmptySources(node)),
  );
  return (target.writes === "own-element" ? pass(plain, asOwnElements) : plain).src;
}
