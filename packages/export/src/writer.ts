// Lays out the parts of a file. Equal parts, such as the weights of two targets, are stored once.
import type { DType, HostArray } from "@weft/dtype";
import { nameOf } from "@weft/dtype/internal";
import {
  CHECKSUM_WORD,
  checksum,
  FILE_LENGTH_WORD,
  HEADER_BYTES,
  MAGIC,
  MANIFEST_WORD,
  type Manifest,
  type Section,
  type StoredArray,
  VERSION,
  VERSION_WORD,
} from "@weft/run/internal";
import { formatBytes } from "@weft/runtime";

const ALIGNMENT = 8;
const MAX_FILE_BYTES = 2 ** 32 - ALIGNMENT;

interface Part {
  readonly bytes: Uint8Array;
  readonly section: Section;
}

const areEqual = (a: Uint8Array, b: Uint8Array): boolean => {
  let i = 0;
  while (i < a.length && a[i] === b[i]) i++;
  return i === a.length && i === b.length;
};

/** A checksum of the whole words among some bytes, which begin at a multiple of 4. */
export const digestOf = ({ buffer, byteOffset, length }: Uint8Array): number =>
  checksum(new Int32Array(buffer, byteOffset, length >>> 2));

/** Gathers the parts of one file. It keeps the arrays that it is given until the file is written. */
export class FileWriter {
  readonly #parts = new Map<number, Part[]>();
  #end = HEADER_BYTES;

  addBytes(bytes: Uint8Array): Section {
    const digest = digestOf(bytes);
    const alike = this.#parts.get(digest) ?? [];
    const same = alike.find((part) => areEqual(part.bytes, bytes));
    if (same) return same.section;
    const section = [this.#end, bytes.length] as const;
    this.#end += Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT;
    if (this.#end > MAX_FILE_BYTES) {
      throw new RangeError(`exportProgram: the file would pass its limit of ${formatBytes(MAX_FILE_BYTES)}`);
    }
    this.#parts.set(digest, [...alike, { bytes, section }]);
    return section;
  }

  addJson(content: unknown): Section {
    return this.addBytes(new TextEncoder().encode(JSON.stringify(content)));
  }

  /** Zeros, such as an empty cache, take no room. */
  addArray(dtype: DType, { buffer, byteOffset, byteLength, length }: HostArray): StoredArray {
    const bytes = new Uint8Array(buffer, byteOffset, byteLength);
    let zeros = 0;
    while (bytes[zeros] === 0) zeros++;
    return { dtype: nameOf(dtype), length, ...(zeros < byteLength && { data: this.addBytes(bytes) }) };
  }

  /** The whole file. */
  finish(manifest: Manifest): Uint8Array<ArrayBuffer> {
    const section = this.addJson(manifest);
    const file = new Uint8Array(this.#end);
    new TextEncoder().encodeInto(MAGIC, file);
    for (const part of [...this.#parts.values()].flat()) file.set(part.bytes, part.section[0]);
    const header = new Uint32Array(file.buffer, 0, HEADER_BYTES / 4);
    header[VERSION_WORD] = VERSION;
    header[FILE_LENGTH_WORD] = file.length;
    header.set(section, MANIFEST_WORD);
    header[CHECKSUM_WORD] = digestOf(file.subarray(4 * (CHECKSUM_WORD + 1)));
    return file;
  }
}
