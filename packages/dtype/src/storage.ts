// How values lie in host memory. JavaScript has no arrays of 16-bit floats, so those are stored as their bits.
import { type DType, type DTypeKind, dtypes, scalars } from "./dtype.js";
import { DTypeError } from "./errors.js";
import { bfloat16Bits, bfloat16From, float16Bits, float16From, wordOf } from "./half.js";
import { convert, type Scalar } from "./value.js";

/** A typed array that holds the elements of some type. */
export type HostArray =
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

/** The constructor of a `HostArray`. */
export interface HostArrayType {
  new (length: number): HostArray;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): HostArray;
}

const layouts: Readonly<Record<string, readonly [DTypeKind, number, HostArrayType?]>> = scalars;

/** The typed array that stores a type: bytes for bool, and raw bits for the 16-bit floats. */
export function arrayTypeOf(type: DType): HostArrayType {
  const arrayType = layouts[type.name]?.[2];
  if (!arrayType) throw new DTypeError(`${type} cannot be stored in memory`);
  return arrayType;
}

/** The type of a typed array's elements, or undefined for anything else. */
export function dtypeOfArray(array: unknown): DType | undefined {
  if (!ArrayBuffer.isView(array)) return undefined;
  // The tag, unlike `instanceof`, also knows an array from another frame or context.
  const tag = String(Reflect.get(array, Symbol.toStringTag)).replace("Clamped", "");
  return Object.values(dtypes).find(({ name }) => layouts[name][2]?.name === tag && !isStoredAsBits(name));
}

const isStoredAsBits = (name: string): boolean => name === "bool" || name.endsWith("float16");

/** What a type's array holds for one of the type's values. */
export function encode(type: DType, value: Scalar): Scalar {
  if (type === dtypes.float16) return float16Bits(wordOf(Number(value)));
  return type === dtypes.bfloat16 ? bfloat16Bits(wordOf(Number(value))) : value;
}

/** The value that an element of a type's array stands for. */
export function decode(type: DType, stored: Scalar): Scalar {
  if (type === dtypes.float16) return float16From(Number(stored));
  return type === dtypes.bfloat16 ? bfloat16From(Number(stored)) : stored;
}

const isHalf = ({ kind, bits }: DType): boolean => kind === "float" && bits === 16;

/** The bits of the nearest 16-bit floats. It works on the float32s' own bits, with a plain loop for each type. */
function halvesOf(type: DType, { buffer, byteOffset, length }: HostArray): Uint16Array {
  const words = new Int32Array(buffer, byteOffset, length);
  const bits = new Uint16Array(length);
  if (type === dtypes.float16) for (let i = 0; i < length; i++) bits[i] = float16Bits(words[i]);
  else for (let i = 0; i < length; i++) bits[i] = bfloat16Bits(words[i]);
  return bits;
}

/** A new array that stores the values, each converted to the type. */
export function toStorage(type: DType, values: ArrayLike<Scalar | boolean>): HostArray {
  if (isHalf(type)) return halvesOf(type, values instanceof Float32Array ? values : toStorage(dtypes.float32, values));
  const array = new (arrayTypeOf(type))(values.length);
  // A cast, since the union of arrays cannot say that `convert` gives bigints just where the array takes them.
  const elements = array as { [index: number]: Scalar };
  for (let i = 0; i < values.length; i++) elements[i] = convert(type, values[i]);
  return array;
}

/** The values that an array stores: the array itself, except that 16-bit floats widen to a Float32Array. */
export function fromStorage(type: DType, array: HostArray): HostArray {
  if (!isHalf(type)) return array;
  const values = new Float32Array(array.length);
  for (let i = 0; i < array.length; i++) values[i] = Number(decode(type, array[i]));
  return values;
}
