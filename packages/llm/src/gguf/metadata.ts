// The typed keys and values of a GGUF header.
import { quote } from "../errors.js";
import { type Cursor, LENGTH } from "./cursor.js";

/**
 * A value in a GGUF file's metadata. An array of numbers is a typed array. A 64-bit integer is a number, unless it is
 * too large for one.
 */
export type GgufValue =
  | number
  | bigint
  | boolean
  | string
  | readonly GgufValue[]
  | Uint8Array
  | Int8Array
  | Uint16Array
  | Int16Array
  | Uint32Array
  | Int32Array
  | Float32Array
  | BigUint64Array
  | BigInt64Array
  | Float64Array;

const BOOL = 7;
const STRING = 8;
const ARRAY = 9;

type NumberArray = Extract<GgufValue, ArrayBufferView>;

const NUMBERS: Readonly<
  Partial<Record<number, { BYTES_PER_ELEMENT: number; new (buffer: ArrayBuffer): NumberArray }>>
> = {
  0: Uint8Array,
  1: Int8Array,
  2: Uint16Array,
  3: Int16Array,
  4: Uint32Array,
  5: Int32Array,
  6: Float32Array,
  10: BigUint64Array,
  11: BigInt64Array,
  12: Float64Array,
};

const MAX_NESTING = 16;

/** The specification's limit, in bytes. */
const MAX_KEY = 65535;

/** So many values of a type. */
async function readValues(
  cursor: Cursor,
  type: number,
  count: number,
  depth: number,
): Promise<NumberArray | GgufValue[]> {
  const numbers = NUMBERS[type];
  if (!numbers && type !== BOOL && type !== STRING && type !== ARRAY)
    cursor.refuse(`${cursor.subject} has the unknown value type ${type}`);
  const leastBytes = numbers?.BYTES_PER_ELEMENT ?? (type === BOOL ? 1 : LENGTH);
  if (count > 1) cursor.assertRoom(count * leastBytes, `${cursor.subject} claims ${count} elements`);
  if (numbers) return new numbers(await cursor.bytes(count * leastBytes));
  if (type === STRING) return count === 1 ? [await cursor.string()] : cursor.strings(count);
  if (type === BOOL) return Array.from(new Uint8Array(await cursor.bytes(count)), Boolean);
  if (depth === MAX_NESTING) cursor.refuse(`${cursor.subject} has arrays nested more than ${MAX_NESTING} deep`);
  const arrays: GgufValue[] = [];
  while (arrays.length < count)
    arrays.push(await readValues(cursor, await cursor.uint32(), await cursor.uint64(), depth + 1));
  return arrays;
}

/** A key, or a tensor's name. */
export async function readName(cursor: Cursor, subject: string): Promise<string> {
  cursor.subject = subject;
  const length = await cursor.uint64();
  cursor.assertRoom(length, `${subject} claims a length of ${length} bytes`);
  if (length === 0 || length > MAX_KEY)
    cursor.refuse(`the file is damaged: ${subject} has a length of ${length} bytes`);
  return new TextDecoder().decode(await cursor.bytes(length));
}

export async function readMetadata(cursor: Cursor, count: number): Promise<Record<string, GgufValue>> {
  const metadata = new Map<string, GgufValue>();
  while (metadata.size < count) {
    const key = await readName(cursor, `metadata key ${metadata.size + 1} of ${count}`);
    if (metadata.has(key)) cursor.refuse(`the metadata has the key ${quote(key)} twice`);
    cursor.subject = `the metadata ${quote(key)}`;
    const [value] = await readValues(cursor, await cursor.uint32(), 1, 0);
    metadata.set(key, typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value);
  }
  // Unlike an assignment, this makes "__proto__" a key like any other.
  return Object.fromEntries(metadata);
}
