// Tensors whose elements the host has: a model's weights and settings, and what it has worked out or read.
import type { Device } from "@weft/codegen";
import { type DType, dtypes, fromStorage, type HostArray, type Scalar, toStorage } from "@weft/dtype";
import { type Dim, type Sizes, Tensor } from "@weft/tensor";
import { knownElements, knownTensor, Snapshot, tensorFromStorage } from "@weft/tensor/extend";
import { elementsOf, filled, listed } from "./shapes.js";

/** What passes along an edge of a graph. An array is a sequence, and null an optional that holds nothing. */
export type Datum = Tensor | Constant | readonly Datum[] | null;

/** The most elements that the host works on at once. It has no use for a larger constant that is on its device. */
export const HOST_LIMIT = 2 ** 19;

// The same for a weight, which the host at most looks into.
const WEIGHT_LIMIT = 2 ** 13;

/** Whether a device can hold and compute a type. Every device has every type but float64. */
export const hasType = ({ renderer }: Device, dtype: DType): boolean =>
  dtype !== dtypes.float64 || renderer.target.dtypes.includes(dtype);

/** Whether none of the elements is a dynamic size. */
export const areNumbers = <Element extends Scalar>(
  elements: readonly (Element | Dim)[],
): elements is readonly Element[] => elements.every((element) => typeof element !== "object");

/** A tensor on the host. It takes no device memory until an operator needs it as a tensor. */
export class Constant {
  /** Whether it serves a product or is a table of embeddings. */
  isWeight = false;
  #stored: Snapshot | undefined;
  #widened: Constant | undefined;

  constructor(
    readonly dtype: DType,
    readonly shape: readonly number[],
    /** An array of `arrayTypeOf(dtype)`. Undefined if only the device has the elements. */
    public data: HostArray | undefined,
  ) {}

  /** A constant with the given elements, which are a vector unless a shape is given. */
  static of(dtype: DType, values: ArrayLike<Scalar | boolean>, shape: readonly number[] = [values.length]): Constant {
    return new Constant(dtype, shape, toStorage(dtype, values));
  }

  /** A tensor on the host, if it follows from constants that have at most `limit` elements with all that lies between. */
  static behind(tensor: Tensor, limit: number): Constant | undefined {
    const elements = knownElements(tensor, limit);
    return elements && areNumbers(elements) ? Constant.of(tensor.dtype, elements, tensor.shape) : undefined;
  }

  /** The elements, with 16-bit floats widened. The host must have them. */
  get elements(): HostArray {
    if (!this.data) throw new Error("weft bug: the host does not have this constant");
    return fromStorage(this.dtype, this.data);
  }

  /** The same elements in float32. The host must have them. */
  get widened(): Constant {
    this.#widened ??= Constant.of(dtypes.float32, this.elements, this.shape);
    return this.#widened;
  }

  /** The elements as numbers, which is exact up to 2^53. The host must have them. */
  get numbers(): number[] {
    return Array.from<Scalar, number>(this.elements, Number);
  }

  /** A tensor with a copy of the elements in memory. Every call gives the same memory, so it must name one device. */
  storedOn(device: Device): Tensor {
    this.#stored ??= new Snapshot(this.#upload(device));
    return this.#stored.tensor();
  }

  /** Whether a tensor from `storedOn` still holds it, and needs no gradient. A trace is made again when that changes. */
  isHeldBy(tensor: Tensor): boolean {
    return !!this.#stored?.isHeldBy(tensor);
  }

  /** The tensor that operators are to use. */
  on(device: Device): Tensor {
    const { data, dtype, shape } = this;
    if (data?.length === 1 && hasType(device, dtype)) {
      const [element] = this.elements;
      // A learned scale stays in memory, so that layers which differ in nothing else share their kernels.
      if (shape.length === 0 || Number.isInteger(Number(element))) return filled(device, dtype, shape, element);
    }
    const tensor = this.storedOn(device);
    if (!this.#staysOnHost(device)) this.data = undefined;
    return tensor;
  }

  /** A tensor with memory of its own, for the caller to dispose. The host must have the elements. */
  copiedTo(device: Device): Tensor {
    const { data, dtype, shape } = this;
    if (!data) throw new Error("weft bug: the host does not have this constant");
    return tensorFromStorage("run", data, { device, dtype, shape });
  }

  /** Drops the elements, for a tensor that gives the same ones. */
  replaceWith(tensor: Tensor): void {
    this.#stored = new Snapshot(tensor);
    this.data = undefined;
  }

  #staysOnHost(device: Device): boolean {
    return elementsOf(this.shape) <= (this.isWeight && hasType(device, this.dtype) ? WEIGHT_LIMIT : HOST_LIMIT);
  }

  #upload(device: Device): Tensor {
    const { data, dtype, shape } = this;
    if (!data || !this.#staysOnHost(device)) return this.copiedTo(device);
    if (hasType(device, dtype)) return knownTensor("run", data, { device, dtype, shape });
    // Exporters work out sizes in float64. The device holds the bits, and a Cast has the host do the arithmetic.
    const bits = new BigInt64Array(data.buffer, data.byteOffset, data.length);
    return knownTensor("run", bits, { device, dtype: dtypes.int64, shape }).bitcast(dtype);
  }
}

/** An int64 vector, or with a shape any int64 constant. */
export const integers = (values: ArrayLike<Scalar>, shape?: readonly number[]): Constant =>
  Constant.of(dtypes.int64, values, shape);

/** Whether a datum is a tensor, on the host or on a device. */
export const isShaped = (datum: Datum | undefined): datum is Tensor | Constant =>
  datum instanceof Constant || datum instanceof Tensor;

/** The sizes of a tensor or a constant. Unlike those of its `shape`, they can be read where they are dynamic. */
export const sizesOf = (datum: Tensor | Constant): Sizes => (datum instanceof Constant ? datum.shape : datum.size());

/** A tensor or a constant as a tensor on a device. */
export const placed = (datum: Tensor | Constant, device: Device): Tensor =>
  datum instanceof Constant ? datum.on(device) : datum;

/** The most elements of a tensor that is taken for a list of sizes, a counter or a condition. */
const FEW = 16;
// Such a tensor comes from no more elements than this in all.
const FEW_UPSTREAM = 1024;

/** Whether a datum is a tensor of a few elements in every call. */
export function isSmall(datum: Datum | undefined): datum is Tensor | Constant {
  const sizes = isShaped(datum) && sizesOf(datum);
  return sizes && areNumbers(sizes) && elementsOf(sizes) <= FEW;
}

/** The elements of a small tensor that needs no gradient, if they follow from constants and sizes. */
export const smallElements = (datum: Datum | undefined): readonly (Scalar | Dim)[] | undefined =>
  datum instanceof Tensor && isSmall(datum) && !datum.requiresGrad ? knownElements(datum, FEW_UPSTREAM) : undefined;

/** Elements that the host has worked out, as a constant unless one is a dynamic size. */
export const fromElements = (
  device: Device,
  { dtype, shape }: Pick<Tensor, "dtype" | "shape">,
  elements: readonly (Scalar | Dim)[],
): Tensor | Constant =>
  areNumbers(elements) ? Constant.of(dtype, elements, shape) : listed(device, dtype, shape, elements);

/** The datum, without the work that led to it if it is a small tensor that the host can work out. */
export function workedOut<Given extends Datum>(datum: Given): Given | Tensor | Constant {
  const elements = smallElements(datum);
  return elements && datum instanceof Tensor ? fromElements(datum.device, datum, elements) : datum;
}
