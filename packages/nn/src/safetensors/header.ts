// The header of a safetensors file: 8 bytes of length, then JSON that says where each tensor's bytes are.
import { type DType, dtypes } from "@weft/dtype";
import { isOptions, show } from "@weft/tensor/extend";
import { hintOnSize, impostorOf } from "../files/source.js";
import { elementsOf } from "../shapes.js";
import { FLOAT8, type Float8 } from "./float8.js";

/** Bytes that are not a valid safetensors file, or tensors that cannot be written as one. */
export class SafetensorsError extends Error {
  override readonly name = "SafetensorsError";
}

const CODES: Readonly<Record<string, string>> = {
  bool: "BOOL",
  uint8: "U8",
  int8: "I8",
  uint16: "U16",
  int16: "I16",
  uint32: "U32",
  int32: "I32",
  uint64: "U64",
  int64: "I64",
  float16: "F16",
  bfloat16: "BF16",
  float32: "F32",
  float64: "F64",
};

/** The format's name for a dtype. */
export const codeOf = ({ name }: DType): string => CODES[name];

/** The one key of the header that is no tensor's name. */
export const METADATA = "__metadata__";

/** The bytes that hold the header's length. */
export const PREFIX = 8;

/** The longest header that the format allows. */
export const MAX_HEADER = 100_000_000;

/** One tensor, whose bytes are from `begin` to `end` of the data. */
export interface Entry {
  readonly name: string;
  readonly dtype: DType;
  /** How the file stores the elements, if they widen to `dtype` on loading. */
  readonly float8: Float8 | undefined;
  readonly shape: readonly number[];
  readonly begin: number;
  readonly end: number;
}

export function refuse(cause: string, options?: ErrorOptions): never {
  throw new SafetensorsError(`loadSafetensors: ${cause}`, options);
}

/** A value from the file as a message shows it, which is briefly. */
export const quote = (value: unknown): string =>
  typeof value === "string" && value.length > 200 ? `"${value.slice(0, 200)}..."` : show(value).slice(0, 300);

export const isObject = (value: unknown): value is Record<string, unknown> => isOptions(value);
const isSizes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0);

/** Throws if an object in valid JSON has a key twice, which `JSON.parse` lets pass. */
function assertDistinctKeys(json: string): void {
  const enclosing: Set<string>[] = [];
  let [start, end] = [0, 0];
  for (let i = 0; i < json.length; i++) {
    if (json[i] === "{") enclosing.push(new Set());
    else if (json[i] === "}") enclosing.pop();
    else if (json[i] === '"') {
      for (start = i++; json[i] !== '"'; i++) if (json[i] === "\\") i++;
      end = i + 1;
    } else if (json[i] === ":") {
      const [key, keys] = [JSON.parse(json.slice(start, end)), enclosing[enclosing.length - 1]];
      if (keys.has(key)) refuse(`the header has the key ${quote(key)} twice`);
      keys.add(key);
    }
  }
}

function parse(bytes: Uint8Array): Record<string, unknown> {
  let text: string | undefined;
  let header: unknown;
  try {
    // A copy, since browsers do not decode shared memory.
    text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes.slice());
    header = JSON.parse(text);
  } catch (cause) {
    refuse(`the header is not valid ${text === undefined ? "UTF-8" : "JSON"}`, { cause });
  }
  if (!isObject(header)) refuse(`the header must be a JSON object, but is ${quote(header)}`);
  assertDistinctKeys(text);
  return header;
}

