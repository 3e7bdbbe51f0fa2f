// Integers that stand for floats: `(q - zero) * scale`. Products are summed exactly, in int32.
import { type DType, dtypes, limits } from "@weft/dtype";
import { type SizeLike, type Tensor, where } from "@weft/tensor";
import { assertBroadcastsTo, compositeOp, operation } from "@weft/tensor/extend";
import { IntegerWeight } from "../packing/integers.js";
import { inInt32, narrowed, noteDequantized, wholeOf } from "../packing/sources.js";
import type { Call, Table } from "../run/call.js";
import { filled, isEmpty, isSingle, upTo } from "../shapes.js";
import { biased, convolution, perChannel, slidesFor } from "./convolution.js";

/** Whole floats as integers of a type, with those outside it at its ends, and NaN at the lower. */
export function saturated(x: Tensor, dtype: DType): Tensor {
  const { min, max } = limits(dtype);
  const raised = where(x.gt(Number(min)), x, Number(min));
  return narrowed(raised.clamp(null, Number(max)), dtype);
}

/** A scale or a zero point with no dims if it has one element, which makes it one for the whole tensor. */
export const collapsed = (x: Tensor): Tensor => (isSingle(x) ? x.reshape([]) : x);

/** The integers less their zero point, in int32. */
export const centred = (q: Tensor, zero: Tensor | undefined): Tensor =>
  zero ? inInt32(q).sub(collapsed(zero).to("int32")) : inInt32(q);

/** The floats, in at least float32, that integers stand for. */
export function dequantized(q: Tensor, scale: Tensor, zero: Tensor | undefined): Tensor {
  const [scales, ...zeros] = [scale, ...(zero ? [zero] : [])].map(collapsed);
  assertBroadcastsTo("dequantize", "the scale", scales, q.size());
  if (zero) assertBroadcastsTo("dequantize", "the zero point", zeros[0], q.size());
  const whole = wholeOf(q);
  if (whole) return (zero ? whole.sub(zeros[0].to(whole.dtype)) : whole).mul(scales);
  const forward = (): Tensor => compositeOp({ kind: "dequantize" }, [q, scales, ...zeros]);
  return operation("dequantize", [scales, q, ...zeros], forward, (g, { inputs: [own, integers, offset] }) => {
    const sizes = own.size();
    const repeated = upTo(g.shape.length).filter((axis) => (sizes[axis - g.shape.length + sizes.length] ?? 1) === 1);
    const terms = g.mul(centred(integers, offset));
    return [(repeated.length > 0 ? terms.sum(repeated) : terms).reshape(sizes)];
  });
}

/** Floats that are in units of the scale already, as integers. */
export function rounded(x: Tensor, zero: Tensor | undefined, dtype = zero?.dtype ?? dtypes.uint8): Tensor {
  // Adding 0 is not for nothing: no integer is -0.
  return saturated(x.round().add(zero ? collapsed(zero).to(x.dtype) : 0), dtype);
}

/** A value for each block along an axis, as one for each element of an axis of the given length. */
export function unblocked(x: Tensor, axis: number, block: number, length: SizeLike): Tensor {
  const repeated = x.unsqueeze(axis + 1).expand(x.size().toSpliced(axis + 1, 0, block));
  return repeated.flatten(axis, axis + 1).narrow(axis, 0, length);
}

/** An input that is a scale or a zero point, lined up with the first: for the whole of it, an axis, or blocks. */
function alongside(n: Call, given: Tensor): Tensor {
  if (isSingle(given)) return given.reshape([]);
  const [shape, axis, block] = [n.shapeOf(0), n.axis(1), n.number("block_size", 0)];
  return block > 0
    ? unblocked(given, axis, block, shape[axis])
    : given.reshape(shape.map((size, other) => (other === axis ? size : 1)));
}

const zeroPointOf = (n: Call): Tensor | undefined => (n.has(2) ? alongside(n, n.input(2)) : undefined);

