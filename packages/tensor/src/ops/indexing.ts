// Ops that read or write at positions that another tensor holds.

import { dtypes } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { leastOf, sizeSub } from "../dim/arithmetic.js";
import { requireShape, requireSizes } from "../dim/conditions.js";
import type { SizeLike, Sizes } from "../dim/dim.js";
import { IndexError } from "../errors.js";
import { deviceOf, isKnownWithin, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assign } from "../update.js";
import { assertKind, assertNoExtra, assertSameType, axisOf, show } from "./arguments.js";
import { failingIf } from "./checks.js";
import { cast, filled, onAxis, positions, reduced, reshaped, upTo, zerosOf } from "./nodes.js";
import { elementFor, isScalar, type Operand, totalType, workingType } from "./promotion.js";
import { box, padded } from "./regions.js";
import { composite, operation } from "./scope.js";
import { where } from "./where.js";

/**
 * The indices as int32. If one is outside 0 to `size - 1`, reading anything computed from them rejects with the
 * message and that index. Where `counted` is given, only the indices for which it is true are checked.
 */
export function checkedIndices(index: Tensor, size: SizeLike, message: string, counted?: Tensor): Tensor {
  const narrowed = cast(index, dtypes.int32);
  if (isKnownWithin(index, 0, leastOf(size) - 1) || index.sizes.includes(0)) return narrowed;
  const wide = index.to(totalType(index.dtype));
  const isOutside = wide.lt(0).logicalOr(wide.ge(size));
  const isBad = counted ? isOutside.logicalAnd(counted) : isOutside;
  if (leastOf(size) < 1) return failingIf(narrowed, isBad.any(), { type: IndexError, message });
  // Read without its sign, any bad index is above 0, so one maximum says both whether there is one and which.
  const bad = cast(where(isBad, wide, 0), wide.dtype.bits === 64 ? dtypes.uint64 : dtypes.uint32);
  const report = reshaped(reduced("max", bad, upTo(bad.shape.length)), []);
  return failingIf(narrowed, report, { type: IndexError, message, shows: wide.dtype });
}

/** Picks along an axis by int32 indices whose other sizes are those of `x`. An index out of range gives 0. */
export function gatherAlong(x: Tensor, axis: number, index: Tensor): Tensor {
  const forward = (): Tensor => primitive("GATHER", x.dtype, [x, index], { axis });
  return operation("gather", [x, index], forward, (g, { inputs: [input, at] }) => [
    // With one index a line nothing adds up, and a select fuses where a scatter does not.
    at.sizes[axis] === 1
      ? where(positions(input.device, input.sizes, axis).eq(at), g, 0)
      : scatterAlong("add", zerosOf(input), axis, at, g),
  ]);
}

function scatterAlong(mode: "set" | "add", base: Tensor, axis: number, index: Tensor, updates: Tensor): Tensor {
  const dtype = mode === "add" ? workingType(base.dtype) : base.dtype;
  const forward = (): Tensor =>
    cast(primitive("SCATTER", dtype, [cast(base, dtype), index, cast(updates, dtype)], { axis, mode }), base.dtype);
  return operation("scatter", [base, index, updates], forward, (g, { inputs: [, at, written] }) => [
    mode === "set" ? scatterAlong(mode, g, axis, at, zerosOf(written)) : g,
    undefined,
    gatherAlong(g, axis, at),
  ]);
}

/** The shape, but `[1]` for a tensor with no dimensions, which PyTorch indexes as one with a single element. */
export const indexedSizes = (x: Tensor): Sizes => (x.sizes.length > 0 ? x.sizes : [1]);

/** The tensor in the shape that `indexedSizes` gives. */
export const withDimension = (x: Tensor): Tensor => x.reshape(indexedSizes(x));

const corner = (x: Tensor, shape: Sizes): Tensor => box(withDimension(x), onAxis(shape, 0, 0), shape);

function readAxis(name: string, x: Tensor, dim: number, index: Tensor): number {
  deviceOf(name, [x, index]);
  assertKind(name, "the index", index, "integer");
  return axisOf(name, x, dim);
}

function indicesInto(name: string, x: Tensor, axis: number, index: Tensor): Tensor {
  return withDimension(
    checkedIndices(index, indexedSizes(x)[axis], `${name}: an index is outside dim ${axis} of a ${x}`),
  );
}

/** Throws unless the index has the rank of `x`, and is no larger on any axis but `free`. */
function assertWithin(name: string, index: Tensor, label: string, x: Tensor, free?: number): void {
  const [sizes, room] = [indexedSizes(index), indexedSizes(x)];
  const refusal = (): Error =>
    new ShapeError(`${name}: the index ${show(index.shape)} does not fit the dims of ${label} ${show(x.shape)}`);
  if (sizes.length !== room.length) throw refusal();
  for (const [axis, size] of sizes.entries()) if (axis !== free) requireSizes(size, "<=", room[axis], refusal);
}

