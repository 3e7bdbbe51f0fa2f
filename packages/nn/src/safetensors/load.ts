import type { CreationOptions, Tensor } from "@weft/tensor";
import { assertFits, assertNoExtra, deviceArgument, readOptions, tensorFromStorage } from "@weft/tensor/extend";
import { type Folder, isFolder } from "../files/folder.js";
import { assertReadable, type FileSource, isBytes, type ReadOptions } from "../files/source.js";
import { elementsOf } from "../shapes.js";
import type { Header } from "./header.js";
import { type StoredTensor, tensorsIn, tensorsInBytes } from "./read.js";

/** What a safetensors file holds. */
export interface Safetensors {
  readonly tensors: Record<string, Tensor>;
  readonly metadata: Record<string, string>;
}

/** The options of `loadSafetensors`. */
export interface LoadSafetensorsOptions extends ReadOptions, Pick<CreationOptions, "device"> {}

const NAME = "loadSafetensors";

/** The tensors of a load that is under way. */
class Load {
  private readonly headers: Header[] = [];
  private readonly tensors = new Map<string, Tensor>();

  constructor(private readonly device: Tensor["device"]) {}

  readonly expect = (header: Header): void => {
    for (const { name, dtype, shape } of header.entries)
      assertFits(`${NAME}: ${name}`, this.device, dtype, elementsOf(shape));
    this.headers.push(header);
  };

  add({ name, dtype, shape, elements }: StoredTensor): void {
    this.tensors.set(name, tensorFromStorage(`${NAME}: ${name}`, elements, { device: this.device, dtype, shape }));
  }

  abandon(error: unknown): never {
    for (const tensor of this.tensors.values()) tensor.dispose();
    throw error;
  }

  finish(): Safetensors {
    const places = new Map(this.headers.flatMap(({ entries }) => entries).map(({ name }, i) => [name, i]));
    const inHeaderOrder = [...this.tensors].sort(([a], [b]) => (places.get(a) ?? 0) - (places.get(b) ?? 0));
    // Unlike an assignment, this makes "__proto__" a key like any other.
    return {
      tensors: Object.fromEntries(inHeaderOrder),
      metadata: Object.fromEntries(this.headers.flatMap(({ metadata }) => Object.entries(metadata))),
    };
  }
}

async function loadByRanges(load: Load, source: FileSource | Folder, options: ReadOptions): Promise<Safetensors> {
  try {
    for await (const tensor of tensorsIn(source, options, load.expect)) load.add(tensor);
  } catch (error) {
    load.abandon(error);
  }
  return load.finish();
}

/** Copies the tensors of a safetensors file to a device. A broken file throws a `SafetensorsError` before any is made. */
export function loadSafetensors(bytes: ArrayBuffer | ArrayBufferView, options?: LoadSafetensorsOptions): Safetensors;
/**
 * Reads a Blob, a Response or a folder a tensor at a time. A folder has `model.safetensors`, or else
 * `model.safetensors.index.json` and the shards that it names. A load that fails frees the tensors that it made.
 */
export function loadSafetensors(
  source: Blob | Response | Folder,
  options?: LoadSafetensorsOptions,
): Promise<Safetensors>;
/** Either, for a caller that awaits the result. */
export function loadSafetensors(
  source: FileSource | Folder,
  options?: LoadSafetensorsOptions,
): Safetensors | Promise<Safetensors>;
export function loadSafetensors(
  source: FileSource | Folder,
  options?: LoadSafetensorsOptions,
): Safetensors | Promise<Safetensors> {
  assertNoExtra(NAME, arguments, 2);
  const { device, ...reading } = readOptions(NAME, options, ["device", "onProgress", "signal"]);
  const load = new Load(deviceArgument(NAME, device));
  if (!isFolder(source)) assertReadable(NAME, source, reading);
  if (!isBytes(source)) return loadByRanges(load, source, reading);
  try {
    for (const tensor of tensorsInBytes(source, reading, load.expect)) load.add(tensor);
  } catch (error) {
    load.abandon(error);
  }
  return load.finish();
}
