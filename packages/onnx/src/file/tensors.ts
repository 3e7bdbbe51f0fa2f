// The tensors in a model file, in each of the ways that ONNX stores them.
import { arrayTypeOf, type DType, type DTypeName, dtypes, type HostArray, toStorage } from "@weft/dtype";
import { type SparseTensorProto, type TensorProto, TensorProto_DataLocation, TensorProto_DataType } from "onnx-buf";
import { Constant } from "../constant.js";
import { OnnxError } from "../errors.js";
import { elementsOf } from "../shapes.js";
import type { Vocabulary } from "../strings.js";

/** The most elements in one tensor. */
const MAX_ELEMENTS = 2 ** 31 - 1;

// By `TensorProto.DataType`.
const typeNames: Readonly<Record<number, DTypeName>> = {
  1: "float32",
  2: "uint8",
  3: "int8",
  4: "uint16",
  5: "int16",
  6: "int32",
  7: "int64",
  9: "bool",
  10: "float16",
  11: "float64",
  12: "uint32",
  13: "uint64",
  16: "bfloat16",
};

/** The dtype for one of ONNX's type codes, if weft has it. */
export const dtypeOf = (code: number): DType | undefined => dtypes[typeNames[code]];

/** What a message calls one of ONNX's type codes. */
export const typeName = (code: number): string =>
  typeNames[code] ?? TensorProto_DataType[code]?.toLowerCase() ?? `number ${code}`;

/** The dtype that a 4-bit weight is widened to, if the code is that of a 4-bit integer. */
export const widenedType = (code: number): DType | undefined =>
  code === TensorProto_DataType.INT4 ? dtypes.int8 : code === TensorProto_DataType.UINT4 ? dtypes.uint8 : undefined;

/** Where a tensor's bytes lie in another file. */
export interface Placement {
  readonly location: string;
  readonly offset: number;
  /** Left out, the tensor takes as many bytes as it needs. */
  readonly length: number | undefined;
}

/** Throws an error about a tensor. */
export function refuse({ name }: TensorProto, reason: string): never {
  throw new OnnxError(`loadOnnx: the tensor ${JSON.stringify(name)} ${reason}`);
}

/** Where the tensor's bytes lie, if they are not in the model. */
export function placementOf(proto: TensorProto): Placement | undefined {
  if (proto.dataLocation !== TensorProto_DataLocation.EXTERNAL) return undefined;
  const entry = (name: string): string | undefined => proto.externalData.find(({ key }) => key === name)?.value;
  const count = (name: string): number | undefined => {
    const text = entry(name);
    if (text !== undefined && !/^\d+$/.test(text)) refuse(proto, `has the external ${name} ${JSON.stringify(text)}`);
    return text === undefined ? undefined : Number(text);
  };
  const location = entry("location") || refuse(proto, "is in external data, but names no location");
  return { location, offset: count("offset") ?? 0, length: count("length") };
}

/** The tensor's shape, which must be one that a tensor can have. */
function shapeOfProto(proto: TensorProto, dims = proto.dims): number[] {
  const shape = dims.map(Number);
  if (shape.some((size) => size < 0)) refuse(proto, `has the shape [${shape.join(", ")}]`);
  if (shape.some((size) => size > MAX_ELEMENTS) || !(elementsOf(shape) <= MAX_ELEMENTS)) {
    refuse(proto, `has the shape [${shape.join(", ")}], which is past the limit of ${MAX_ELEMENTS} elements`);
  }
  return shape;
}

function listedValues(proto: TensorProto, dtype: DType): readonly (number | bigint)[] {
  if (dtype === dtypes.float32) return proto.floatData;
  if (dtype === dtypes.float64) return proto.doubleData;
  if (dtype === dtypes.int64) return proto.int64Data;
  return dtype === dtypes.uint32 || dtype === dtypes.uint64 ? proto.uint64Data : proto.int32Data;
}

