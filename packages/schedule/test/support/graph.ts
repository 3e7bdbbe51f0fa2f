// Short ways to write tensor graphs.
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";

const view = (op, node, arg) => UOp.of(op, node.dtype, [node], arg);

export const input = (name, shape, dtype = dtypes.float32) => UOp.of("INPUT", dtype, [], { name, shape });
export const reshape = (node, shape) => view("RESHAPE", node, { shape });
export const expand = (node, shape) => view("EXPAND", node, { shape });
export const permute = (node, order) => view("PERMUTE", node, { order });
export const shrink = (node, starts, shape) => view("SHRINK", node, { starts, shape });
export const window = (node, windows) => view("WINDOW", node, { windows });
export const pad = (node, before, after, fill = 0) =>
  UOp.of("PAD", node.dtype, [node, UOp.const(node.dtype, fill)], { before, after });
export const reduce = (node, reducer, axes) =>
  UOp.of("REDUCE", reducer.startsWith("arg") ? dtypes.int32 : node.dtype, [node], { reducer, axes });

export function matmul(a, b) {
  const [[m, k], [, n]] = [a.shape, b.shape];
  const product = expand(reshape(a, [m, k, 1]), [m, k, n]).mul(expand(reshape(b, [1, k, n]), [m, k, n]));
  return reshape(reduce(product, "sum", [1]), [m, n]);
}

export function softmax(x, axis) {
  const exponentials = x.sub(expand(reduce(x, "max", [axis]), x.shape)).exp();
  return exponentials.div(expand(reduce(exponentials, "sum", [axis]), x.shape));
}

/** Images are [n, channels, height, width], and weights [outputs, channels, size, size]. */
export function convolve(images, weights, { padding = 0, stride = 1, dilation = 1 } = {}) {
  const [outputs, channels, size] = weights.shape;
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
export const graphOf = (...outputs) => ({
  inputs: UOp.of("SINK", dtypes.void, outputs)
    .toposort()
    .filter(({ op }) => op === "INPUT"),
  outputs,
});
