// The tensors of a safetensors file, or of a folder of shards, one at a time and on the host.
import { arrayTypeOf, type DType, dtypes, type HostArray } from "@weft/dtype";
import { type Folder, findFile, isFolder, readJson, requireFile } from "../files/folder.js";
import { openRanges, viewRange } from "../files/ranges.js";
import { assertReadable, type FileSource, type Progress, type ReadOptions } from "../files/source.js";
import { widen } from "./float8.js";
import {
  assertHeaderWithin,
  assertWithin,
  type Entry,
  type Header,
  headerLength,
  inFileOrder,
  isObject,
  PREFIX,
  quote,
  readHeader,
  refuse,
  SafetensorsError,
  START,
} from "./header.js";

/** A tensor as a file stores it, and as `tensorFromStorage` takes it. */
export interface StoredTensor {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** A view of the source, or of memory that the next tensor will overwrite. */
  readonly elements: HostArray;
}

const NAME = "loadSafetensors";
const INDEX = "model.safetensors.index.json";

function elementsIn({ dtype, float8 }: Entry, bytes: Uint8Array): HostArray {
  if (float8) return widen(float8, bytes);
  // Kernels take a bool to be 0 or 1, and a typed array must be aligned.
  if (dtype === dtypes.bool) return bytes.map((byte) => Math.min(byte, 1));
  const width = dtype.bits / 8;
  const aligned = bytes.byteOffset % width === 0 ? bytes : bytes.slice();
  return new (arrayTypeOf(dtype))(aligned.buffer, aligned.byteOffset, aligned.length / width);
}

function storedTensor(entry: Entry, bytes: Uint8Array): StoredTensor {
  const { name, dtype, shape } = entry;
  return { name, dtype, shape, elements: elementsIn(entry, bytes) };
}

/** Is shown each file's header, once that is checked and before its tensors are read. */
type OnHeader = (header: Header) => void;

/** The tensors of a file that is in memory, which need no waiting. */
export function* tensorsInBytes(
  file: ArrayBuffer | ArrayBufferView,
  options: ReadOptions,
  onHeader: OnHeader,
): Generator<StoredTensor> {
  assertReadable(NAME, file, options);
  options.signal?.throwIfAborted();
  const total = file.byteLength;
  const header = readHeader(viewRange(file, PREFIX, headerLength(viewRange(file, 0, START), total)), total);
  onHeader(header);
  for (const entry of inFileOrder(header.entries)) {
    options.onProgress?.({ loaded: header.dataOffset + entry.end, total });
    options.signal?.throwIfAborted();
    yield storedTensor(entry, viewRange(file, header.dataOffset + entry.begin, entry.end - entry.begin));
  }
}

async function* tensorsInFile(
  name: string,
  source: FileSource,
  options: ReadOptions,
  onHeader: OnHeader,
): AsyncGenerator<StoredTensor> {
  const file = openRanges(name, source, options);
  try {
    const length = headerLength(await file.peek(0, START), file.size);
    const json = await file.read(PREFIX, length);
    assertHeaderWithin(length, PREFIX + json.length);
    const header = readHeader(json, file.size);
    onHeader(header);
    let buffer: Uint8Array | undefined;
    let end = header.dataOffset;
    for (const entry of inFileOrder(header.entries)) {
      const bytes = await file.read(end, entry.end - entry.begin, buffer);
      assertWithin(entry, entry.begin + bytes.length);
      if (!buffer || bytes.length > buffer.length) buffer = bytes;
      end += bytes.length;
      yield storedTensor(entry, bytes);
    }
    if ((await file.peek(end, 1)).length > 0) refuse("the last bytes of the file belong to no tensor");
  } finally {
    file.close();
  }
}

/** The names of the tensors in each shard, by the index. */
function shardsOf({ weight_map: map }: Record<string, unknown>): Map<string, Set<string>> {
  if (!isObject(map)) refuse(`the weight_map of ${INDEX} must be an object, but is ${quote(map)}`);
  const shards = new Map<string, Set<string>>();
  for (const [name, file] of Object.entries(map)) {
    // The name becomes part of a path or an address, which must stay in the folder.
    if (typeof file !== "string" || !/^[\p{L}\p{N}_][\p{L}\p{N}_.+=@ -]*$/u.test(file))
      refuse(`${INDEX} puts tensor ${quote(name)} in ${quote(file)}, which is not the name of a file beside it`);
    shards.set(file, (shards.get(file) ?? new Set<string>()).add(name));
  }
  return shards;
}

function assertAsIndexed(file: string, names: ReadonlySet<string>, { entries }: Header): void {
  const held = new Set(entries.map(({ name }) => name));
  for (const name of names)
    if (!held.has(name)) refuse(`${INDEX} puts tensor ${quote(name)} in ${file}, which lacks it`);
  for (const name of held)
    if (!names.has(name)) refuse(`${file} has tensor ${quote(name)}, which ${INDEX} does not put there`);
}

/** Shards are opened one after another, since a browser stalls on many open downloads. */
async function* tensorsInFolder(
  folder: Folder,
  options: ReadOptions,
  onHeader: OnHeader,
): AsyncGenerator<StoredTensor> {
  const { signal } = options;
  const indexFile = await findFile(folder, INDEX, signal);
  if (!indexFile)
    return yield* tensorsInFile(NAME, await requireFile(NAME, folder, "model.safetensors", signal), options, onHeader);
  const index = await readJson(`${NAME}: ${INDEX}`, indexFile, { signal });
  const shards = [...shardsOf(index)].sort(([a], [b]) => (a < b ? -1 : 1));
  const dataSize = isObject(index.metadata) ? index.metadata.total_size : undefined;
  let loaded = 0;
  let headers = 0;
  for (const [i, [file, names]] of shards.entries()) {
    const before = loaded;
    function onProgress(progress: Progress): void {
      loaded = before + progress.loaded;
      // The index counts the tensors' bytes alone, so the total grows a little with each header.
      const estimate = typeof dataSize === "number" ? Math.max(dataSize + headers, loaded) : undefined;
      const total = i === shards.length - 1 && progress.total !== undefined ? before + progress.total : estimate;
      options.onProgress?.({ loaded, total });
    }
    const source = await requireFile(NAME, folder, file, signal);
    try {
      yield* tensorsInFile(`${NAME}: ${file}`, source, { onProgress, signal }, (header) => {
        assertAsIndexed(file, names, header);
        headers += header.dataOffset;
        onHeader(header);
      });
    } catch (error) {
      if (error instanceof SafetensorsError && !error.message.includes(file))
        refuse(`${file}: ${error.message.slice(`${NAME}: `.length)}`, { cause: error });
      throw error;
    }
  }
}

export function tensorsIn(
  source: FileSource | Folder,
  options: ReadOptions,
  onHeader: OnHeader,
): AsyncGenerator<StoredTensor> {
  return isFolder(source) ? tensorsInFolder(source, options, onHeader) : tensorsInFile(NAME, source, options, onHeader);
}

/** What `loadSafetensors` would load, a tensor at a time and in the file's order, for a loader that converts each. */
export function readSafetensors(source: FileSource | Folder, options: ReadOptions = {}): AsyncGenerator<StoredTensor> {
  return tensorsIn(source, options, () => {});
}
