// What a file may be given as, and the options of every loader that reads one.
import { show } from "@weft/tensor/extend";

/** A file: its bytes, a Blob or File, or a Response, whose body is then read once. */
export type FileSource = ArrayBuffer | ArrayBufferView | Blob | Response;

/** How far a load has come, in bytes. */
export interface Progress {
  readonly loaded: number;
  /** Undefined while a Response has not told its length. */
  readonly total: number | undefined;
}

/** The options of whatever reads a file by ranges. */
export interface ReadOptions {
  readonly onProgress?: (progress: Progress) => void;
  /** Stops the load, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

/** A file that could not be had: it is missing, the server refused it, or the download broke off. */
export class FileError extends Error {
  override readonly name = "FileError";
}

// Tags, unlike `instanceof`, also know an object from another frame, and a shared buffer.
const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice("[object ".length, -1);

export const isBytes = (value: unknown): value is ArrayBuffer | ArrayBufferView =>
  ArrayBuffer.isView(value) || tagOf(value).endsWith("ArrayBuffer");

export const isBlob = (value: unknown): value is Blob => ["Blob", "File"].includes(tagOf(value));

export const isResponse = (value: unknown): value is Response => tagOf(value) === "Response";

/** Throws unless the value is a file and the options are of their types. */
export function assertReadable(name: string, source: unknown, { onProgress, signal }: ReadOptions): void {
  if (!isBytes(source) && !isBlob(source) && !isResponse(source)) {
    const hint =
      tagOf(source) === "Promise"
        ? "; await it first"
        : typeof source === "string" || tagOf(source) === "URL"
          ? "; pass `await fetch(url)`, or in Node `await fs.openAsBlob(path)`"
          : "";
    const given = show(source).slice(0, 100);
    throw new TypeError(`${name}: expected the file's bytes, a Blob or a Response, but got ${given}${hint}`);
  }
  if (onProgress !== undefined && typeof onProgress !== "function")
    throw new TypeError(`${name}: onProgress must be a function, but is ${show(onProgress)}`);
  if (signal !== undefined && typeof signal.throwIfAborted !== "function")
    throw new TypeError(`${name}: signal must be an AbortSignal, but is ${show(signal)}`);
}

/** What to add to the error for a file of `size` bytes that should have `needed`, if a Blob's size may have wrapped round. */
export const hintOnSize = (size: number, needed: number): string =>
  size < 2 ** 32 && needed >= 2 ** 32
    ? "; if it came from `fs.openAsBlob`, which in Node 20 cannot open a file past 4 GiB, pass " +
      "`new Response(Readable.toWeb(fs.createReadStream(path)))`"
    : "";

const IMPOSTORS = [
  [/^version https:\/\/git-lfs/, "a Git LFS pointer; fetch the file itself, with `git lfs pull` or its download link"],
  [/^\s*<(!doctype|html|head|body|\?xml|!--)/i, "an HTML page; download the raw file, not the page that shows it"],
  [/^\s*\{\s*"/, "JSON text"],
  [/^PK\W\W/, "a zip archive, such as a PyTorch checkpoint"],
] as const;

/** What a file with these first bytes is, if it is one of the things that a download commonly gives in place of a model. */
export function impostorOf(start: Uint8Array): string | undefined {
  const text = new TextDecoder().decode(Uint8Array.from(start.subarray(0, 256)));
  return IMPOSTORS.find(([pattern]) => pattern.test(text))?.[1];
}
