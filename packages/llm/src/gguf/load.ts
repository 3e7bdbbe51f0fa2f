// A GGUF model, which is one file or the parts of a split one.
import type { FileSource, Progress, ReadOptions } from "@weft/nn";
import { openRanges, type Ranges } from "@weft/nn/files";
import { readOptions, show, wholeNumber } from "@weft/tensor/extend";
import { GgufError, quote } from "../errors.js";
import { cutShort, type GgufTensor, type Header, type Placed, readHeader } from "./header.js";
import type { GgufValue } from "./metadata.js";

/** A GGUF file, or all the parts of a split one in any order. */
export type GgufSource = FileSource | readonly FileSource[];

/** Which of a tensor's bytes to read, and where to. */
export interface GgufReadOptions {
  readonly start?: number;
  readonly end?: number;
  /** Memory to use, if a copy is needed and it is long enough. */
  readonly buffer?: Uint8Array;
}

/** An open GGUF model, whose header has been read and checked. */
export interface Gguf {
  readonly metadata: Readonly<Record<string, GgufValue>>;
  /** In the order of their bytes. A Response comes once, so its tensors must be read in this order; any may be skipped. */
  readonly tensors: readonly GgufTensor[];
  /** A tensor's bytes as the file stores them. If the source is bytes, they are a view of it. */
  read(tensor: GgufTensor | string, options?: GgufReadOptions): Promise<Uint8Array>;
  /** Cancels what is left of a download. */
  close(): void;
}

interface Part extends Header {
  /** What begins an error about this part. */
  readonly name: string;
  readonly file: Ranges;
}

/** An `onProgress` for each file, which reports on all of them together. */
function sharedProgress(count: number, onProgress: ReadOptions["onProgress"]): ReadOptions["onProgress"][] {
  const each = new Array<Progress>(count).fill({ loaded: 0, total: undefined });
  if (typeof onProgress !== "function") return each.map(() => onProgress);
  return each.map((_, i) => (progress) => {
    each[i] = progress;
    const loaded = each.reduce((sum, part) => sum + part.loaded, 0);
    const total = each.reduce((sum, part) => sum + (part.total ?? NaN), 0);
    onProgress({ loaded, total: Number.isNaN(total) ? undefined : total });
  });
}

/** The parts in their order. Throws unless they are the whole of one model. */
function wholeModel(name: string, parts: readonly Part[]): Part[] {
  const numberOf = ({ metadata }: Part): number => Number(metadata["split.no"] ?? 0);
  const ordered = parts.toSorted((a, b) => numberOf(a) - numberOf(b));
  for (const [i, part] of ordered.entries()) {
    // llama.cpp leaves a count of 0 in a file that it has merged.
    const count = Number(part.metadata["split.count"] ?? 0) || 1;
    if (count === parts.length && numberOf(part) === i) continue;
    if (count === 1) throw new GgufError(`${part.name}: this is a whole model, and not one part of a split one`);
    const given = `${parts.length > 1 ? "parts" : "only part"} ${ordered.map((each) => numberOf(each) + 1).join(", ")}`;
    throw new GgufError(
      `${name}: the model is split into ${count} files, but it was given ${given}; pass each once, in an array`,
    );
  }
  const expected = ordered[0].metadata["split.tensors.count"];
  const found = parts.reduce((sum, { tensors }) => sum + tensors.length, 0);
  if (parts.length > 1 && expected !== undefined && expected !== found)
    throw new GgufError(
      `${name}: the model has ${quote(expected)} tensors, but its parts hold ${found}; are they of one model?`,
    );
  return ordered;
}

function modelOf(name: string, parts: readonly Part[], close: () => void): Gguf {
  const places = new Map<string, [Part, Placed]>();
  for (const part of parts) {
    for (const placed of part.tensors) {
      if (places.has(placed.tensor.name))
        throw new GgufError(`${name}: there are two tensors named ${quote(placed.tensor.name)}`);
      places.set(placed.tensor.name, [part, placed]);
    }
  }

  async function read(tensor: GgufTensor | string, options?: GgufReadOptions): Promise<Uint8Array> {
    const key = typeof tensor === "string" ? tensor : tensor?.name;
    const place = places.get(key);
    if (!place) throw new RangeError(`read: the file has no tensor ${show(key ?? tensor)}`);
    const [part, placed] = place;
    const { byteLength } = placed.tensor;
    const { start = 0, end = byteLength, buffer } = readOptions("read", options, ["start", "end", "buffer"]);
    if (wholeNumber("read", "end", end, wholeNumber("read", "start", start, 0)) > byteLength)
      throw new RangeError(`read: end is ${end}, but tensor ${quote(key)} has ${byteLength} bytes`);
    const bytes = await part.file.read(placed.offset + start, end - start, buffer);
    if (bytes.length < end - start) {
      close();
      throw new GgufError(`${part.name}: ${cutShort(placed, placed.offset + start + bytes.length)}`);
    }
    // Reading past the last padding brings the progress to its total.
    if (placed === part.tensors.at(-1) && end === byteLength) await part.file.peek(placed.offset + end, part.alignment);
    return bytes;
  }

  return { metadata: parts[0].metadata, tensors: [...places.values()].map(([, { tensor }]) => tensor), read, close };
}

/** `loadGguf`, for a caller with a name of its own. */
export async function openGguf(name: string, source: GgufSource, { onProgress, signal }: ReadOptions): Promise<Gguf> {
  const sources: readonly FileSource[] = Array.isArray(source) ? source : [source];
  if (sources.length === 0) throw new TypeError(`${name}: expected a file or its parts, but got an empty array`);
  const names = sources.map((_, i) => (sources.length > 1 ? `${name}: file ${i + 1} of ${sources.length}` : name));
  const reporters = sharedProgress(sources.length, onProgress);
  const files: Ranges[] = [];
  function close(): void {
    for (const file of files) file.close();
  }
  try {
    for (const [i, each] of sources.entries())
      files.push(openRanges(names[i], each, { onProgress: reporters[i], signal }));
    const parts: Part[] = [];
    for (const [i, file] of files.entries())
      parts.push({ ...(await readHeader(names[i], file)), name: names[i], file });
    return modelOf(name, wholeModel(name, parts), close);
  } catch (error) {
    close();
    throw error;
  }
}

/** Opens a GGUF file and reads its header. It rejects with a `GgufError` that says what is wrong with a broken one. */
export async function loadGguf(source: GgufSource, options?: ReadOptions): Promise<Gguf> {
  return openGguf("loadGguf", source, readOptions("loadGguf", options, ["onProgress", "signal"]));
}
