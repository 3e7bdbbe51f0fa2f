// Operators that work along axes: reductions, running totals, sorting and softmax.
import { limits } from "@weft/dtype";
import { ShapeError, type Tensor, where } from "@weft/tensor";
import { bordered, sizeProduct, sizeSub } from "@weft/tensor/extend";
import { axisIn, type Call, type Implementation, type Table } from "../run/call.js";
import { areEqual, filled, greater, isBelow, isEmpty, positions, upTo } from "../shapes.js";
import { widestFloat } from "./precision.js";
import { asMatrix } from "./shape.js";

type Reduce = (x: Tensor, axes: readonly number[]) => Tensor;

const reduction =
  (reduce: Reduce): Implementation =>
  (n) => {
    const x = n.input(0);
    const given = (n.setting("axes", 1) ?? []).map((axis) => axisIn(axis, x.shape.length || 1));
    const axes = given.length > 0 || n.flag("noop_with_empty_axes") ? [...new Set(given)] : upTo(x.shape.length);
    const keeps = n.flag("keepdims", true);
    const shape = x.size().flatMap((size, axis) => (!axes.includes(axis) ? size : keeps ? 1 : []));
    // No axes would mean all of them to a tensor, so those get one of size 1.
    const result = axes.length > 0 ? reduce(x, axes) : reduce(x.unsqueeze(0), [0]);
    return result.to(x.dtype).reshape(shape);
  };

const asFloat = (x: Tensor): Tensor => (x.dtype.kind === "float" ? x : x.to(widestFloat(x.device)));

const extreme =
  (end: "min" | "max"): Reduce =>
  (x, axes) => {
    if (axes.every((axis) => !areEqual(x.size(axis), 0))) return end === "max" ? x.amax(axes) : x.amin(axes);
    const { device, dtype } = x;
    const { min, max } = dtype.kind === "float" ? { min: -Infinity, max: Infinity } : limits(dtype);
    return filled(
      device,
      dtype,
      x.size().filter((_, axis) => !axes.includes(axis)),
      end === "max" ? min : max,
    );
  };

// ONNX's integer totals wrap around in their own type, as a tensor's do only when that type is asked for.
const sum: Reduce = (x, axes) => x.sum(axes, { dtype: x.dtype });

/** A mean of integers is truncated. It always fits their type, though their sum need not. */
function mean(x: Tensor, axes: readonly number[]): Tensor {
  if (x.dtype.kind === "float") return x.mean(axes);
  const count = greater(sizeProduct(axes.map((axis) => x.size()[axis] ?? 1)), 1);
  if (x.dtype.bits < 64) return sum(x.to("int64"), axes).div(count, { roundingMode: "trunc" });
  // No type is wider, so the quotients and the remainders are added up apart.
  const floored = (of: Tensor): Tensor => of.div(count, { roundingMode: "floor" });
  const rest = sum(x.remainder(count), axes);
  const floor = sum(floored(x), axes).add(floored(rest));
  return where(floor.lt(0).logicalAnd(rest.remainder(count).ne(0)), floor.add(1), floor);
}

const position =
  (find: "argmax" | "argmin"): Implementation =>
  (n) => {
    const [x, axis, options] = [n.input(0), n.axis(0), { keepdim: n.flag("keepdims", true) }];
    if (!n.flag("select_last_index")) return x[find](axis, options).to("int64");
    return x
      .flip([axis])
      [find](axis, options)
      .neg()
      .add(sizeSub(x.size(axis), 1))
      .to("int64");
  };

const running =
  (total: "cumsum" | "cumprod", identity: number): Implementation =>
  (n) => {
    const x = n.input(0);
    const axis = axisIn(n.scalar(1), x.shape.length);
    const turned = (of: Tensor): Tensor => (n.flag("reverse") ? of.flip([axis]) : of);
    const shift = (by: number): number[] =>
      x.size().map((_, other) => (other === axis && n.flag("exclusive") ? by : 0));
    return turned(bordered(turned(x), shift(1), shift(-1), identity)[total](axis, { dtype: x.dtype }));
  };

/** Applies a function of rows. Before opset 13 a row is everything from the axis on. */
export function alongRows(n: Call, x: Tensor, opset: number, apply: (x: Tensor, axis: number) => Tensor): Tensor {
  const axis = n.axis(opset < 13 ? 1 : -1);
  return opset >= 13 || axis === x.shape.length - 1 ? apply(x, axis) : apply(asMatrix(x, axis), 1).reshape(x.shape);
}

const hardmax = (x: Tensor, axis: number): Tensor =>
  isEmpty(x)
    ? x
    : positions(x.device, x.size(), axis)
        .eq(x.argmax(axis, { keepdim: true }))
        .to(x.dtype);

function topK(n: Call): Tensor[] {
  const [x, dim, [k]] = [n.input(0), n.axis(-1), n.requiredSizes("k", 1)];
  if (k === undefined || isBelow(x.size(dim), k))
    throw new ShapeError(`axis ${dim} of a ${x} has fewer than ${k} elements`);
  const { values, indices } = x.topk(k, { dim, largest: n.flag("largest", true) });
  return [values, indices.to("int64")];
}

/** Operators that combine the elements along axes. */
export const reductionOperators: Table = {
  ArgMax: position("argmax"),
  ArgMin: position("argmin"),
  CumProd: running("cumprod", 1),
  CumSum: running("cumsum", 0),
  Hardmax: (n) => alongRows(n, n.input(0), n.opset, hardmax),
  LogSoftmax: (n) => alongRows(n, n.input(0), n.opset, (x, axis) => x.logSoftmax(axis)),
  ReduceL1: reduction((x, axes) => sum(x.abs(), axes)),
  ReduceL2: reduction((x, axes) => asFloat(x).norm(axes)),
  ReduceLogSum: reduction((x, axes) => asFloat(x).sum(axes).log()),
  ReduceLogSumExp: reduction((x, axes) => asFloat(x).logsumexp(axes)),
  ReduceMax: reduction(extreme("max")),
  ReduceMean: reduction(mean),
  ReduceMin: reduction(extreme("min")),
  ReduceProd: reduction((x, axes) => x.prod(axes, { dtype: x.dtype })),
  ReduceSum: reduction(sum),
  ReduceSumSquare: reduction((x, axes) => sum(x.square(), axes)),
  Softmax: (n) => alongRows(n, n.input(0), n.opset, (x, axis) => x.softmax(axis)),
  TopK: topK,
};
