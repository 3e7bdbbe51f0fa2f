// The tensors of a model's file, under GGUF's names, from which an architecture takes what it needs.
import { PackedMatrix } from "@weft/nn";
import type { Tensor } from "@weft/tensor";
import { show } from "@weft/tensor/extend";
import { ModelError, quote } from "../errors.js";

/** A matrix, or a float32 vector. */
export type Weight = PackedMatrix | Tensor;

/** Weights on one device. */
export class Weights {
  readonly #all = new Map<string, { readonly weight: Weight; readonly inFile: string }>();
  readonly #taken = new Set<string>();

  constructor(readonly device: Tensor["device"]) {}

  /** `inFile` is what the file calls it, for errors. */
  add(name: string, weight: Weight, inFile = name): void {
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

  /** Throws if the architecture has left a tensor out, since its results would then be wrong. */
  assertAllTaken(architecture: string): void {
    for (const [name, { inFile }] of this.#all) {
      if (this.#taken.has(name)) continue;
      throw new ModelError(`loadLlm: the model has a tensor ${quote(inFile)}, for which ${architecture} has no place`);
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
        `loadLlm: the tensor ${quote(inFile)} is ${show(weight.shape)}, but the model's settings make it ${show(wanted)}`,
      );
    }
    this.#taken.add(name);
    return weight;
  }
}
