// Tensors whose elements the host knows: a model's weights, sizes, and whatever follows from those alone.

import type { Device } from "@weft/codegen";
import { type DType, dtypes, fromStorage, type HostArray, type Scalar, toStorage } from "@weft/dtype";
import { decode } from "@weft/dtype/internal";
import { Tensor } from "@weft/tensor";
import { heldBy, isUntouched, realize, upload, type Value, wrap } from "@weft/tensor/internal";
import { elementsOf, filled } from "./shapes.js";

/** What passes along an edge of a graph. An array is a sequence, and null an optional that holds nothing. */
export type Datum = Tensor | Constant | readonly Datum[] | null;

/** The most elements that the host works on at once. It has no use for a larger constant that is on its device. */
export const HOST_LIMIT = 2 ** 19;

const origins = /* @__PURE__ */ new WeakMap<Value, Constant>();

/** The constant that a value on a device is a copy of, if any. */
export const constantBehind = (value: Value): Constant | undefined => origins.get(value);

/** A tensor that no input's elements affect. It takes no device memory until a kernel needs it. */
export class Constant {
  /** Whether it is the same in every run, as a weight is and the size of an input is not. */
  isFixed = false;
  // A value and not a tensor, since a value belongs to no `jit` trace and so serves them all.
  #value: Value | undefined;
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

  /** A constant for a tensor that was computed from constants on their device. Unless it is a view, its work starts now. */
  static from(tensor: Tensor): Constant {
    const constant = new Constant(tensor.dtype, tensor.shape, undefined);
    const value = heldBy(tensor, "run");
    if (value.base.worthKeeping) realize(tensor.device, [value]);
    constant.#value = value.retain();
    return constant;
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
    if (this.#value) return wrap(this.#value);
    const tensor = this.copyTo(device);
    this.#value = heldBy(tensor, "run").retain();
    return tensor;
  }

  /** Whether a tensor from `storedOn` still holds it, and needs no gradient. A trace is made again when that changes. */
  isHeldBy(tensor: Tensor): boolean {
    return !!this.#value && isUntouched(tensor, this.#value);
  }

  /** A tensor with a new copy of the elements. The host must have them. */
  copyTo(device: Device): Tensor {
    if (!this.data) throw new Error("weft bug: the host does not have this constant");
    const tensor = upload(device, this.dtype, this.shape, this.data, "run");
    origins.set(heldBy(tensor, "run"), this);
    return tensor;
  }

  /** The tensor that kernels are to use. */
  on(device: Device): Tensor {
    const { data, dtype, shape } = this;
    if (data?.length === 1) {
      const element = decode(dtype, data[0]);
      // A learned scale stays in memory, so that layers which differ in nothing else share their kernels.
      if (shape.length === 0 || Number.isInteger(Number(element))) return filled(device, dtype, shape, element);
    }
    const tensor = this.storedOn(device);
    if (elementsOf(shape) > HOST_LIMIT) this.data = undefined;
    return tensor;
  }
}

/** An int64 vector, or with a shape any int64 constant. */
export const integers = (values: ArrayLike<Scalar>, shape?: readonly number[]): Constant =>
  Constant.of(dtypes.int64, values, shape);

/** Whether a datum is a tensor, on the host or on a device. */
export const isShaped = (datum: Datum | undefined): datum is Tensor | Constant =>
  datum instanceof Constant || datum instanceof Tensor;
