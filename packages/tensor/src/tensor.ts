/// <reference lib="esnext.disposable" preserve="true" />
// The handle that users hold. Its methods only pass on to functions, which are where the work is described.
// The ops import this file and it imports them, which is safe as long as nothing else imports its base classes.
import type { Device } from "@weft/codegen";
import { type DType, DTypeError, type HostArray } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { sameArg } from "@weft/uop/internal";
import { type BackwardOptions, backward } from "./autograd/backward.js";
import { setRequiresGrad } from "./autograd/tape.js";
import { type Cell, cellOf } from "./cell.js";
import { currentTrace } from "./jit/trace.js";
import type { Value } from "./lazy/value.js";
import { DimensionalMethods } from "./methods/dimensional.js";
import { assertNoExtra, flag } from "./ops/arguments.js";
import { noteMade } from "./ops/scope.js";
import { deviceOf } from "./primitive.js";
import { type Element, type Nested, readData, readItem, readNested, whenRealized } from "./read.js";

/** An array of numbers on a device. Operations are lazy: work starts when a result is read. */
export class Tensor extends DimensionalMethods {
  /** @internal */
  declare readonly cell: Cell;
  readonly shape: readonly number[];
  readonly dtype: DType;
  readonly device: Device;

  /** @internal */
  constructor(cell: Cell, { shape, dtype, device }: Value) {
    super();
    // Not enumerable, so that nothing which walks a tensor's fields wanders into its graph.
    Object.defineProperty(this, "cell", { value: cell });
    this.shape = Object.freeze(shape);
    this.dtype = dtype;
    this.device = device;
    noteMade(this);
  }

  /** Whether `backward` computes a gradient for it, or through it. */
  get requiresGrad(): boolean {
    return cellOf(this, "requiresGrad").node !== undefined;
  }

  set requiresGrad(required: boolean) {
    setRequiresGrad(this, flag("requiresGrad", "the value", required), "requiresGrad");
  }

  /** Sets `requiresGrad`, and returns this tensor. */
  requiresGrad_(required = true): this {
    assertNoExtra("requiresGrad_", arguments, 1, this);
    setRequiresGrad(this, flag("requiresGrad_", "the argument", required), "requiresGrad_");
    return this;
  }

  /** The sum of the gradients that `backward` has given this leaf, or null. */
  get grad(): Tensor | null {
    return cellOf(this, "grad").grad;
  }

  set grad(grad: Tensor | null) {
    if (grad !== null) {
      deviceOf("grad", [this, grad]);
      const mismatch = `grad: the gradient of a ${this} cannot be a ${grad}`;
      if (!sameArg(grad.shape, this.shape)) throw new ShapeError(mismatch);
      if (grad.dtype !== this.dtype) throw new DTypeError(mismatch);
    }
    cellOf(this, "grad").setGrad(grad, true);
  }

  /** Adds to the `grad` of every leaf that this depends on. With more than one element it needs its own gradient. */
  backward(gradient?: Tensor | BackwardOptions | null, options: BackwardOptions = {}): void {
    assertNoExtra("backward", arguments, 2, this);
    backward(this, gradient instanceof Tensor ? { ...options, gradient } : { ...options, ...gradient });
  }

  /** A flat copy of the elements. 16-bit floats widen to a Float32Array, and bool is a Uint8Array. */
  data(): Promise<HostArray> {
    assertNoExtra("data", arguments, 0, this);
    return readData(this);
  }

  /** The elements in nested arrays. */
  toArray(): Promise<Nested> {
    assertNoExtra("toArray", arguments, 0, this);
    return readNested(this);
  }

  /** The only element. It is a number, but a boolean for bool and a bigint for the 64-bit integers. */
  item<T extends Element = number>(): Promise<T> {
    assertNoExtra("item", arguments, 0, this);
    // A cast, since the caller knows the dtype and TypeScript does not.
    return readItem(this) as Promise<T>;
  }

  /** Computes and keeps the elements, and resolves to this tensor when the device has finished. */
  realize(): Promise<Tensor> {
    assertNoExtra("realize", arguments, 0, this);
    return whenRealized(this);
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
  override toString(): string {
    return `${this.dtype} tensor of shape [${this.shape.join(", ")}]`;
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Tensor(${this.dtype}, [${this.shape.join(", ")}], ${this.device.name})`;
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
