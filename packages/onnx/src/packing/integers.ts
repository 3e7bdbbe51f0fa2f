// A weight of 8-bit integers, laid out for exact products by 8-bit activations. They are sums of `packedDot`s.
//
// The outputs go in tiles, so that a vector's lanes are outputs. The inputs are cut into four quarters, and a word has a
// byte from each, so that activations are packed to match from whole vectors.
import type { Device } from "@weft/codegen";
import { type DType, dtypes } from "@weft/dtype";
import { arange, full, type SizeLike, type Tensor } from "@weft/tensor";
import { bordered, packedDot, patches, type Slide, Snapshot, tensorFromStorage } from "@weft/tensor/extend";
import { channelsFirst, channelsLast, elementsOf, lengthened, upTo } from "../shapes.js";
import { outputsOf, type Stored } from "./origins.js";
import { inInt32 } from "./sources.js";

type DotOp = Parameters<typeof packedDot>[0];

/** The sizes of a packed weight. `inputs` and `outputs` are those of one group, and a matrix has an empty kernel. */
interface Layout {
  readonly groups: number;
  readonly inputs: number;
  readonly outputs: number;
  readonly kernel: readonly number[];
  /** The words that hold the inputs of one output, at one position of the kernel. */
  readonly quarter: number;
  readonly tiles: number;
  readonly tileSize: number;
}

function layoutOf(weight: Stored, groups: number, { renderer: { target } }: Device): Layout {
  const [, ...rest] = weight.isTransposed ? weight.elements.shape.toReversed() : weight.elements.shape;
  const [inputs, ...kernel] = rest;
  const outputs = outputsOf(weight) / groups;
  const { lanes = 1 } = target.vectors ?? {};
  // A GPU's thread has one vector. A processor has two, unless that takes more padding.
  const isWide =
    !target.workgroups && target.writes === "anywhere" && (outputs > 8 * lanes || outputs % (2 * lanes) === 0);
  const tileSize = Math.max(2, isWide ? 2 * lanes : lanes);
  const tiles = Math.ceil(outputs / tileSize);
  return { groups, inputs, outputs, kernel, quarter: Math.ceil(inputs / 4), tiles, tileSize };
}

/** The position of an output among those of all the tiles. */
const placeOf = ({ outputs, tiles, tileSize }: Layout, output: number): number =>
  Math.floor(output / outputs) * tiles * tileSize + (output % outputs);

/** The words, as `[groups, tiles, ...kernel, quarter, tileSize]`, with `raise` added to each integer. And each output's sum. */
function inWords(
  { elements, isTransposed }: Stored,
  layout: Layout,
  raise: number,
): { words: Int32Array; sums: Int32Array } {
  const { groups, inputs, outputs, kernel, quarter, tiles, tileSize } = layout;
  // A cast, since the elements are 8-bit integers.
  const data = elements.elements as Int8Array | Uint8Array;
  const taps = elementsOf(kernel);
  const step = isTransposed ? outputs : taps;
  const bytes = new Uint8Array(4 * groups * tiles * taps * quarter * tileSize);
  const sums = new Int32Array(groups * outputs);
  for (let output = 0; output < groups * outputs; output++) {
    const place = placeOf(layout, output);
    for (let tap = 0; tap < taps; tap++) {
      const first = (Math.floor(place / tileSize) * taps + tap) * quarter * tileSize + (place % tileSize);
      let from = isTransposed ? output : output * inputs * taps + tap;
      let sum = 0;
      for (let byte = 0; byte < 4; byte++) {
        const count = Math.min(quarter, inputs - byte * quarter);
        for (let word = 0; word < count; word++, from += step) {
          bytes[4 * (first + word * tileSize) + byte] = data[from] + raise;
          sum += data[from];
        }
      }
      sums[output] += sum;
    }
  }
  return { words: new Int32Array(bytes.buffer), sums };
}

const ones = (count: number): number[] => Array<number>(count).fill(1);

/** Integers `[..., fields, words]` as `[..., words]`, with each in its field of a word. */
function joined(integers: Tensor): Tensor {
  const count = Number(integers.size(-2));
  const bits = 32 / count;
  return upTo(count)
    .map((field) => integers.narrow(-2, field, 1).squeeze(-2))
    .map((each, field) => (field < count - 1 ? each.bitwiseAnd(2 ** bits - 1) : each))
    .map((each, field) => (field > 0 ? each.bitwiseLeftShift(bits * field) : each))
    .reduce((low, high) => low.bitwiseOr(high));
}

