// Operators that make a tensor from a description of it.
import { type DType, dtypes, type Scalar } from "@weft/dtype";
import { type SizeLike, type Tensor, where } from "@weft/tensor";
import { assertFits, show, sizeArguments, sizeCeilDiv, sizeProduct, sizeSub } from "@weft/tensor/extend";
import { areNumbers, Constant, fromElements } from "../constant.js";
import { OnnxError } from "../errors.js";
import type { Call, Table } from "../run/call.js";
import { filled, greater, isBelow, positions } from "../shapes.js";

function literal(n: Call): Constant {
  const name = ["value", "sparse_value", "value_int", "value_ints", "value_float", "value_floats"].find((each) =>
    n.has(each),
  );
  if (!name) throw new OnnxError("it has no value of a type that weft has");
  return n.constant(name);
}

function constantOfShape(n: Call): Tensor {
  const shape = sizeArguments("ConstantOfShape", "the shape", n.sizes(0));
  if (shape.some((size) => isBelow(size, 0))) throw new OnnxError(`the shape ${show(shape)} has a negative size`);
  const { dtype, elements } = n.has("value") ? n.constant("value") : Constant.of(dtypes.float32, [0]);
  return filled(n.device, dtype, shape, elements[0]);
}

/** How many steps there are from the start to the limit, rounded up. It may be negative, or not finite. */
function stepsOf(dtype: DType, start: Scalar, limit: Scalar, delta: Scalar): number {
  if (typeof start === "bigint" && typeof limit === "bigint" && typeof delta === "bigint" && delta !== 0n)
    return Number((limit - start + delta - (delta > 0n ? 1n : -1n)) / delta);
  const steps = (Number(limit) - Number(start)) / Number(delta);
  // A float32 quotient, or 0.3 / 0.1 would come to just over 3.
  return Math.ceil(dtype === dtypes.float32 ? Math.fround(steps) : steps);
}

/** A range of whole numbers with a dynamic end, or two. */
function dynamicRange(n: Call, start: SizeLike, limit: SizeLike, delta: number): Tensor {
  const distance = delta > 0 ? sizeSub(limit, start) : sizeSub(start, limit);
  const count = sizeCeilDiv(greater(distance, 0), Math.abs(delta));
  return positions(n.device, [count], 0).to(n.peek(0).dtype).mul(delta).add(start);
}

const isWhole = (size: SizeLike): boolean => typeof size !== "number" || (size | 0) === size;

function range(n: Call): Tensor {
  const { dtype } = n.peek(0);
  const ends = [n.sizes(0)[0], n.sizes(1)[0]];
  if (!areNumbers(ends)) {
    const step = n.scalar(2);
    if (step !== 0 && [...ends, step].every(isWhole)) return dynamicRange(n, ends[0], ends[1], step);
  }
  const [start, limit, delta] = [0, 1, 2].map((index) => n.read(index).elements[0]);
  const count = Math.max(stepsOf(dtype, start, limit, delta), 0);
  if (!Number.isFinite(count)) throw new OnnxError(`there is no range from ${start} to ${limit} in steps of ${delta}`);
  assertFits("Range", n.device, dtype, count);
  return positions(n.device, [count], 0).to(dtype).mul(delta).add(start);
}

function oneHot(n: Call): Tensor {
  const [depth, values] = [Math.trunc(n.scalar(1)), n.input(2)];
  const { dtype } = n.peek(0);
  // An unsigned index past int32 must stay outside the depth, and not wrap into it.
  const indices = dtype.kind === "unsigned" && dtype.bits >= 32 ? n.input(0).clamp(null, depth) : n.input(0);
  const given = indices.to(dtype === dtypes.int64 ? "int64" : "int32");
  const axis = n.axis(-1, given.shape.length + 1);
  const index = (n.opset >= 11 ? where(given.lt(0), given.add(depth), given) : given).unsqueeze(axis);
  return where(index.eq(positions(n.device, index.size().with(axis, depth), axis)), values.slice(1), values.slice(0));
}

/** Operators whose result holds nothing of an input's elements but sizes and counts. */
export const creationOperators: Table = {
  Constant: literal,
  ConstantOfShape: constantOfShape,
  EyeLike(n) {
    const { dtype } = n.peek(0);
    const shape = n.shapeOf(0);
    const offsets = positions(n.device, shape, 1).sub(positions(n.device, shape, 0));
    return offsets.eq(n.number("k", 0)).to(n.dtype("dtype", dtype));
  },
  OneHot: oneHot,
  Range: range,
  Shape(n) {
    const sizes = n.shapeOf(0).slice(n.number("start", 0), n.number("end", Infinity));
    return fromElements(n.device, { dtype: dtypes.int64, shape: [sizes.length] }, sizes);
  },
  Size: (n) => fromElements(n.device, { dtype: dtypes.int64, shape: [] }, [sizeProduct(n.shapeOf(0))]),
};
