// LoRA: a product of two thin matrices beside each of some frozen weights, which is all that fine-tuning changes.
import { type FileSource, loadSafetensors, Module, type ReadOptions, saveSafetensors } from "@weft/nn";
import { rand, type Tensor, zeros } from "@weft/tensor";
import { readOptions, realNumber, Snapshot, show, wholeNumber } from "@weft/tensor/extend";
import { ModelError, quote } from "./errors.js";
import type { Decoder } from "./models/decoder.js";
import { type Projection, projectionsOf, Update } from "./models/layers.js";

const TARGETS = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"] as const;
const FORMAT = "weft-lora";
const VERSION = "1";

/** The options of `addAdapter`. */
export interface AdapterOptions {
  /** 8 unless given. */
  readonly rank?: number;
  /** An update is scaled by `alpha / rank`. By default twice the rank. */
  readonly alpha?: number;
  /** The weights to adapt in each block, by GGUF's names. By default all of them. */
  readonly targets?: readonly (typeof TARGETS)[number][];
}

/** What an adapter's file says beside its tensors. */
interface Header {
  /** `alpha / rank`. */
  readonly scale: number;
  readonly architecture: string;
}

/** A LoRA adapter of a model. Its parameters are what an optimizer trains. */
export class Adapter extends Module {
  /** @internal */
  readonly updates: Readonly<Record<string, Update>>;
  readonly #header: Header;
  readonly #model: WeakRef<Decoder>;
  #seen: readonly Snapshot[] = [];

  /** @internal */
  constructor(model: Decoder, factors: ReadonlyMap<string, readonly [Tensor, Tensor]>, header: Header) {
    super();
    const updateOf = ([a, b]: readonly Tensor[]): Update =>
      new Update(a.requiresGrad_(), b.requiresGrad_(), header.scale);
    // A key of a module's state has no dot of its own.
    this.updates = Object.fromEntries([...factors].map(([name, pair]) => [name.replaceAll(".", "/"), updateOf(pair)]));
    this.#header = header;
    this.#model = new WeakRef(model);
  }

  /** The bytes of a safetensors file that `loadAdapter` reads, for any copy of the same model, whatever its type. */
  save(): Promise<Uint8Array<ArrayBuffer>> {
    const tensors = Object.entries(this.updates).flatMap(([key, { a, b }]) => {
      const name = key.replaceAll("/", ".");
      return [[`${name}.lora_a`, a] as const, [`${name}.lora_b`, b] as const];
    });
    const { scale, architecture } = this.#header;
    const metadata = { format: FORMAT, version: VERSION, architecture, scale: String(scale) };
    return saveSafetensors(Object.fromEntries(tensors), { metadata });
  }

  /** @internal */
  isFor(model: Decoder): boolean {
    return this.#model.deref() === model;
  }

  /** @internal The update for a projection, if it has one. */
  updateFor({ name }: Projection): Update | undefined {
    return this.updates[name.replaceAll(".", "/")];
  }

  /** @internal Whether a parameter has been written since the last time that this was asked. */
  hasChanged(): boolean {
    const values = Object.values(this.updates).flatMap(({ a, b }) => [a.detach(), b.detach()]);
    const isSame = values.every((value, i) => this.#seen[i]?.isHeldBy(value));
    if (!isSame) this.#seen = values.map((value) => new Snapshot(value));
    for (const value of values) value.dispose();
    return !isSame;
  }
}

/** A new adapter, which changes nothing until it is trained. */
export function newAdapter(model: Decoder, architecture: string, options: AdapterOptions | undefined): Adapter {
  const name = "addAdapter";
  const given = readOptions(name, options, ["rank", "alpha", "targets"]);
  const rank = wholeNumber(name, "rank", given.rank ?? 8, 1);
  const alpha = realNumber(name, "alpha", given.alpha ?? 2 * rank, 0);
  const { targets = TARGETS } = given;
  if (!Array.isArray(targets) || targets.length === 0 || !targets.every((target) => TARGETS.includes(target))) {
    throw new TypeError(`${name}: targets must be an array of some of ${TARGETS.join(", ")}, but is ${show(targets)}`);
  }
  const { device } = model;
  const factors = new Map<string, [Tensor, Tensor]>();
  for (const { name: path, weight } of projectionsOf(model)) {
    if (!targets.some((target) => path.endsWith(`.${target}`))) continue;
    const [rows, columns] = weight.shape;
    const a = rand([rank, columns], { device }).mul(2).sub(1).div(Math.sqrt(columns));
    factors.set(path, [a, zeros([rows, rank], { device })]);
  }
  return new Adapter(model, factors, { scale: alpha / rank, architecture });
}

function refuse(reason: string): never {
  throw new ModelError(`loadAdapter: ${reason}`);
}

function headerOf(metadata: Readonly<Record<string, string>>, architecture: string): Header {
  if (metadata.format !== FORMAT) refuse("the file is not an adapter that weft saved");
  if (metadata.version !== VERSION)
    refuse(`the file has version ${quote(metadata.version)}, and this weft reads ${VERSION}`);
  if (metadata.architecture !== architecture) {
    refuse(`the adapter is for ${quote(metadata.architecture)}, but the model is ${architecture}`);
  }
  const scale = Number(metadata.scale);
  if (!Number.isFinite(scale)) refuse(`the adapter's scale is ${quote(metadata.scale)}`);
  return { scale, architecture };
}

function factorsOf(tensors: Readonly<Record<string, Tensor>>, model: Decoder): Map<string, [Tensor, Tensor]> {
  const left = new Set(Object.keys(tensors));
  const factors = new Map<string, [Tensor, Tensor]>();
  for (const { name, weight } of projectionsOf(model)) {
    const keys = [`${name}.lora_a`, `${name}.lora_b`];
    if (!keys.every((key) => left.has(key))) continue;
    const [a, b] = keys.map((key) => tensors[key]);
    const [rows, columns] = weight.shape;
    const [rank] = a.shape;
    const fits = (factor: Tensor, shape: readonly number[]): boolean =>
      factor.dtype.name === "float32" && String(factor.shape) === String(shape);
    if (!fits(a, [rank, columns]) || !fits(b, [rows, rank])) {
      refuse(`${name} has a ${a} and a ${b}, which are not float32 factors of ${show(weight.shape)}`);
    }
    factors.set(name, [a, b]);
    for (const key of keys) left.delete(key);
  }
  for (const key of left) refuse(`the model has no place for the tensor ${quote(key)}`);
  return factors;
}

/** The adapter in a file. It throws unless that fits the model. */
export async function readAdapter(
  model: Decoder,
  architecture: string,
  source: FileSource,
  options: ReadOptions,
): Promise<Adapter> {
  const { tensors, metadata } = await loadSafetensors(source, { ...options, device: model.device });
  try {
    const header = headerOf(metadata, architecture);
    return new Adapter(model, factorsOf(tensors, model), header);
  } catch (error) {
    for (const tensor of Object.values(tensors)) tensor.dispose();
    throw error;
  }
}