/** The operator `QuantizeLinear`. */
export function quantizeLinear(n: Call): Tensor {
  const [scale, zero] = [alongside(n, n.input(1)), zeroPointOf(n)];
  const precision = n.dtype("precision", scale.dtype.kind === "float" ? scale.dtype : dtypes.float32);
  return rounded(
    n.input(0).to(precision).div(scale.to(precision)),
    zero,
    n.dtype("output_dtype", zero?.dtype ?? dtypes.uint8),
  );
}

/** The operator `DequantizeLinear`. */
export function dequantizeLinear(n: Call): Tensor {
  const parts = { integers: n.input(0), scale: alongside(n, n.input(1)), zero: zeroPointOf(n) };
  const floats = dequantized(parts.integers, parts.scale, parts.zero).to(n.dtype("output_dtype", n.peek(1).dtype));
  noteDequantized(floats, parts);
  return floats;
}

/** Floats as uint8, with the scale and the zero point that cover them and 0. */
export function quantizedToFit(x: Tensor): [q: Tensor, scale: Tensor, zero: Tensor] {
  const spanned = isEmpty(x) ? filled(x.device, x.dtype, [1], 0) : x;
  const [low, high] = [spanned.amin().clamp(null, 0), spanned.amax().clamp(0)];
  const scale = where(high.eq(low), 1, high.sub(low).div(255));
  const zero = rounded(low.neg().div(scale), undefined);
  return [rounded(x.div(scale), zero), scale, zero];
}

/** A vector that is given for the rows of a matrix, as a column. */
const forRows = (x: Tensor): Tensor => (x.shape.length === 1 ? collapsed(x.unsqueeze(1)) : x);

/** The exact product of two matrices, less their zero points. The second is the node's weight. */
export function integerProduct(
  n: Call,
  a: Tensor,
  aZero: Tensor | undefined,
  b: Tensor,
  bZero: Tensor | undefined,
): Tensor {
  const zero = aZero && collapsed(forRows(aZero));
  const packed = n.packing?.weight;
  if (packed instanceof IntegerWeight && packed.takes(a, -1, zero)) return packed.times(a, zero);
  return centred(a, zero).matmul(centred(b, bZero));
}

function integerConvolution(
  n: Call,
  x: Tensor,
  xZero: Tensor | undefined,
  weight: Tensor,
  weightZero: Tensor | undefined,
): Tensor {
  const zero = xZero && collapsed(xZero);
  const packed = n.packing?.weight;
  if (packed instanceof IntegerWeight && packed.takes(x, 1, zero))
    return packed.convolve(x, zero, slidesFor(n, x, weight));
  const kernel = centred(weight, weightZero && perChannel(weightZero, weight.shape.length + 1));
  return convolution(n, centred(x, zero), kernel, true);
}

function qLinearConv(n: Call): Tensor {
  const [x, xScale, xZero, weight, weightScale, weightZero, scale, zero] = [0, 1, 2, 3, 4, 5, 6, 7].map((index) =>
    n.input(index),
  );
  const sums = biased(integerConvolution(n, x, xZero, weight, weightZero), n.optional(8));
  const factor = perChannel(weightScale, x.shape.length).mul(collapsed(xScale)).div(collapsed(scale));
  return rounded(sums.to("float32").mul(factor), zero);
}

function qLinearMatMul(n: Call): Tensor {
  const [a, aScale, aZero, b, bScale, bZero, scale, zero] = n.inputs();
  const factor = forRows(aScale).mul(collapsed(bScale)).div(forRows(scale));
  return rounded(integerProduct(n, a, aZero, b, bZero).to("float32").mul(factor), forRows(zero));
}

/** The quantised operators. */
export const quantizationOperators: Table = {
  ConvInteger: (n) => integerConvolution(n, n.input(0), n.optional(2), n.input(1), n.optional(3)),
  DequantizeLinear: dequantizeLinear,
  DynamicQuantizeLinear: (n) => quantizedToFit(n.input(0)),
  MatMulInteger: (n) => integerProduct(n, n.input(0), n.optional(2), n.input(1), n.optional(3)),
  QLinearConv: qLinearConv,
  QLinearMatMul: qLinearMatMul,
  QuantizeLinear: quantizeLinear,
};
