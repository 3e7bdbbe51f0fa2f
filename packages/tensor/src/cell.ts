// The state behind a tensor. It is apart from the handle so that a `jit` trace can put its own in its place.
import type { GradNode } from "./autograd/tape.js";
import { DisposedError, TraceError } from "./errors.js";
import { currentTrace } from "./jit/current.js";
import type { Trace } from "./jit/trace.js";
import { markPending } from "./lazy/realize.js";
import { dropWrites, type Write } from "./lazy/step.js";
import type { Value } from "./lazy/value.js";
import { Tensor } from "./tensor.js";

/** Everything about a tensor that can change. */
export class Cell {
  /** Undefined once the tensor is disposed. */
  value: Value | undefined;
  /** Where its gradient goes; undefined if it needs none. */
  node: GradNode | undefined;
  /** Whether PyTorch would share its memory with another tensor, so that a write to it would be expected to show there. */
  isAlias = false;
  /** The trace that made it, outside which it means nothing. */
  readonly trace: Trace | undefined = currentTrace();
  /** The latest step's write to it, until that step is over. */
  lastWrite: Write | undefined;
  /** Whether it is a result whose failure has been reported. As a gradient, it then counts as none. */
  isVoid = false;
  #grad: Tensor | null = null;
  // Until `grad` has been handed out, nothing else can hold it, and so its memory is freed when it is replaced.
  #gradIsShared = false;

  constructor(value: Value, node?: GradNode) {
    this.value = value.retain();
    this.node = node;
  }

  /** What it will hold when the pending steps have run. Unlike `value`, that does not fail with them. */
  get settledValue(): Value | undefined {
    const { value, lastWrite } = this;
    return value && value === lastWrite?.shown ? lastWrite.value : value;
  }

  /** The gradient, if there is one to go on from, for a caller that will not keep it. */
  peekGrad(): Tensor | null {
    return this.#grad?.cell.isVoid ? null : this.#grad;
  }

  get grad(): Tensor | null {
    this.trace?.willReadGrad(this);
    this.#gradIsShared = true;
    return this.#grad;
  }

  /** Replaces the gradient. `isShared` says whether anything else may hold the new one. */
  setGrad(grad: Tensor | null, isShared: boolean): void {
    this.trace?.willWriteGrad(this);
    if (!this.#gradIsShared) this.#grad?.dispose();
    this.#grad = grad;
    this.#gradIsShared = isShared;
  }

  /** Holds another value from now on, or none. */
  hold(value: Value | undefined): void {
    const earlier = this.value;
    this.value = value?.retain();
    this.isVoid = false;
    earlier?.release();
    if (!value) dropWrites(this.lastWrite);
  }

  /** Has the value computed with the device's next run. */
  markPending(): void {
    if (this.value && !this.trace && !this.value.base.storage) markPending(this.value.device, this);
  }
}

/** A cell that has a value. */
export type LiveCell = Cell & { readonly value: Value };

/** Whether `value` is a tensor. One from a second copy of the package throws. `caller` names the function. */
export function isTensor(value: unknown, caller: string): value is Tensor {
  if (value instanceof Tensor) return true;
  if (typeof value !== "object" || value === null || Reflect.get(value, Symbol.toStringTag) !== "weft.Tensor") {
    return false;
  }
  throw new TypeError(`${caller}: this tensor comes from a second copy of @weft/tensor; install one version of weft`);
}

/** The state of a tensor as the running code sees it. Throws, naming `caller`, unless it is a usable tensor. */
export function cellOf(tensor: Tensor, caller: string): LiveCell {
  if (!isTensor(tensor, caller)) {
    const given: unknown = tensor;
    const hint = given instanceof Promise ? "a promise; await it first" : Array.isArray(given) ? "an array" : given;
    throw new TypeError(`${caller}: expected a tensor, but got ${String(hint)}`);
  }
  const trace = currentTrace();
  let { cell } = tensor;
  if (cell.trace && cell.trace !== trace && !trace?.isWithin(cell.trace)) {
    const escaped = `${caller}: this tensor was made inside ${cell.trace.subject} and escaped; return it instead`;
    if (cell.trace.ofJit !== cell.trace) throw new TraceError(escaped);
    throw new TraceError(
      `${escaped}. State that lasts from call to call, an optimizer too, must be made before the first call, and then ` +
        "updated in place, as with copy_",
    );
  }
  if (trace && cell.trace !== trace && cell.value) cell = trace.closeOver(tensor);
  if (!cell.value) throw new DisposedError(`${caller}: the ${tensor} was disposed`);
  // A cast, since the check above is all that the type says.
  return cell as LiveCell;
}

/** What a tensor holds now. Throws, naming `caller`, unless it is a usable tensor. */
export const heldBy = (tensor: Tensor, caller: string): Value => cellOf(tensor, caller).value;

/** A new tensor that holds a value. */
export const wrap = (value: Value, node?: GradNode): Tensor => new Tensor(new Cell(value, node), value);
