// Short ways to write tensor graphs.
import { type DType, dtypes } from "@weft/dtype";
import { type Shape, UOp } from "@weft/uop";

export const input = (name: string, shape: Shape, dtype: DType = dtypes.float32): UOp => UOp.input(name, shape, dtype);

export function matmul(a: UOp, b: UOp): UOp {
  const [[m, k], [, n]] = [a.shape, b.shape];
  const product = a
    .reshape([m, k, 1])
    .expand([m, k, n])
    .mul(b.reshape([1, k, n]).expand([m, k, n]));
  return product.reduce("sum", [1]).reshape([m, n]);
}

export function softmax(x: UOp, axis: number): UOp {
  const exponentials = x.sub(x.reduce("max", [axis]).expand(x.shape)).exp();
  return exponentials.div(exponentials.reduce("sum", [axis]).expand(x.shape));
}

/** Images are [n, channels, height, width], and weights [outputs, channels, size, size]. */
export function convolve(images: UOp, weights: UOp, { padding = 0, stride = 1, dilation = 1 } = {}): UOp {
  const [outputs, channels] = weights.shape;
  const size = Number(weights.shape[2]);
  const margins = [0, 0, padding, padding];
  const windows = images.pad(margins, margins).window([2, 3].map((axis) => ({ axis, size, stride, dilation })));
  const [n, , height, width] = windows.shape;
  const all = [n, outputs, channels, height, width, size, size];
  const left = windows.reshape(all.with(1, 1)).expand(all);
  const right = weights.reshape([1, outputs, channels, 1, 1, size, size]).expand(all);
  return left.mul(right).reduce("sum", [2, 5, 6]).reshape([n, outputs, height, width]);
}

/** The graph for some outputs. */
export const graphOf = (...outputs: UOp[]): { inputs: UOp<"INPUT">[]; outputs: UOp[] } => ({
  inputs: UOp.sink(outputs)
    .toposort()
    .filter((node) => node.is("INPUT")),
  outputs,
});
