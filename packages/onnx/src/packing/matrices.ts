// A weight that float activations are multiplied by, as a `PackedMatrix`: floats, or integers with their scales.
import type { Device } from "@weft/codegen";
import { dtypes, type Scalar } from "@weft/dtype";
import { PackedMatrix, type Quantized } from "@weft/nn";
import type { Tensor } from "@weft/tensor";
import { composite, realizeTogether } from "@weft/tensor/extend";
import type { Constant } from "../constant.js";
import { elementsOf, filled, isEmpty, lengthened, unpacked } from "../shapes.js";
import { outputsOf, type Stored } from "./origins.js";

/** How many codes a `PackedMatrix` packs together. Half as many may share a scale. */
const RUN = 32;

/** A weight that is fit for a `PackedMatrix`. */
export interface StoredMatrix extends Stored {
  readonly inputs: number;
  /** Whether its bytes hold `8 / bits` integers each, and its zero point is by default the middle one, as for `MatMulNBits`. */
  readonly sharesBytes?: boolean;
}

/** Whether a `PackedMatrix` can have a scale for each block of this size. */
export const isBlockSize = (block: number): boolean => block === RUN / 2 || (block > 0 && block % RUN === 0);

const roundedUp = (count: number, unit: number): number => Math.ceil(count / unit) * unit;

/** What makes signed integers into codes, which have no sign. */
const raiseOf = ({ elements, bits = 8 }: Stored): number => (elements.dtype === dtypes.int8 ? 2 ** (bits - 1) : 0);

/** A tensor in the file as a matrix with a row for each output. */
const inRows = (weight: Stored, x: Tensor): Tensor =>
  weight.isTransposed ? x.reshape([-1, outputsOf(weight)]).transpose(0, 1) : x.reshape([outputsOf(weight), -1]);

/** The inverse of `inRows`, for a matrix that may have gained columns. */
function asInFile(weight: Stored, rows: Tensor, { shape, dtype }: Constant): Tensor {
  const own = rows.narrow(1, 0, elementsOf(shape) / outputsOf(weight)).to(dtype);
  return (weight.isTransposed ? own.transpose(0, 1) : own).reshape(shape);
}

/** A weight of integers, in terms of its constants on the device. Each tensor is lazy. */
function quantized(weight: StoredMatrix, scale: Constant, place: (constant: Constant) => Tensor): Quantized {
  const { elements, zero, inputs, bits = 8, sharesBytes } = weight;
  const rows = outputsOf(weight);
  const block = weight.block ?? roundedUp(inputs, RUN);
  const blockSize = Math.max(block, RUN);
  const columns = roundedUp(inputs, blockSize);
  const integersOf = (x: Tensor): Tensor =>
    sharesBytes && x.dtype.kind !== "float" ? unpacked(x, bits) : x.to("int32").add(raiseOf(weight));
  function perBlock(constant: Constant, convert: (x: Tensor) => Tensor): Tensor {
    const given = place(constant);
    return composite(() => {
      const values = convert(given.numel() === 1 ? given.reshape([]).expand([rows, 1]) : inRows(weight, given));
      const count = Math.min(values.shape[1], Math.ceil(inputs / block));
      const blocks = values.narrow(1, 0, count).expand([rows, Math.ceil(inputs / block)]);
      return lengthened(blocks, columns / block).reshape([rows, columns / blockSize, -1]);
    });
  }
  const raw = place(elements);
  const zeros = new Set<Scalar>(zero ? zero.elements : [sharesBytes ? 2 ** (bits - 1) : 0]);
  const hasOneZero = zeros.size === 1 && !(zero && sharesBytes);
  return {
    codes: composite(() =>
      lengthened(integersOf(inRows(weight, raw)).to("uint8"), columns).reshape([rows, -1, blockSize]),
    ),
    bits,
    scale: [perBlock(scale, (x) => x)],
    zero:
      zero && !hasOneZero
        ? perBlock(zero, (x) => (x.dtype.kind === "float" ? x : integersOf(x).to("uint8")))
        : Number([...zeros][0]) + raiseOf(weight),
  };
}

/** A matrix for float activations. */
export class MatrixWeight {
  private constructor(
    private readonly stored: StoredMatrix,
    private readonly matrix: PackedMatrix,
  ) {}

  /** Packs a weight. Nothing else of it stays on the device. */
  static async pack(weight: StoredMatrix, device: Device): Promise<MatrixWeight> {
    const originals: Tensor[] = [];
    let parts: Tensor[] = [];
    function place(constant: Constant): Tensor {
      originals.push(constant.copiedTo(device));
      return originals[originals.length - 1];
    }
    try {
      const given = weight.scale
        ? quantized(weight, weight.scale, place)
        : composite(() => inRows(weight, place(weight.elements)));
      parts =
        "codes" in given ? [given.codes, ...given.scale, given.zero].filter((x) => typeof x === "object") : [given];
      // Each form goes once the next is made, so that there are never three.
      await realizeTogether(parts);
      for (const original of originals) original.dispose();
      const matrix = PackedMatrix.from(given);
      await realizeTogether(matrix.tensors);
      return new MatrixWeight(weight, matrix);
    } finally {
      for (const temporary of [...originals, ...parts]) temporary.dispose();
    }
  }

  /** The constants that it can stand in for, each as its file has it. They are lazy, and so take no memory. */
  unpack(): [Constant, Tensor][] {
    const { elements, scale, block } = this.stored;
    const given = this.matrix.unpack();
    const own: [Constant, Tensor] = [elements, asInFile(this.stored, this.#elementsIn(given), elements)];
    return scale && block && "codes" in given
      ? [own, [scale, asInFile(this.stored, given.scale[0].flatten(1), scale)]]
      : [own];
  }

  /** The rows of the file's own elements that int32 indices name, as `[...index.shape, inputs]`. */
  rows(index: Tensor): Tensor {
    const { elements, inputs } = this.stored;
    if (isEmpty(index)) return filled(index.device, elements.dtype, [...index.size(), inputs], 0);
    const rows = this.#elementsIn(this.matrix.unpack(index.flatten()));
    return rows
      .narrow(1, 0, inputs)
      .to(elements.dtype)
      .reshape([...index.size(), inputs]);
  }

  /** Whether `times` takes some activations. */
  takes(x: Tensor): boolean {
    return x.dtype === dtypes.float32 && x.size().at(-1) === this.stored.inputs;
  }

  /** `[..., inputs]` times the matrix. */
  times(x: Tensor): Tensor {
    const [outputs, columns] = this.matrix.shape;
    if (isEmpty(x)) return filled(x.device, x.dtype, x.size().with(-1, outputs), 0);
    return this.matrix.forward(lengthened(x, columns));
  }

  #elementsIn(given: Tensor | Quantized): Tensor {
    if (!("codes" in given)) return given;
    const { bits = 8, sharesBytes } = this.stored;
    const integers = given.codes.flatten(1).to("int32").sub(raiseOf(this.stored));
    if (!sharesBytes) return integers;
    const fields = integers.reshape([integers.size(0), -1, 8 / bits]).chunk(8 / bits, { dim: 2 });
    return fields
      .map((field, i) => field.squeeze(2).bitwiseLeftShift(bits * i))
      .reduce((low, high) => low.bitwiseOr(high));
  }
}