/** The bytes that a tensor of numbers takes. */
export function byteLengthOf(proto: TensorProto): number {
  const bits = dtypeOf(proto.dataType)?.bits ?? (widenedType(proto.dataType) && 4);
  if (!bits) refuse(proto, `has the type ${typeName(proto.dataType)}, which weft cannot read from external data`);
  return Math.ceil((elementsOf(shapeOfProto(proto)) * bits) / 8);
}

/** `count` elements of the type, in an array of their own. */
function storedData(proto: TensorProto, dtype: DType, count: number, external: Uint8Array | undefined): HostArray {
  if (external) return new (arrayTypeOf(dtype))(external.buffer);
  const needed = (count * dtype.bits) / 8;
  const [bytes, listed] = [proto.rawData, listedValues(proto, dtype)];
  const described = `is ${typeName(proto.dataType)} of shape [${proto.dims.join(", ")}]`;
  if (bytes.length > 0 || listed.length === 0) {
    if (bytes.length !== needed) refuse(proto, `${described}, which takes ${needed} bytes, but has ${bytes.length}`);
    // The one copy, which aligns the elements and leaves the file to the caller.
    return new (arrayTypeOf(dtype))(new Uint8Array(bytes).buffer);
  }
  if (listed.length !== count) refuse(proto, `${described}, which takes ${count} values, but has ${listed.length}`);
  if (dtype === dtypes.float32) return new Float32Array(proto.floatData);
  // The 16-bit floats are listed as their bits.
  return toStorage(dtype.kind === "float" && dtype.bits === 16 ? dtypes.uint16 : dtype, listed);
}

function fixed(dtype: DType, shape: readonly number[], data: HostArray): Constant {
  return new Constant(dtype, shape, data);
}

/** The constant that a `TensorProto` holds. `external` has its bytes, and no others, if they were in another file. */
export function readTensor(proto: TensorProto, external?: Uint8Array): Constant {
  const shape = shapeOfProto(proto);
  const [count, dtype, widened] = [elementsOf(shape), dtypeOf(proto.dataType), widenedType(proto.dataType)];
  if (dtype) return fixed(dtype, shape, storedData(proto, dtype, count, external));
  if (!widened) return refuse(proto, `has the type ${typeName(proto.dataType)}, which weft lacks`);
  const pairs = storedData(proto, dtypes.uint8, Math.ceil(count / 2), external);
  const data = new (arrayTypeOf(widened))(count);
  const sign = widened === dtypes.int8 ? 8 : 0;
  for (let i = 0; i < count; i++) data[i] = (((Number(pairs[i >> 1]) >> (4 * (i & 1))) & 15) ^ sign) - sign;
  return fixed(widened, shape, data);
}

let decoder: TextDecoder | undefined;

/** A string in the file. */
export function textOf(bytes: Uint8Array): string {
  decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
  return decoder.decode(bytes);
}

/** The constant for a `TensorProto` that holds strings. */
export function readStrings(proto: TensorProto, vocabulary: Vocabulary): Constant {
  const [shape, { length }] = [shapeOfProto(proto), proto.stringData];
  if (length !== elementsOf(shape)) refuse(proto, `has the shape [${shape.join(", ")}], but ${length} strings`);
  return vocabulary.constant(proto.stringData.map(textOf), shape);
}

/** The dense constant that a sparse one stands for, given its values and its indices. */
export function densify(proto: SparseTensorProto, named: TensorProto, values: Constant, indices: Constant): Constant {
  const shape = shapeOfProto(named, proto.dims);
  const [given, at] = [values.data ?? [], indices.numbers];
  // An index is a row-major position, or a row of coordinates.
  const sizes = indices.shape.length === 2 ? shape : [elementsOf(shape)];
  if (at.length !== given.length * sizes.length || at.some((i, k) => i < 0 || i >= sizes[k % sizes.length])) {
    refuse(named, "is sparse, and its indices do not fit its values or its shape");
  }
  const data = new (arrayTypeOf(values.dtype))(elementsOf(shape));
  for (let i = 0; i < given.length; i++) {
    data[sizes.reduce((position, size, axis) => position * size + at[i * sizes.length + axis], 0)] = given[i];
  }
  return fixed(values.dtype, shape, data);
}
