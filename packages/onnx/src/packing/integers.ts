// A weight of 8-bit integers, and its exact products by 8-bit activations.
import type { Device } from "@weft/codegen";
import { type DType, dtypes } from "@weft/dtype";
import { full, type SizeLike, type Tensor } from "@weft/tensor";
import { bordered, packedDot, patches, type Slide, Snapshot, tensorFromStorage } from "@weft/tensor/extend";
import { channelsFirst, channelsLast, elementsOf, upTo } from "../shapes.js";
import type { Stored } from "./origins.js";
import { inInt32 } from "./sources.js";
import { suitsWinograd, winograd } from "./winograd.js";
import {
  type DotOp,
  fromWords,
  inHalves,
  inWords,
  joined,
  pairsIn,
  placeOf,
  sizesFor,
  sumsOfDots,
  twice,
  type WordSizes,
} from "./words.js";

type Slides = readonly Slide<SizeLike>[];

/** An image with the zeros that some slides put around it. */
function padded(image: Tensor, slides: Slides): Tensor {
  const widths = (end: "before" | "after"): SizeLike[] =>
    image.size().map((_, axis) => slides.find((slide) => slide.axis === axis)?.[end] ?? 0);
  return bordered(image, widths("before"), widths("after"));
}

const withoutPadding = (slides: Slides): Slides => slides.map((slide) => ({ ...slide, before: 0, after: 0 }));

/** A matrix or a convolution's weight, of 8-bit integers with their zero points. */
export class IntegerWeight {
  readonly #stored: Stored;
  readonly #sizes: WordSizes;
  readonly #op: DotOp;
  /** What was added to each integer, to give it the sign that the dot product takes. */
  readonly #raise: number;
  readonly #words: Snapshot;
  /** The zero point, raised likewise: one for all, or `[groups, tiles * tileSize]`. */
  readonly #zero: number | Snapshot;
  /** The sum of each output's integers less their zero point, in that shape. Only dot products of bytes need it. */
  readonly #sums: Snapshot | undefined;

