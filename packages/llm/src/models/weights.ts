// The tensors of a model's file, under GGUF's names, from which an architecture takes what it needs.
import { PackedMatrix } from "@weft/nn";
import type { Tensor } from "@weft/tensor";
import { show } from "@weft/tensor/extend";
import { ModelError, quote } from "../errors.js";
import type { GgmlType } from "../gguf/types.js";

/** A matrix, or a float32 vector. */
export type Weight = PackedMatrix | Tensor;

/** Where a weight came from. */
export interface Source {
  /** What the file calls it, for errors. */
  readonly name: string;
  readonly type: GgmlType;
}

/** Some weights as a tree for `jit`: their names and types as text, and their tensors. */
export type Description = readonly [form: string, ...tensors: Tensor[]];

/** Weights on one device. */
export class Weights {
  readonly #all = new Map<string, { readonly weight: Weight; readonly inFile: Source }>();
  readonly #taken = new Set<string>();

  constructor(readonly device: Tensor["device"]) {}

  add(name: string, weight: Weight, inFile: Source): void {
    this.#all.set(name, { weight, inFile });
  }

  has(name: string): boolean {
    return this.#all.has(name);
  }

  /** Left out, `rows` may be anything. */
  matrix(name: string, rows: number | undefined, columns: number): PackedMatrix {
    const weight = this.#take(name, [rows, columns]);
    if (weight instanceof PackedMatrix) return weight;
    throw new Error("weft bug: a matrix was not packed");
  }

  vector(name: string, length: number): Tensor {
    const weight = this.#take(name, [length]);
    if (!(weight instanceof PackedMatrix)) return weight;
    throw new Error("weft bug: a vector was packed");
  }

  /** The same, or nothing if the file has no such tensor. */
  optionalVector(name: string, length: number): Tensor | undefined {
    return this.has(name) ? this.vector(name, length) : undefined;
  }

  /** The weights whose names begin with a prefix. The text leaves that out. */
  describe(prefix: string): Description {
    const own = [...this.#all].filter(([name]) => name.startsWith(prefix)).sort(([a], [b]) => (a < b ? -1 : 1));
    const form = own.map(([name, { inFile }]) => `${name.slice(prefix.length)} ${inFile.type}`).join();
    return [form, ...own.flatMap(([, { weight }]) => (weight instanceof PackedMatrix ? weight.tensors : weight))];
  }

  /** Throws if the architecture has left a tensor out, since its results would then be wrong. */
  assertAllTaken(architecture: string): void {
    for (const [name, { inFile }] of this.#all) {
      if (this.#taken.has(name)) continue;
      throw new ModelError(
        `loadLlm: the model has a tensor ${quote(inFile.name)}, for which ${architecture} has no place`,
      );
    }
  }

  dispose(): void {
    for (const { weight } of this.#all.values()) weight.dispose();
  }

  #take(name: string, shape: readonly (number | undefined)[]): Weight {
    const entry = this.#all.get(name);
    if (!entry) throw new ModelError(`loadLlm: the model lacks the tensor ${quote(name)}`);
    const { weight, inFile } = entry;
    const wanted = shape.map((size, axis) => size ?? weight.shape[axis]);
    if (show(weight.shape) !== show(wanted)) {
      throw new ModelError(
        `loadLlm: the tensor ${quote(inFile.name)} is ${show(weight.shape)}, but the model's settings make it ${show(wanted)}`,
      );
    }
    this.#taken.add(name);
    return weight;
  }
}
