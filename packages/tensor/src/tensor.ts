/// <reference lib="esnext.disposable" preserve="true" />
// The handle that users hold. Ops make tensors, so this file cannot import them: `methods/install.ts` puts the methods
// that call them on the prototype.

import type { Device } from "@weft/codegen";
import type { DType } from "@weft/dtype";
import type { Cell } from "./cell.js";
import type { Sizes } from "./dim/dim.js";
import { currentTrace } from "./jit/current.js";
import type { Value } from "./lazy/value.js";
import { noteMade } from "./lifetime.js";
import type { DimensionalMethods } from "./methods/dimensional.js";
import type { MethodsOf } from "./methods/from-functions.js";
import type { GradientMethods } from "./methods/gradients.js";
import type { PointwiseMethods } from "./methods/pointwise.js";
import type { ReadingMethods } from "./methods/reading.js";
import type * as pointwise from "./ops/pointwise.js";

export interface Tensor
  extends GradientMethods,
    ReadingMethods,
    DimensionalMethods,
    PointwiseMethods,
    MethodsOf<typeof pointwise> {}

/** An array of numbers on a device. Operations are lazy: work starts when a result is read. */
export class Tensor {
  // Private, so that nothing which walks a tensor's fields wanders into its graph.
  readonly #cell: Cell;
  readonly #sizes: Sizes;
  /** The size of each dimension. Inside `jit`, reading one that is dynamic throws: `size` gives those. */
  readonly shape: readonly number[];
  readonly dtype: DType;
  readonly device: Device;

  /** @internal */
  constructor(cell: Cell, { shape, sizes, dtype, device }: Value) {
    this.#cell = cell;
    this.#sizes = sizes;
    this.shape = Object.freeze(shape);
    this.dtype = dtype;
    this.device = device;
    noteMade(this);
  }

  /** @internal */
  get cell(): Cell {
    return this.#cell;
  }

  /** @internal */
  get sizes(): Sizes {
    return this.#sizes;
  }

  /** Ends this handle now, where dropping it would do so later. Tensors made from it stay valid. */
  dispose(): void {
    // A trace cannot replay the end of a tensor from outside, which is therefore left to the collector.
    if (this.cell.trace === currentTrace()) this.cell.hold(undefined);
  }

  /** The same as `dispose`, for `using`. */
  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Says the type and shape, and computes nothing. */
  toString(): string {
    return `${this.dtype} tensor of shape [${this.sizes.join(", ")}]`;
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Tensor(${this.dtype}, [${this.sizes.join(", ")}], ${this.device.name})`;
  }

  /** @internal */
  [Symbol.toPrimitive](hint: string): string {
    if (hint === "string") return this.toString();
    throw new TypeError(
      `operators such as + and < do not work on tensors, here a ${this}; use a.add(b), a.lt(b) or await a.item()`,
    );
  }

  /** @internal */
  get [Symbol.toStringTag](): string {
    return "weft.Tensor";
  }
}
