import { noGrad, ShapeError, Tensor } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  checkedIndices,
  composite,
  deviceArgument,
  deviceOf,
  operation,
  readOptions,
  requireSizes,
  show,
  sizeProduct,
  trustedJit,
  wholeNumbers,
} from "@weft/tensor/extend";
import { Module } from "../module.js";
import { type BlockFormat, type MatrixBytes, packBlocks } from "./blocks.js";
import { decodeRows, selectRows, unpack } from "./decode.js";
import { type Packed, pack, type Quantized, tensorsOf, withTensors } from "./layout.js";
import { product } from "./product.js";

/** The options of `PackedMatrix.load`. */
export interface LoadMatrixOptions {
  /** `[rows, columns]`, as for the weight of a `Linear` or an `Embedding`. */
  readonly shape: readonly number[];
  readonly device?: Tensor["device"] | undefined;
}

/**
 * A frozen weight, quantised or of floats, held once and in the layout that a device's kernels read. It serves as a
 * `Linear` without a bias and as an `Embedding`.
 */
export class PackedMatrix extends Module {
  /** Its buffers. Their layout suits the device that packed them, and is right on any. */
  readonly tensors: Tensor[];
  readonly #form: Packed;
  readonly #rows: number;
  readonly #columns: number;

  private constructor(packed: Packed, rows: number, columns: number) {
    super();
    this.tensors = tensorsOf(packed);
    this.#form = packed;
    this.#rows = rows;
    this.#columns = columns;
  }

  /** Packs a float matrix or a quantised one. */
  static from(matrix: Tensor | Quantized): PackedMatrix {
    const name = "PackedMatrix.from";
    assertNoExtra(name, arguments, 1);
    const elements = matrix instanceof Tensor ? matrix : matrix?.codes;
    if (!(elements instanceof Tensor)) {
      throw new TypeError(`${name}: expected a tensor or { codes, bits, scale }, but got ${show(matrix)}`);
    }
    if ((elements === matrix && elements.shape.length !== 2) || elements.numel() === 0) {
      throw new ShapeError(`${name}: expected a matrix with some elements, but got a ${elements}`);
    }
    // A trace holds no memory, so nothing but the caller's own tensors keeps the matrix as it was given.
    const packed = noGrad(() => trustedJit((given: Tensor | Quantized) => pack(name, given))(matrix));
    const [rows] = elements.shape;
    return new PackedMatrix(packed, rows, elements.numel() / rows);
  }

  /** Packs a matrix from the bytes of a file, a few megabytes at a time. */
  static async load(format: BlockFormat, bytes: MatrixBytes, options: LoadMatrixOptions): Promise<PackedMatrix> {
    const name = "PackedMatrix.load";
    assertNoExtra(name, arguments, 3);
    const given = readOptions(name, options, ["shape", "device"]);
    const shape = wholeNumbers(name, "the shape", given.shape);
    if (shape.length !== 2 || shape.some((size) => size < 1)) {
      throw new ShapeError(`${name}: the shape must be [rows, columns] with some of each, but is ${show(shape)}`);
    }
    const packed = await packBlocks(name, format, bytes, shape, deviceArgument(name, given.device));
    return new PackedMatrix(packed, shape[0], shape[1]);
  }

  /** `[rows, columns]`. */
  get shape(): [rows: number, columns: number] {
    return [this.#rows, this.#columns];
  }

  /**
   * `x`, of shape `[..., columns]`, times the transpose. If the matrix is quantised, `x` is first rounded in groups of 16
   * or 32, to 8 bits or to 16. A row of float16 with an infinity in it may give NaN. The gradient is that of the product with nothing rounded.
   */
  forward(x: Tensor): Tensor {
    const name = "PackedMatrix";
    assertNoExtra(name, arguments, 1);
    assertKind(name, "the input", x, "float");
    const refusal = (): Error =>
      new ShapeError(`${name}: the input ${show(x.shape)} does not end in the columns of ${show(this.shape)}`);
    if (x.shape.length === 0) throw refusal();
    requireSizes(x.size(-1), "==", this.#columns, refusal);
    const outer = x.size().slice(0, -1);
    const forward = (): Tensor => {
      const rows = x.to("float32").reshape([sizeProduct(outer), this.#columns]);
      const result = product(rows, this.#with(this.tensors)).narrow(1, 0, this.#rows);
      return result.reshape([...outer, this.#rows]).to(x.dtype);
    };
    return operation(name, [x, ...this.tensors], forward, (grad, { inputs: [, ...tensors] }) => [
      grad.to("float32").matmul(this.#decoded(tensors)),
    ]);
  }

  /** The rows that integers name, in float32, as `[...index.shape, columns]`. */
  rows(index: Tensor): Tensor {
    const name = "PackedMatrix.rows";
    assertNoExtra(name, arguments, 1);
    assertKind(name, "the index", index, "integer");
    deviceOf(name, [index, ...this.tensors]);
    return composite(() => {
      const checked = checkedIndices(index, this.#rows, `${name}: an index is outside the ${this.#rows} rows`);
      const selected = selectRows(this.#with(this.tensors), checked.reshape([sizeProduct(index.size())]));
      return decodeRows(selected).reshape([...index.size(), this.#columns]);
    });
  }

  /** The matrix in float32. */
  dequantize(): Tensor {
    assertNoExtra("PackedMatrix.dequantize", arguments, 0);
    return composite(() => this.#decoded(this.tensors));
  }

  /** What it holds, in the form that `from` takes. With a vector of int32 that are in range, it gives just those rows. */
  unpack(index?: Tensor): Tensor | Quantized {
    assertNoExtra("PackedMatrix.unpack", arguments, 1);
    const whole = this.#with(this.tensors);
    return index ? unpack(selectRows(whole, index), index.size(0)) : unpack(whole, this.#rows);
  }

  /** Frees its memory. */
  dispose(): void {
    for (const tensor of this.tensors) tensor.dispose();
  }

  #with(tensors: readonly Tensor[]): Packed {
    return withTensors(this.#form, tensors);
  }

  #decoded(tensors: readonly Tensor[]): Tensor {
    return decodeRows(this.#with(tensors)).narrow(0, 0, this.#rows);
  }
}
