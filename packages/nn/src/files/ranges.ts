// Reads a file by ranges, so that a loader holds one tensor at a time, whatever the file was given as.
import { copyBlob } from "./blob.js";
import { assertReadable, FileError, type FileSource, isBlob, isBytes, type ReadOptions } from "./source.js";
import { StreamRanges } from "./stream.js";

/** An open file. A Response comes once, so its ranges must be read in order, and one at a time. */
export interface Ranges {
  /** The file's length in bytes, if that is certain before the file is read. */
  readonly size: number | undefined;
  /**
   * The bytes of a range, or fewer where the file ends. They are a view of the source if that is bytes, and otherwise of
   * `buffer` if one is given that is long enough.
   */
  read(offset: number, length: number, buffer?: Uint8Array): Promise<Uint8Array>;
  /** As `read`, but a later range may begin within this one. */
  peek(offset: number, length: number): Promise<Uint8Array>;
  /** Cancels what is left of a download. */
  close(): void;
}

/** A range of bytes that are in memory. Only the range need fit in a typed array. */
export function viewRange(bytes: ArrayBuffer | ArrayBufferView, offset: number, length: number): Uint8Array {
  const start = Math.min(offset, bytes.byteLength);
  const count = Math.min(length, bytes.byteLength - start);
  if (ArrayBuffer.isView(bytes)) return new Uint8Array(bytes.buffer, bytes.byteOffset + start, count);
  return new Uint8Array(bytes, start, count);
}

/** A Blob is read in pieces, since an engine may read all of one ahead. */
const PIECE = 1 << 22;

function randomAccess(name: string, source: ArrayBuffer | ArrayBufferView | Blob, options: ReadOptions): Ranges {
  const size = isBlob(source) ? source.size : source.byteLength;
  let loaded = 0;

  function reach(end: number): void {
    if (end > loaded) {
      loaded = end;
      options.onProgress?.({ loaded, total: size });
    }
    options.signal?.throwIfAborted();
  }

  async function readPiece(blob: Blob, start: number, end: number, target: Uint8Array): Promise<void> {
    try {
      await copyBlob(blob.slice(start, end), target);
    } catch (cause) {
      throw new FileError(`${name}: the file cannot be read at byte ${start}: ${cause}`, { cause });
    }
  }

  async function read(offset: number, length: number, buffer?: Uint8Array): Promise<Uint8Array> {
    options.signal?.throwIfAborted();
    const end = Math.min(offset + length, size);
    if (!isBlob(source)) {
      reach(end);
      return viewRange(source, offset, length);
    }
    const count = Math.max(end - offset, 0);
    const bytes = buffer && buffer.length >= count ? buffer.subarray(0, count) : new Uint8Array(count);
    for (let start = offset; start < end; start += PIECE) {
      const stop = Math.min(start + PIECE, end);
      await readPiece(source, start, stop, bytes.subarray(start - offset));
      reach(stop);
    }
    reach(end);
    return bytes;
  }

  return { size, read, peek: read, close() {} };
}

/** Opens a file for reading by ranges. `name` is the caller's, for errors. */
export function openRanges(name: string, source: FileSource, options: ReadOptions = {}): Ranges {
  assertReadable(name, source, options);
  return isBytes(source) || isBlob(source)
    ? randomAccess(name, source, options)
    : new StreamRanges(name, source, options);
}
