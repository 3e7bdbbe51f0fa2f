// Short ways to write tensor graphs.
import { type DType, dtypes } from "@weft/dtype";
import { type Reducer, type Shape, UOp } from "@weft/uop";
import type { Window } from "@weft/uop/internal";

export const input = (name: string, shape: Shape, dtype: DType = dtypes.float32): UOp =>
  UOp.of("INPUT", dtype, [], { name, shape });

export const reshape = (node: UOp, shape: Shape): UOp => UOp.of("RESHAPE", node.dtype, [node], { shape });

export const expand = (node: UOp, shape: Shape): UOp => UOp.of("EXPAND", node.dtype, [node], { shape });

export const permute = (node: UOp, order: readonly number[]): UOp => UOp.of("PERMUTE", node.dtype, [node], { order });

export const shrink = (node: UOp, starts: Shape, shape: Shape): UOp =>
  UOp.of("SHRINK", node.dtype, [node], { starts, shape });

export const window = (node: UOp, windows: readonly Window[]): UOp => UOp.of("WINDOW", node.dtype, [node], { windows });

export const pad = (node: UOp, before: Shape, after: Shape, fill = 0): UOp =>
  UOp.of("PAD", node.dtype, [node, UOp.const(node.dtype, fill)], { before, after });

export const reduce = (node: UOp, reducer: Reducer, axes: readonly number[]): UOp =>
  UOp.of("REDUCE", reducer.startsWith("arg") ? dtypes.int32 : node.dtype, [node], { reducer, axes });

export function matmul(a: UOp, b: UOp): UOp {
  const [[m, k], [, n]] = [a.shape, b.shape];
  const product = expand(reshape(a, [m, k, 1]), [m, k, n]).mul(expand(reshape(b, [1, k, n]), [m, k, n]));
  return reshape(reduce(product, "sum", [1]), [m, n]);
}

export function softmax(x: UOp, axis: number): UOp {
  const exponentials = x.sub(expand(reduce(x, "max", [axis]), x.shape)).exp();
  return exponentials.div(expand(reduce(exponentials, "sum", [axis]), x.shape));
}

/** Images are [n, channels, height, width], and weights [outputs, channels, size, size]. */
export function convolve(images: UOp, weights: UOp, { padding = 0, stride = 1, dilation = 1 } = {}): UOp {
  const [outputs, channels] = weights.shape;
  const size = Number(weights.shape[2]);
  const margins = [0, 0, padding, padding];
  const windows = window(
    pad(images, margins, margins),
    [2, 3].map((axis) => ({ axis, size, stride, dilation })),
  );
  const [n, , height, width] = windows.shape;
  const all = [n, outputs, channels, height, width, size, size];
  const left = expand(reshape(windows, all.with(1, 1)), all);
  const right = expand(reshape(weights, [1, outputs, channels, 1, 1, size, size]), all);
  return reshape(reduce(left.mul(right), "sum", [2, 5, 6]), [n, outputs, height, width]);
}

/** The graph for some outputs. */
export const graphOf = (...outputs: UOp[]): { inputs: UOp<"INPUT">[]; outputs: UOp[] } => ({
  inputs: UOp.of("SINK", dtypes.void, outputs)
    .toposort()
    .filter((node) => node.is("INPUT")),
  outputs,
});
