// The header of one GGUF file: a version, the metadata, and where each tensor lies. All of it is checked here, before
// any tensor is read.
import { hintOnSize, impostorOf, type Ranges } from "@weft/nn/files";
import { quote } from "../errors.js";
import { Cursor, LENGTH } from "./cursor.js";
import { type GgufValue, readMetadata, readName } from "./metadata.js";
import { GGML_TYPES, type GgmlType } from "./types.js";

/** A tensor in a GGUF file. */
export interface GgufTensor {
  readonly name: string;
  readonly type: GgmlType;
  /** Outermost first, as in PyTorch. The file lists the sizes the other way round. */
  readonly shape: readonly number[];
  readonly byteLength: number;
}

/** A tensor, and where its bytes begin. */
export interface Placed {
  readonly tensor: GgufTensor;
  readonly offset: number;
}

export interface Header {
  readonly metadata: Record<string, GgufValue>;
  /** In the order of their bytes, with offsets from the start of the file. */
  readonly tensors: readonly Placed[];
  readonly alignment: number;
}

const MAX_DIMENSIONS = 4;

/** The fewest bytes that a key with its value takes, and a tensor's description. */
const LEAST_ENTRY = LENGTH + 1 + 4 + 1;
const LEAST_TENSOR = LENGTH + 1 + 4 + 4 + LENGTH;

/** Throws unless the file's first bytes are GGUF's. */
function assertMagic(cursor: Cursor, start: Uint8Array): void {
  const magic = String.fromCharCode(...start.subarray(0, 4));
  if (start.length === 0) cursor.refuse("the file is empty");
  if ("GGUF".startsWith(magic)) return;
  if (["lmgg", "fmgg", "tjgg", "algg"].includes(magic))
    cursor.refuse("the file is in the old GGML format, which came before GGUF; convert it with llama.cpp");
  const isSafetensors = String.fromCharCode(...start.subarray(4, 10)) === '\0\0\0\0{"';
  const found = isSafetensors ? "a safetensors file" : impostorOf(start);
  cursor.refuse(
    found ? `this is not a GGUF file, but ${found}` : `this is not a GGUF file: its magic number is ${quote(magic)}`,
  );
}

function assertVersion(cursor: Cursor, version: number): void {
  if (version === 2 || version === 3) return;
  if (version > 0 && version % 2 ** 24 === 0)
    cursor.refuse("the file is big-endian, and weft reads only little-endian GGUF");
  cursor.refuse(
    `the file has GGUF version ${version}, ${version === 1 ? "which is too old; " : "but "}weft reads versions 2 and 3`,
  );
}

async function readTensor(cursor: Cursor, subject: string): Promise<Placed> {
  const name = await readName(cursor, `the name of ${subject}`);
  const what = `tensor ${quote(name)}`;
  cursor.subject = what;
  const rank = await cursor.uint32();
  if (rank > MAX_DIMENSIONS) cursor.refuse(`${what} has ${rank} dimensions, but the limit is ${MAX_DIMENSIONS}`);
  const shape: number[] = [];
  while (shape.length < rank) shape.unshift(await cursor.uint64());
  const code = await cursor.uint32();
  const { type, blockSize, blockBytes } = GGML_TYPES.get(code) ?? cursor.refuse(`${what} has the unknown type ${code}`);
  const row = shape.at(-1) ?? 1;
  const byteLength = (shape.reduce((a, b) => a * b, 1) / blockSize) * blockBytes;
  if ([...shape, byteLength].some((size) => size > Number.MAX_SAFE_INTEGER))
    cursor.refuse(`the file is damaged: ${what} has the shape ${quote(shape)}, which is too large for any file`);
  if (row % blockSize !== 0)
    cursor.refuse(`${what} has rows of ${row} elements, but a block of ${type} has ${blockSize}`);
  return { tensor: { name, type, shape, byteLength }, offset: await cursor.uint64() };
}

function alignmentOf(cursor: Cursor, given: GgufValue = 32): number {
  if (typeof given === "number" && Number.isInteger(Math.log2(given)) && given >= 1 && given < 2 ** 32) return given;
  return cursor.refuse(`general.alignment must be a power of two, but is ${quote(given)}`);
}

/** Why a file of this size cannot hold the tensor. */
export const cutShort = ({ tensor, offset }: Placed, size: number): string =>
  `the file is cut short: tensor ${quote(tensor.name)} ends at byte ${offset + tensor.byteLength}, but the file has ${size}`;

/** The tensors in the order of their bytes, which follow the header that the cursor has just read. */
function layOut(
  cursor: Cursor,
  tensors: readonly Placed[],
  alignment: number,
  size = Number.MAX_SAFE_INTEGER,
): Placed[] {
  const dataOffset = Math.ceil(cursor.position / alignment) * alignment;
  const placed = tensors
    .map(({ tensor, offset }) => ({ tensor, offset: dataOffset + offset }))
    .sort((a, b) => a.offset - b.offset || a.tensor.byteLength - b.tensor.byteLength);
  const needed = placed.reduce((most, { tensor, offset }) => Math.max(most, offset + tensor.byteLength), 0);
  let last: Placed | undefined;
  for (const entry of placed) {
    const { tensor, offset } = entry;
    if (offset + tensor.byteLength > size) cursor.refuse(cutShort(entry, size) + hintOnSize(size, needed));
    if (offset % alignment !== 0)
      cursor.refuse(
        `tensor ${quote(tensor.name)} has the offset ${offset - dataOffset}, which is not aligned to ${alignment} bytes`,
      );
    if (last && offset < last.offset + last.tensor.byteLength)
      cursor.refuse(`tensors ${quote(last.tensor.name)} and ${quote(tensor.name)} overlap`);
    last = entry;
  }
  return placed;
}

/** `name` begins each error. */
export async function readHeader(name: string, file: Ranges): Promise<Header> {
  const cursor = new Cursor(name, file);
  assertMagic(cursor, await file.peek(0, 256));
  await cursor.uint32();
  assertVersion(cursor, await cursor.uint32());
  const tensorCount = await cursor.uint64();
  const entryCount = await cursor.uint64();
  cursor.assertRoom(tensorCount * LEAST_TENSOR, `the header claims a count of ${tensorCount} tensors`);
  cursor.assertRoom(entryCount * LEAST_ENTRY, `the header claims a count of ${entryCount} metadata keys`);
  const metadata = await readMetadata(cursor, entryCount);
  const alignment = alignmentOf(cursor, metadata["general.alignment"]);
  const tensors: Placed[] = [];
  while (tensors.length < tensorCount)
    tensors.push(await readTensor(cursor, `tensor ${tensors.length + 1} of ${tensorCount}`));
  return { metadata, tensors: layOut(cursor, tensors, alignment, file.size), alignment };
}
