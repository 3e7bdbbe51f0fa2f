// Checks a file, and reads its parts.
import { arrayTypeOf, dtypes, type HostArray } from "@weft/dtype";
import { checksum } from "./checksum.js";
import {
  CHECKSUM_WORD,
  FILE_LENGTH_WORD,
  HEADER_BYTES,
  MAGIC,
  MANIFEST_WORD,
  type Manifest,
  type Section,
  type StoredArray,
  VERSION,
  VERSION_WORD,
} from "./format.js";

/** A file is no program of weft's, or is cut short, damaged or newer than this release, or lacks the target. */
export class ProgramFileError extends Error {
  override readonly name = "ProgramFileError";
}

const textOf = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

/** A file that is whole. */
export class ProgramFile {
  readonly manifest: Manifest;
  readonly #bytes: Uint8Array;

  /** `caller` names the function in an error. */
  constructor(given: Uint8Array, caller: string) {
    const refusal = (reason: string): Error => new ProgramFileError(`${caller}: the file ${reason}`);
    // Arrays of wider elements lie within it.
    const bytes = given.byteOffset % 8 === 0 ? given : new Uint8Array(given);
    const { buffer, byteOffset, length } = bytes;
    const start = textOf(bytes.subarray(0, 40));
    if (!MAGIC.startsWith(start.slice(0, MAGIC.length))) {
      throw refusal(`is not a program that weft has exported; it begins with ${JSON.stringify(start)}`);
    }
    if (length < HEADER_BYTES) throw refusal(`is cut short, at ${length} bytes`);
    const header = new Uint32Array(buffer, byteOffset, HEADER_BYTES / 4);
    const version = header[VERSION_WORD];
    if (version > VERSION) throw refusal(`has format ${version}, which is newer than ${VERSION}; update @weft/run`);
    const whole = header[FILE_LENGTH_WORD];
    if (length < whole) throw refusal(`is cut short, at ${length} of ${whole} bytes`);
    const covered = new Int32Array(buffer, byteOffset, length >>> 2).subarray(CHECKSUM_WORD + 1);
    if (version < 1 || length > whole || checksum(covered) !== header[CHECKSUM_WORD]) {
      throw refusal("is damaged: it does not match its checksum");
    }
    this.#bytes = bytes;
    this.manifest = this.json([header[MANIFEST_WORD], header[MANIFEST_WORD + 1]]);
  }

  bytes([offset, length]: Section): Uint8Array {
    return this.#bytes.subarray(offset, offset + length);
  }

  json<Content>(section: Section): Content {
    return JSON.parse(textOf(this.bytes(section)));
  }

  /** A view of an array's elements, or nothing if they are zeros. */
  array({ dtype, length, data }: StoredArray): HostArray | undefined {
    const { buffer, byteOffset } = this.#bytes;
    return data && new (arrayTypeOf(dtypes[dtype]))(buffer, byteOffset + data[0], length);
  }
}
