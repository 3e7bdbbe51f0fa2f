// The two differentiable ops from which all the others are made. The derivatives of each are the two again, so gradients
// of any order cost what the stored values do.
import type { DType } from "@weft/dtype";
import { ones, type Tensor, zeros } from "@weft/tensor";
import { composite, operation, totalType, workingType } from "@weft/tensor/extend";
import { at, Indices } from "./indices.js";
import { pairedDots } from "./kernels/dots.js";
import { rowsTimesDense } from "./kernels/product.js";
import { type Given, type Pattern, patternOf, transposed } from "./pattern.js";
import { elementsOf } from "./shapes.js";

/** The type that sums are kept in: at least 32 bits wide. */
export const summingType = (dtype: DType): DType => totalType(workingType(dtype));

const widened = (x: Tensor): Tensor => x.to(summingType(x.dtype));

/** The matrix with this pattern and this vector of values, times a dense matrix. */
function product(pattern: Pattern, values: Tensor, dense: Tensor): Tensor {
  const { rows, sumsRepeats = false } = pattern;
  const forward = (): Tensor => {
    const [pointers, columns, inLongRow] = [rows.pointers, rows.across, rows.inLongLine].map((each) => each.get());
    const matrix = { pointers, columns, inLongRow, values: widened(rows.arrange(values)), sumsRepeats };
    return rowsTimesDense(matrix, widened(dense)).to(dense.dtype);
  };
  return operation("sparse.matmul", [values, dense], forward, (g, { inputs: [v, x], needs }) => [
    needs[0] ? sampled(pattern, g, x) : undefined,
    needs[1] ? product(transposed(pattern), v, g) : undefined,
  ]);
}

/** The same along one axis of a dense tensor of any rank, whose size becomes the matrix's count of rows. */
export function productAlong(pattern: Pattern, values: Tensor, dense: Tensor, axis: number): Tensor {
  return composite(() => {
    const leading = dense.transpose(0, axis);
    const [inner, ...rest] = leading.shape;
    const result = product(pattern, values.flatten(), leading.reshape([inner, elementsOf(rest)]));
    return result.reshape([pattern.rows.size, ...rest]).transpose(0, axis);
  });
}

/** A dot product is the same either way round, so compressed columns can be taken as the rows of the transpose. */
function dotsAt(pattern: Pattern, left: Tensor, right: Tensor): Tensor {
  const { rows, columns, sumsRepeats } = pattern;
  if (rows.order && !columns.order) return dotsAt(transposed(pattern), right, left);
  const pointers = rows.order || sumsRepeats ? null : rows.pointers.get();
  return pairedDots(rows.coordinates.get(), columns.coordinates.get(), left, right, pointers);
}

/** The elements of `left` times the transpose of `right` at the pattern's places, as a vector. */
export function sampled(pattern: Pattern, left: Tensor, right: Tensor): Tensor {
  const forward = (): Tensor => dotsAt(pattern, widened(left), widened(right)).to(left.dtype);
  return operation("sddmm", [left, right], forward, (g, { inputs: [l, r], needs }) => [
    needs[0] ? product(pattern, g, r) : undefined,
    needs[1] ? product(transposed(pattern), g, l) : undefined,
  ]);
}

/** The pattern of one column of `size` rows, with a place for each of `count` stored values. */
function column(size: number, count: number, { device }: Tensor, rows: Given): Pattern {
  const coordinates = new Indices(() => zeros([count], { dtype: "int32", device }));
  return { ...patternOf([size, 1], count, device, rows, { coordinates }), sumsRepeats: true };
}

const one = ({ dtype, device }: Tensor): Tensor => ones([1, 1], { dtype, device });

/** A vector of `size` sums, to one of which each value is added. Unlike `scatterAdd`, it runs in parallel. */
export const sumInto = (values: Tensor, size: number, places: Given): Tensor =>
  composite(() => product(column(size, values.numel(), values, places), values.flatten(), one(values)).flatten());

/** The elements at some row-major positions. Unlike that of `gather`, its gradient runs in parallel. */
export function pick(values: Tensor, positions: Tensor): Tensor {
  const [size, coordinates] = [values.numel(), Indices.now(() => positions.clone())];
  return operation(
    "sparse.pick",
    [values],
    () => at(values.flatten(), coordinates.get()),
    (g, { inputs: [{ shape }] }) => [sumInto(g, size, { coordinates }).reshape(shape)],
  );
}