function entryOf(name: string, info: unknown): Entry {
  const tensor = `tensor ${quote(name)}`;
  if (!isObject(info)) refuse(`${tensor} must be an object with dtype, shape and data_offsets, but is ${quote(info)}`);
  const { dtype: code, shape, data_offsets: offsets } = info;
  const float8 = FLOAT8.find((format) => format.code === code);
  const dtype = float8
    ? dtypes.float32
    : Object.values(dtypes).find((type) => typeof code === "string" && codeOf(type) === code);
  if (!dtype) {
    const known = [...Object.values(CODES), ...FLOAT8.map((format) => format.code)];
    refuse(`${tensor} has the dtype ${quote(code)}, but weft reads only ${known.join(", ")}`);
  }
  if (!isSizes(shape)) refuse(`the shape of ${tensor} must be whole numbers from 0 to 2^53, but is ${quote(shape)}`);
  if (!isSizes(offsets) || offsets.length !== 2 || offsets[0] > offsets[1]) {
    refuse(`the data_offsets of ${tensor} must be a beginning and an end, but are ${quote(offsets)}`);
  }
  const [begin, end] = offsets;
  const needed = elementsOf(shape) * (float8 ? 1 : dtype.bits / 8);
  if (end - begin !== needed)
    refuse(`${tensor}, ${code} of shape ${show(shape)}, needs ${needed} bytes, but its range has ${end - begin}`);
  return { name, dtype, float8, shape, begin, end };
}

function metadataOf(given: unknown): Record<string, string> {
  if (!isObject(given)) refuse(`${METADATA} must be an object of strings, but is ${quote(given)}`);
  return Object.fromEntries(
    Object.entries(given).map(([key, value]) => [
      key,
      typeof value === "string" ? value : refuse(`the metadata ${quote(key)} must be a string, but is ${quote(value)}`),
    ]),
  );
}

/** The entries in the order of their bytes. */
export const inFileOrder = (entries: readonly Entry[]): Entry[] =>
  entries.toSorted((a, b) => a.begin - b.begin || a.end - b.end);

/** Throws unless the data, which has this length, holds all of a tensor. All the tensors take `needed`. */
export function assertWithin({ name, end }: Entry, length: number, needed = end): void {
  if (end > length)
    refuse(
      `the file is cut short: tensor ${quote(name)} ends at byte ${end} of the data, which has ${length}${hintOnSize(length, needed)}`,
    );
}

/** Throws unless the entries cover the data with no gap or overlap. The length of a download may be unknown. */
function assertCover(entries: readonly Entry[], length: number | undefined): void {
  let last = { name: "", end: 0 };
  const ordered = inFileOrder(entries);
  for (const entry of ordered) {
    if (entry.begin < last.end) refuse(`tensors ${quote(last.name)} and ${quote(entry.name)} overlap`);
    if (entry.begin > last.end)
      refuse(`there is a gap of ${entry.begin - last.end} bytes before tensor ${quote(entry.name)}`);
    assertWithin(entry, length ?? Infinity, ordered.at(-1)?.end);
    last = entry;
  }
  if (length !== undefined && last.end < length)
    refuse(`the last ${length - last.end} bytes of the file belong to no tensor`);
}

/** How many of a file's first bytes `headerLength` wants. */
export const START = 256;

/** Throws unless a file of this size holds all of its header. */
export function assertHeaderWithin(length: number, size: number): void {
  if (PREFIX + length > size)
    refuse(`the file is cut short: the header ends at byte ${PREFIX + length}, but the file has ${size}`);
}

/** The length of the header's JSON, from the file's first bytes. */
export function headerLength(start: Uint8Array, size = Infinity): number {
  if (start.length < PREFIX) refuse(`the file is cut short: its ${start.length} bytes do not hold the header's length`);
  const length = new DataView(start.buffer, start.byteOffset, PREFIX).getBigUint64(0, true);
  if (length > MAX_HEADER) {
    const impostor = impostorOf(start);
    if (impostor) refuse(`the file is ${impostor}`);
    refuse(`the header is too large, at ${length} bytes where the limit is ${MAX_HEADER}; is this a safetensors file?`);
  }
  assertHeaderWithin(Number(length), size);
  return Number(length);
}

/** What a file holds, and where its data begins. */
export interface Header {
  readonly entries: readonly Entry[];
  readonly metadata: Record<string, string>;
  readonly dataOffset: number;
}

/** Checks the header's JSON, against the file's size too if that is known. */
export function readHeader(json: Uint8Array, size: number | undefined): Header {
  const header = parse(json);
  const dataOffset = PREFIX + json.length;
  const entries = Object.keys(header).flatMap((name) => (name === METADATA ? [] : [entryOf(name, header[name])]));
  assertCover(entries, size === undefined ? undefined : size - dataOffset);
  return { entries, metadata: metadataOf(header[METADATA] ?? {}), dataOffset };
}
