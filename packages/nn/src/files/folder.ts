// A model that is several files with known names, as on Hugging Face.
import { isOptions } from "@weft/tensor/extend";
import { openRanges } from "./ranges.js";
import { FileError, type FileSource, impostorOf, isResponse, type ReadOptions } from "./source.js";
import { discard, refusalOf } from "./stream.js";

/**
 * Files by name: an object of them, or a function that gets one, such as `(name) => fetch(base + name)`. For a file that
 * is not there, the function may give undefined or a 404, or throw as a file system does.
 */
export type Folder =
  Readonly<Record<string, FileSource>> | ((name: string) => FileSource | undefined | Promise<FileSource | undefined>);

/** Whether the value is a folder, as opposed to one file. Node's streams and open files are objects too, with a `read`. */
export const isFolder = (value: unknown): value is Folder =>
  typeof value === "function" || (isOptions(value) && typeof Object(value).read !== "function");

/** Whether the error is that of `readFile`, `openAsBlob` or `getFileHandle` for a file that is not there. */
function isNotFound(error: unknown): boolean {
  const { code, name, message } = Object(error);
  return code === "ENOENT" || name === "NotFoundError" || message === "Unable to open file as blob";
}

/** The promise's result, unless the signal comes first. */
function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** The file, or else why it is taken to be missing. */
async function lookUp(
  folder: Folder,
  file: string,
  signal?: AbortSignal,
): Promise<{ source?: FileSource; why?: string }> {
  signal?.throwIfAborted();
  if (typeof folder !== "function") return Object.hasOwn(folder, file) ? { source: folder[file] } : {};
  let source: FileSource | undefined;
  try {
    source = await unlessAborted(Promise.resolve(folder(file)), signal);
  } catch (error) {
    if (!isNotFound(error)) throw error;
  }
  if (!isResponse(source)) return { source };
  // The server of a single-page app answers for any unknown name with its page.
  const isPage = source.ok && source.headers.get("content-type")?.startsWith("text/html");
  if (source.status !== 404 && !isPage) return { source };
  discard(source.body);
  return { why: isPage ? "the server gave an HTML page" : refusalOf(source) };
}

/** A folder's file, or undefined if it has none by that name. */
export async function findFile(folder: Folder, file: string, signal?: AbortSignal): Promise<FileSource | undefined> {
  return (await lookUp(folder, file, signal)).source ?? undefined;
}

/** A folder's file, which must be there. `name` is the caller's, for errors. */
export async function requireFile(
  name: string,
  folder: Folder,
  file: string,
  signal?: AbortSignal,
): Promise<FileSource> {
  const { source, why } = await lookUp(folder, file, signal);
  if (!source) throw new FileError(`${name}: the folder has no ${file}${why ? `: ${why}` : ""}`);
  return source;
}

/** A configuration or a vocabulary is far shorter than this, and a string cannot be much longer. */
const MAX_TEXT = 1 << 28;

/** The whole of a text file. */
export async function readText(name: string, source: FileSource, options?: ReadOptions): Promise<string> {
  const ranges = openRanges(name, source, options);
  try {
    const bytes = (ranges.size ?? 0) < MAX_TEXT ? await ranges.peek(0, MAX_TEXT) : undefined;
    if (!bytes || bytes.length === MAX_TEXT) throw new FileError(`${name}: the file is too long to be text`);
    // A copy, since browsers do not decode shared memory.
    return new TextDecoder().decode(bytes.slice());
  } finally {
    ranges.close();
  }
}

/** The object in a JSON file. */
export async function readJson(
  name: string,
  source: FileSource,
  options?: ReadOptions,
): Promise<Record<string, unknown>> {
  const text = await readText(name, source, options);
  let value: Record<string, unknown>;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    const impostor = text.trimStart().startsWith("{")
      ? undefined
      : impostorOf(new TextEncoder().encode(text.slice(0, 256)));
    throw new FileError(`${name}: the file is ${impostor ?? "cut short, or is not valid JSON"}`, { cause });
  }
  if (!isOptions(value)) throw new FileError(`${name}: the file must hold a JSON object`);
  return value;
}