/** A matrix or a convolution's weight, of 8-bit integers with their zero points. */
export class IntegerWeight {
  readonly #stored: Stored;
  readonly #layout: Layout;
  readonly #op: DotOp;
  /** What was added to each integer, to give it the sign that the dot product takes. */
  readonly #raise: number;
  readonly #words: Snapshot;
  /** The zero point, raised likewise: one for all, or `[groups, tiles, tileSize]`. */
  readonly #zero: number | Snapshot;
  /** The sum of each output's integers less their zero point, in that shape. Only dot products of bytes need it. */
  readonly #sums: Snapshot | undefined;

  constructor(stored: Stored, groups: number, device: Device) {
    const { ops } = device.renderer.target;
    const layout = layoutOf(stored, groups, device);
    const { inputs, outputs, kernel, quarter, tiles, tileSize } = layout;
    this.#stored = stored;
    this.#layout = layout;
    this.#op = (["DOT_U8", "DOT_I8"] as const).find((op) => ops.includes(op)) ?? "DOT_I16";
    this.#raise = (stored.elements.dtype === dtypes.int8 ? 128 : 0) - (this.#op === "DOT_I8" ? 128 : 0);

    const upload = (data: Int32Array, shape: number[]): Snapshot =>
      new Snapshot(tensorFromStorage("loadOnnx", data, { device, dtype: dtypes.int32, shape }));
    function perOutput(valueAt: (output: number) => number): Snapshot {
      const values = new Int32Array(groups * tiles * tileSize);
      for (const output of upTo(groups * outputs)) values[placeOf(layout, output)] = valueAt(output);
      return upload(values, [groups, tiles, tileSize]);
    }
    const zeros = stored.zero?.numbers ?? [0];
    const { words, sums } = inWords(stored, layout, this.#raise);
    this.#words = upload(words, [groups, tiles, ...kernel, quarter, tileSize]);
    this.#zero =
      new Set(zeros).size === 1 ? zeros[0] + this.#raise : perOutput((output) => zeros[output] + this.#raise);
    const centredSum = (output: number): number =>
      sums[output] - inputs * elementsOf(kernel) * (zeros[output] ?? zeros[0]);
    this.#sums = this.#op === "DOT_I16" ? undefined : perOutput(centredSum);
  }

  /** The weight as its file has it. It is lazy, and so takes no memory. */
  unpack(): Tensor {
    const { groups, inputs, outputs, kernel } = this.#layout;
    const { elements, isTransposed } = this.#stored;
    const words = this.#words
      .tensor()
      .reshape([groups, -1, elementsOf(kernel), 1, ...this.#words.tensor().shape.slice(-2)]);
    const shifts = arange(4, { dtype: "int32", device: words.device }).mul(8).reshape([4, 1, 1]);
    const bytes = words.bitwiseRightShift(shifts).sub(this.#raise).to(elements.dtype);
    const padded = bytes.permute([0, 1, 5, 3, 4, 2]).flatten(3, 4).flatten(1, 2);
    const weight = padded
      .narrow(1, 0, outputs)
      .narrow(2, 0, inputs)
      .reshape([groups * outputs, inputs, ...kernel]);
    return isTransposed ? weight.transpose(0, 1) : weight;
  }

  /** Whether `times` and `convolve` take some activations, which have their inputs along an axis. */
  takes(x: Tensor, axis: number, zero: Tensor | undefined): boolean {
    const { groups, inputs } = this.#layout;
    const isZeroPerRow = !zero || zero.shape.length === 0 || (axis === -1 && zero.size(-1) === 1 && x.shape.length > 1);
    return x.dtype.bits === 8 && x.dtype.kind !== "bool" && x.size().at(axis) === groups * inputs && isZeroPerRow;
  }

  /** The exact product of `[..., inputs]` by the matrix, each less its zero point. `zero` has no dims, or is `[..., 1]`. */
  times(x: Tensor, zero: Tensor | undefined): Tensor {
    return this.#product(inInt32(x), x.dtype, zero, []);
  }

  /** The exact convolution of a batch. `zero` has no dims. */
  convolve(x: Tensor, zero: Tensor | undefined, slides: readonly Slide<SizeLike>[]): Tensor {
    const moved = slides.map((slide) => ({ ...slide, axis: slide.axis - 1 }));
    return channelsFirst(this.#product(channelsLast(inInt32(x)), x.dtype, zero, moved));
  }

  /** The product of activations that have their inputs last. Its axes are `[...outer, groups, tiles, ...kernel, quarter, halves, tileSize]`. */
  #product(x: Tensor, dtype: DType, zero: Tensor | undefined, slides: readonly Slide<SizeLike>[]): Tensor {
    const { groups, inputs, outputs, kernel, quarter } = this.#layout;
    const { device } = x;
    const halves = this.#op === "DOT_I16" ? 2 : 1;
    const xZero = zero?.to("int32") ?? full([], 0, { dtype: "int32", device });
    const [before, after] = (["before", "after"] as const).map((end) =>
      x.shape.map((_, axis) => slides.find((slide) => slide.axis === axis)?.[end] ?? 0),
    );
    const centred = bordered(x.sub(xZero), before, after);
    // Less its zero point an integer fits 16 bits, but not 8. So bytes keep theirs, and the sums are put right below.
    const byteZero = xZero.sub(dtype === dtypes.uint8 ? 128 : 0);
    const image = centred.size().slice(0, -1);
    const integers = (halves === 2 ? centred : centred.add(byteZero)).reshape([...image, groups, inputs]);
    const unpadded = slides.map((slide) => ({ ...slide, before: 0, after: 0 }));

    const words = joined(lengthened(integers, 4 * quarter).reshape([...image, groups, 4 / halves, halves * quarter]));
    const windows = patches(words.reshape([...image, groups, halves, quarter]), unpadded);
    const rank = image.length;
    const outer = windows.size().slice(0, rank);
    const taps = kernel.map((_, i) => rank + 3 + i);
    const activations = windows
      .permute([...upTo(rank + 1), ...taps, rank + 2, rank + 1])
      .reshape([...outer, groups, 1, ...kernel, quarter, halves, 1]);
    const summed = upTo(kernel.length + 2).map((i) => rank + 2 + i);
    const inOutputs = (tiled: Tensor, lead: readonly SizeLike[] = []): Tensor =>
      tiled.reshape([...lead, groups, this.#layout.tiles * this.#layout.tileSize]).narrow(-1, 0, outputs);
    let sums = inOutputs(packedDot(this.#op, this.#factor(), activations, summed), outer);

    if (this.#sums) {
      sums = sums.sub(inOutputs(this.#sums.tensor()).mul(zero?.shape.length ? byteZero.unsqueeze(-1) : byteZero));
      if (this.#zero !== 0) {
        const total = (terms: Tensor, dims: number[]): Tensor =>
          packedDot(this.#op, full([], 0x01010101, { dtype: "int32", device }), terms, dims);
        const perPixel = patches(total(words, [-1]), unpadded);
        const perWindow = slides.length > 0 ? perPixel.sum(taps.map((axis) => axis - 1)) : perPixel;
        sums = sums.sub(perWindow.mul(typeof this.#zero === "number" ? this.#zero : inOutputs(this.#zero.tensor())));
      }
    }
    return sums.reshape([...outer, groups * outputs]);
  }

  /** The words as the dot product takes them. For 16 bits, each gives two: its even bytes and its odd ones, less the zero point. */
  #factor(): Tensor {
    const words = this.#words.tensor().unsqueeze(-2);
    if (this.#op !== "DOT_I16") return words;
    const { groups, tiles, kernel, tileSize } = this.#layout;
    const shifts = arange(2, { dtype: "int32", device: words.device }).mul(8).unsqueeze(1);
    // Each half is raised by 2^15, so that the low one borrows nothing from the high one.
    const offset =
      typeof this.#zero === "number"
        ? Math.imul(0x8000 - this.#zero, 0x10001)
        : this.#zero
            .tensor()
            .neg()
            .add(0x8000)
            .mul(0x10001)
            .reshape([groups, tiles, ...ones(kernel.length + 2), tileSize]);
    return words
      .bitwiseRightShift(shifts)
      .bitwiseAnd(0x00ff00ff)
      .add(offset)
      .bitwiseXor(0x80008000 | 0);
  }
}
