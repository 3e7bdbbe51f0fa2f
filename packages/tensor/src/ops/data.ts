// Makes a tensor from JavaScript's own data.

import { arrayTypeOf, type DType, dtypes, type HostArray, isInteger, type Scalar, toStorage } from "@weft/dtype";
import { dtypeOfArray, isBigInt } from "@weft/dtype/internal";
import { ShapeError } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import { isTensor } from "../cell.js";
import { Dim } from "../dim/dim.js";
import { constant, iota, upload } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assertNoExtra, fixedShapeArgument, readOptions, show } from "./arguments.js";
import { CREATION_KEYS, type CreationOptions, create } from "./creation.js";
import { alu, reshaped, select } from "./nodes.js";
import { elementFor, isScalar, type ScalarLike } from "./promotion.js";

/** One element, a typed array, or arrays of these nested to one depth. */
export type TensorData = ScalarLike | HostArray | Uint8ClampedArray | readonly TensorData[];

/** The options of `tensor`. */
export interface TensorOptions extends CreationOptions {
  /** The tensor's shape. With it, the data is flat and row-major. */
  readonly shape?: readonly number[];
}

interface Flat {
  readonly values: ArrayLike<ScalarLike>;
  readonly shape: readonly number[];
  readonly dtype: DType;
}

// Deeper nesting is taken to be an array that contains itself.
const MAX_RANK = 64;

const isList = (data: unknown): data is ArrayLike<unknown> => Array.isArray(data) || dtypeOfArray(data) !== undefined;

function flattenNested(data: unknown): Flat {
  const shape: number[] = [];
  for (let level = data; isList(level); level = level[0]) {
    if (shape.push(level.length) > MAX_RANK) throw new ShapeError(`tensor: the data is nested over ${MAX_RANK} deep`);
  }
  const values: ScalarLike[] = [];
  const path: number[] = [];
  const rowTypes = new Set<DType | undefined>();

  function refuse(item: unknown, axis: number): never {
    const place = `data${path.slice(0, axis).reduce((text, i) => `${text}[${i}]`, "")}`;
    if (!isList(item) && !isScalar(item)) {
      const hint = isTensor(item, "tensor") ? "; use clone() or stack() for tensors" : "";
      throw new TypeError(`tensor: ${place} is ${show(item)}, not a number, bigint, boolean or array${hint}`);
    }
    const found = isList(item) ? `has length ${item.length}` : `is ${item}`;
    const wanted = axis < shape.length ? `an array of length ${shape[axis]}` : "an element";
    throw new ShapeError(`tensor: the data is ragged: ${place} ${found}, where ${wanted} was expected`);
  }

  function visit(item: unknown, axis: number): void {
    if (axis === shape.length) {
      values.push(isScalar(item) ? item : refuse(item, axis));
      return;
    }
    if (!isList(item) || item.length !== shape[axis]) refuse(item, axis);
    if (axis === shape.length - 1) rowTypes.add(dtypeOfArray(item));
    for (path[axis] = 0; path[axis] < item.length; path[axis]++) visit(item[path[axis]], axis + 1);
  }

  visit(data, 0);
  const has = (type: string): boolean =>
    values.some((value) => (value instanceof Dim ? "number" : typeof value) === type);
  const plain = values.length === 0 || has("number") ? dtypes.float32 : has("bigint") ? dtypes.int64 : dtypes.bool;
  return { values, shape, dtype: (rowTypes.size === 1 ? [...rowTypes][0] : undefined) ?? plain };
}

function flattenData(data: TensorData): Flat {
  const dtype = dtypeOfArray(data);
  return dtype && ArrayBuffer.isView(data) ? { values: data, shape: [data.length], dtype } : flattenNested(data);
}

const hasNoDim = (values: ArrayLike<ScalarLike>): values is ArrayLike<Scalar | boolean> =>
  !Array.isArray(values) || !values.some((value) => value instanceof Dim);

function stored(dtype: DType, values: ArrayLike<Scalar | boolean>): HostArray {
  const from = dtypeOfArray(values);
  // The device copies it. It gets a plain view, since the `slice` of a Node Buffer makes no copy.
  if (from === dtype && ArrayBuffer.isView(values)) {
    return new (arrayTypeOf(dtype))(values.buffer, values.byteOffset, values.length);
  }
  // A cast, since it is a typed array of numbers. The constructor converts far quicker than a loop.
  if (from && !isBigInt(from) && dtype === dtypes.float32) return new Float32Array(values as ArrayLike<number>);
  if (from !== dtype && isInteger(dtype))
    for (let i = 0; i < values.length; i++) elementFor("tensor", dtype, values[i]);
  return toStorage(dtype, values);
}

/**
 * A tensor with a copy of the data. Unless a dtype is given, numbers make float32, booleans bool and bigints int64,
 * and a typed array keeps its type.
 */
export function tensor(data: TensorData, options?: TensorOptions): Tensor {
  assertNoExtra("tensor", arguments, 2);
  const read = readOptions("tensor", options, ["shape", ...CREATION_KEYS]);
  const { values, shape: found, dtype: natural } = flattenData(data);
  const shape = read.shape === undefined ? found : fixedShapeArgument("tensor", read.shape);
  if (read.shape && (found.length > 1 || values.length !== elementsOf(shape))) {
    throw new ShapeError(
      `tensor: the shape ${show(shape)} needs ${elementsOf(shape)} elements in a flat array, but the data is ${show(found)}`,
    );
  }
  return create("tensor", shape, natural, read, (device, dtype) => {
    if (hasNoDim(values)) return upload(device, dtype, shape, stored(dtype, values), "tensor");
    const items = Array.from(values);
    const fixed = stored(
      dtype,
      items.map((item) => (item instanceof Dim ? 0 : item)),
    );
    const places = iota(device, dtypes.int32, items.length);
    const withSize = (rest: Tensor, item: ScalarLike, i: number): Tensor =>
      item instanceof Dim
        ? select(alu("EQ", places, i), constant(device, dtype, elementFor("tensor", dtype, item)), rest)
        : rest;
    return reshaped(items.reduce(withSize, upload(device, dtype, [items.length], fixed, "tensor")), shape);
  });
}