/** Picks along `dim` by `index`, whose shape the result has. For dim 0, `result[i][j]` is `x[index[i][j]][j]`. */
export function gather(x: Tensor, dim: number, index: Tensor): Tensor {
  assertNoExtra("gather", arguments, 3);
  const axis = readAxis("gather", x, dim, index);
  assertWithin("gather", index, "the input", x, axis);
  return composite(() => {
    const source = corner(x, indexedSizes(index).with(axis, indexedSizes(x)[axis]));
    return gatherAlong(source, axis, indicesInto("gather", x, axis, index)).reshape(index.sizes);
  });
}

/** A vector of indices along an axis of `x`, checked, and repeated for each line. */
function forEachLine(name: string, x: Tensor, axis: number, index: Tensor): Tensor {
  const [count] = indexedSizes(index);
  if (index.shape.length > 1 || (x.shape.length === 0 && count !== 1)) {
    throw new ShapeError(`${name}: a ${index} is not a vector of indices into a ${x}`);
  }
  const shape = indexedSizes(x).with(axis, count);
  return indicesInto(name, x, axis, index)
    .reshape(onAxis(shape, axis, count, 1))
    .expand(shape);
}

/** The slices along `dim` that a vector of indices names, in its order. */
export function indexSelect(x: Tensor, dim: number, index: Tensor): Tensor {
  assertNoExtra("indexSelect", arguments, 3);
  const axis = readAxis("indexSelect", x, dim, index);
  return composite(() => {
    const at = forEachLine("indexSelect", x, axis, index);
    return gatherAlong(withDimension(x), axis, at).reshape(x.shape.length > 0 ? at.sizes : []);
  });
}

function copySlices(name: string, x: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
  const axis = readAxis(name, x, dim, index);
  assertSameType(name, source, x);
  const at = forEachLine(name, x, axis, index);
  const refusal = (): Error =>
    new ShapeError(`${name}: the source must be ${show(at.shape)}, but is ${show(source.shape)}`);
  requireShape(indexedSizes(source), at.sizes, refusal);
  return scatterAlong("set", withDimension(x), axis, at, source.reshape(at.sizes)).reshape(x.sizes);
}

/** `x` with the slices of `source` in place of those along `dim` that a vector of indices names. */
export function indexCopy(x: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
  assertNoExtra("indexCopy", arguments, 4);
  return composite(() => copySlices("indexCopy", x, dim, index, source));
}

/** `indexCopy` in place, at the cost of the source. */
export const indexCopyInPlace = (x: Tensor, dim: number, index: Tensor, source: Tensor): Tensor =>
  composite(() => assign("indexCopy_", x, () => copySlices("indexCopy_", x, dim, index, source)));

function write(name: string, mode: "set" | "add", x: Tensor, dim: number, index: Tensor, source: Operand): Tensor {
  const axis = readAxis(name, x, dim, index);
  assertWithin(name, index, "the input", x, axis);
  if (isScalar(source)) elementFor(name, x.dtype, source);
  else {
    assertSameType(name, source, x);
    assertWithin(name, index, "the source", source);
  }
  const sizes = indexedSizes(index);
  const before = onAxis(sizes, 0, 0);
  const after = sizes.map((size, other) => (other === axis ? 0 : sizeSub(indexedSizes(x)[other], size)));
  const updates = isScalar(source) ? filled(x.device, x.dtype, sizes, source) : corner(source, sizes);
  // The lines that the index does not reach get -1, which is dropped.
  const at = padded(indicesInto(name, x, axis, index), before, after, -1);
  return scatterAlong(mode, withDimension(x), axis, at, padded(updates, before, after)).reshape(x.sizes);
}

/** `x` with `source` written along `dim`. For dim 0, `result[index[i][j]][j]` is `source[i][j]`; the last write wins. */
export function scatter(x: Tensor, dim: number, index: Tensor, source: Operand): Tensor {
  assertNoExtra("scatter", arguments, 4);
  return composite(() => write("scatter", "set", x, dim, index, source));
}

/** `scatter` in place, at the cost of the source. */
export const scatterInPlace = (x: Tensor, dim: number, index: Tensor, source: Operand): Tensor =>
  composite(() => assign("scatter_", x, () => write("scatter_", "set", x, dim, index, source)));

/** `x` with `source` added along `dim`. For dim 0, `source[i][j]` is added to `result[index[i][j]][j]`. */
export function scatterAdd(x: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
  assertNoExtra("scatterAdd", arguments, 4);
  return composite(() => write("scatterAdd", "add", x, dim, index, source));
}
