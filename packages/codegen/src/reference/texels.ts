// A buffer as a target with texels sees it.
import { arrayTypeOf, type DType, type Scalar } from "@weft/dtype";
import { TEXEL, wordsOf } from "../texels/layout.js";
import { type Storage, View } from "./memory.js";

/** A view in words. What lies outside the buffer, or was never written, reads as a value that spoils any result. */
export class TexelView extends View {
  readonly #words: { [index: number]: Scalar };
  readonly #written: Uint8Array;
  readonly #wordsEach: number;
  readonly #poison: number;

  constructor(label: string, dtype: DType, storage: Storage) {
    super(label, dtype, storage);
    const { bits } = storage.dtype;
    const Words = bits === 8 ? Uint8Array : bits === 16 ? Uint16Array : arrayTypeOf(dtype);
    this.#words = new Words(storage.elements.buffer);
    this.#written = storage.written;
    this.#wordsEach = wordsOf(storage.dtype);
    this.#poison = dtype.kind === "float" ? NaN : 0x5a5a5a5a;
  }

  override load(index: number): Scalar {
    if (this.ownElement !== undefined) this.fail("is an output, which this target cannot read");
    return this.#written[Math.floor(index / this.#wordsEach)] ? this.#words[index] : this.#poison;
  }

  override store(index: number, value: Scalar): void {
    if (Math.floor(index / TEXEL) !== this.ownElement) {
      this.fail(`is written at ${index} by grid point ${this.ownElement}, which may write only its own texel`);
    }
    const element = Math.floor(index / this.#wordsEach);
    if (element >= this.#written.length) return;
    this.#words[index] = value;
    this.#written[element] = 1;
  }
}