  constructor(stored: Stored, groups: number, device: Device) {
    const { ops } = device.renderer.target;
    const sizes = sizesFor(stored, groups, device);
    const { inputs, outputs, kernel, quarter, tiles, tileSize } = sizes;
    this.#stored = stored;
    this.#sizes = sizes;
    this.#op = (["DOT_U8", "DOT_I8"] as const).find((op) => ops.includes(op)) ?? "DOT_I16";
    this.#raise = (stored.elements.dtype === dtypes.int8 ? 128 : 0) - (this.#op === "DOT_I8" ? 128 : 0);

    const upload = (data: Int32Array, shape: number[]): Snapshot =>
      new Snapshot(tensorFromStorage("loadOnnx", data, { device, dtype: dtypes.int32, shape }));
    function perOutput(valueAt: (output: number) => number): Snapshot {
      const values = new Int32Array(groups * tiles * tileSize);
      for (const output of upTo(groups * outputs)) values[placeOf(sizes, output)] = valueAt(output);
      return upload(values, [groups, tiles * tileSize]);
    }
    const zeros = stored.zero?.numbers ?? [0];
    const zeroAt = (output: number): number => zeros[output % zeros.length];
    const { words, sums } = inWords(stored, sizes, this.#raise);
    const terms = inputs * elementsOf(kernel);
    this.#words = upload(words, [groups, tiles, ...kernel, quarter, tileSize]);
    this.#zero =
      new Set(zeros).size === 1 ? zeros[0] + this.#raise : perOutput((output) => zeroAt(output) + this.#raise);
    this.#sums = this.#op === "DOT_I16" ? undefined : perOutput((output) => sums[output] - terms * zeroAt(output));
  }

  /** The weight as its file has it. It is lazy, and so takes no memory. */
  unpack(): Tensor {
    const { elements, isTransposed } = this.#stored;
    const weight = fromWords(this.#words.tensor(), this.#sizes).sub(this.#raise).to(elements.dtype);
    return isTransposed ? weight.transpose(0, 1) : weight;
  }

  /** Whether `times` and `convolve` take some activations, which have their inputs along an axis. */
  takes(x: Tensor, axis: number, zero: Tensor | undefined): boolean {
    const { groups, inputs } = this.#sizes;
    const isBytes = (each: Tensor): boolean => each.dtype === x.dtype && [dtypes.int8, dtypes.uint8].includes(x.dtype);
    const isPerRow = (each: Tensor): boolean =>
      axis === -1 && each.size(-1) === 1 && each.shape.length <= x.shape.length;
    const hasPlainZero = !zero || (isBytes(zero) && (zero.shape.length === 0 || isPerRow(zero)));
    return isBytes(x) && x.size().at(axis) === groups * inputs && hasPlainZero;
  }

  /** The exact product of `[..., inputs]` by the matrix, each less its zero point. `zero` has no dims, or is `[..., 1]`. */
  times(x: Tensor, zero: Tensor | undefined): Tensor {
    return this.#product(inInt32(x), x.dtype, zero, []);
  }

  /** The exact convolution of a batch. `zero` has no dims. */
  convolve(x: Tensor, zero: Tensor | undefined, slides: Slides): Tensor {
    const moved = slides.map((slide) => ({ ...slide, axis: slide.axis - 1 }));
    return channelsFirst(this.#product(channelsLast(inInt32(x)), x.dtype, zero, moved));
  }

  /** The product of activations that have their inputs last, and were bytes of some dtype. */
  #product(x: Tensor, dtype: DType, given: Tensor | undefined, slides: Slides): Tensor {
    const zero = given?.to("int32") ?? full([], 0, { dtype: "int32", device: x.device });
    const centred = x.sub(zero);
    const sums = this.#sums
      ? this.#byBytes(centred, zero.sub(dtype === dtypes.uint8 ? 128 : 0), slides, this.#sums.tensor())
      : this.#byHalves(centred, slides);
    return sums.narrow(-1, 0, this.#sizes.outputs).flatten(-2);
  }

  #inGroups(image: Tensor): Tensor {
    const { groups, inputs } = this.#sizes;
    return image.reshape([...image.size().slice(0, -1), groups, inputs]);
  }

  /** Less its zero point an integer fits 16 bits, so the dot products of those are the result. */
  #byHalves(centred: Tensor, slides: Slides): Tensor {
    const { groups, tiles, kernel, quarter, tileSize } = this.#sizes;
    const pairs = pairsIn(this.#words.tensor());
    const perOutput = [groups, tiles, ...kernel.map(() => 1), 1, 1, tileSize];
    const zero = twice(typeof this.#zero === "number" ? this.#zero : this.#zero.tensor().reshape(perOutput));
    if (suitsWinograd(this.#sizes, centred, slides)) return winograd(centred, pairs.sub(zero), slides, this.#sizes);
    const words = inHalves(joined(this.#inGroups(padded(centred, slides)), 2, quarter));
    return sumsOfDots("DOT_I16", inHalves(pairs, zero), words, withoutPadding(slides));
  }

  /** In 8 bits both factors keep their zero points, and what those add is taken off. `zero` is that of signed bytes. */
  #byBytes(centred: Tensor, zero: Tensor, slides: Slides, weightSums: Tensor): Tensor {
    const bytes = padded(centred, slides).add(zero).bitwiseAnd(255);
    const words = joined(this.#inGroups(bytes), 4, this.#sizes.quarter);
    const inner = withoutPadding(slides);
    let excess = weightSums.mul(zero.unsqueeze(-1));
    if (this.#zero !== 0) {
      const ones = full([], 0x01010101, { dtype: "int32", device: words.device });
      const windows = patches(packedDot(this.#op, ones, words, [-1]), inner);
      const totals = slides.length > 0 ? windows.sum(slides.map((_, i) => -1 - i)) : windows;
      excess = excess.add(totals.mul(typeof this.#zero === "number" ? this.#zero : this.#zero.tensor()));
    }
    // Fusion gives the work that follows to the last fold that it depends on, and that should be the product.
    return excess.neg().add(sumsOfDots(this.#op, this.#words.tensor().unsqueeze(-2), words, inner));
  }
}
