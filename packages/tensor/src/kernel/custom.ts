// Kernels that the user writes, as tensor ops.

import type { KernelBuffer, KernelBuilder } from "@weft/codegen/internal";
import { customOp, type Gradient } from "../autograd/custom.js";
import { assertSynchronous } from "../autograd/mode.js";
import { heldBy, isTensor, wrap } from "../cell.js";
import { resolveDevice } from "../device/devices.js";
import { RecentMap } from "../device/recent.js";
import { Dim } from "../dim/dim.js";
import { isDynamic } from "../dim/shape.js";
import { GradientError, TraceError } from "../errors.js";
import { currentTrace } from "../jit/current.js";
import { ArgumentSignature } from "../jit/signature.js";
import { startIfOverdue } from "../lazy/realize.js";
import { listOf, show } from "../ops/arguments.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { callValues, type Prepared, prepareCall } from "./call.js";

/** A buffer, or a list that holds some, as the caller has it: with a tensor in the place of each. */
export type WithTensors<T> = T extends KernelBuffer
  ? Tensor
  : { -readonly [K in keyof T]: T[K] extends infer Item ? (Item extends KernelBuffer ? Tensor : Item) : never };

type Outputs = KernelBuffer | readonly KernelBuffer[] | readonly [KernelBuffer, ...KernelBuffer[]];

/** What a kernel's `backward` is told of the call. */
export interface KernelContext<Args extends unknown[], Result extends Outputs> {
  /** The arguments, as they were. */
  readonly args: WithTensors<Args>;
  readonly result: WithTensors<Result>;
  /** For each argument, whether it needs a gradient. */
  readonly needsInputGrad: readonly boolean[];
}

/** A kernel and, if it has one, its derivative. */
export interface CustomKernel<Args extends unknown[], Result extends Outputs> {
  /** What errors and rendered code call it: letters, digits and underscores. */
  readonly name?: string;
  /**
   * Says what each thread does, and returns an output or an array of them. A tensor argument arrives as a buffer, and any
   * other as it is. Like a jitted function, it runs once for each signature: the device, shapes, dtypes and plain values.
   */
  define(k: KernelBuilder, ...args: Args): Result;
  /** Takes a gradient for each result, and gives one, or null, for each argument up to the last that needs one. */
  backward?(context: KernelContext<Args, Result>, ...grads: Tensor[]): Gradient | readonly Gradient[];
}

const SIGNATURES_KEPT = 128;

function kernelOp<Args extends unknown[], Result extends Outputs>(
  kernel: CustomKernel<Args, Result>,
  isTrusted: boolean,
): (...args: unknown[]) => Tensor | Tensor[] {
  if (typeof kernel?.define !== "function" || !/function|undefined/.test(typeof kernel.backward)) {
    throw new TypeError(`customKernel: expected an object with a define function, but got ${show(kernel)}`);
  }
  const { name = "custom_kernel" } = kernel;
  if (typeof name !== "string" || !/^[A-Za-z]\w{0,99}$/.test(name)) {
    throw new TypeError(
      `customKernel: a name is a letter and up to 99 letters, digits and underscores, not ${show(name)}`,
    );
  }
  const signatures = new RecentMap<string, Prepared>(SIGNATURES_KEPT);

  /** `places` marks the arguments that are tensors, and `plain` has the others. */
  function run(tensors: readonly Tensor[], plain: readonly unknown[], places: readonly boolean[]): Tensor | Tensor[] {
    const device = tensors.length > 0 ? deviceOf(name, tensors) : resolveDevice(undefined, name);
    const dynamic = tensors.find(({ shape }) => isDynamic(shape)) ?? plain.find((arg) => arg instanceof Dim);
    if (dynamic) {
      throw new TraceError(
        `${name}: a custom kernel is written for fixed sizes, but is given ${dynamic}; leave that out of jit's dynamic`,
      );
    }
    const inputs = tensors.map(({ dtype, shape }) => ({ dtype, shape }));
    if (plain.some(ArrayBuffer.isView)) throw new TypeError(`${name}: an argument is a typed array; pass a tensor`);
    const { tensors: nested, form, numbers } = new ArgumentSignature(plain, device);
    if (nested.length > 0)
      throw new TypeError(`${name}: a tensor is inside an array or object; pass it as an argument`);
    const key = `${JSON.stringify(form)} ${numbers} ${places} ${inputs.map(({ dtype, shape }) => `${dtype}[${shape}]`)}`;
    const prepared =
      signatures.get(key) ?? prepareCall({ name, inputs, isTrusted, define: definer(plain, places) }, device);
    signatures.set(key, prepared);

    const { results } = prepared.kernel;
    const held = tensors.map((tensor) => heldBy(tensor, name));
    const made = callValues(prepared, device, held, listOf(results)).map((value) => wrap(value));
    if (!currentTrace()) for (const tensor of made) startIfOverdue(heldBy(tensor, name).base);
    return typeof results === "number" ? made[0] : made;
  }

  // Apart from `run`, since it is kept with the signature and must not keep the call's tensors.
  function definer(plain: readonly unknown[], places: readonly boolean[]) {
    return (k: KernelBuilder, buffers: readonly KernelBuffer[]): Result => {
      // A cast, since the caller's arguments are these with tensors for buffers.
      const result = kernel.define(k, ...(interleave(plain, places, buffers) as Args));
      assertSynchronous(result, name);
      return result;
    };
  }

  return (...args) => {
    const places = args.map((arg) => isTensor(arg, name));
    const plain = args.map((arg, i) => (places[i] ? undefined : arg));
    let made: readonly Tensor[] = [];
    const op = customOp({
      name,
      forward(context, ...given: unknown[]) {
        const tensors = given.filter((arg) => isTensor(arg, name));
        const result = run(tensors, plain, places);
        made = listOf(result);
        context.isList = Array.isArray(result);
        if (kernel.backward) context.saveForBackward(...tensors, ...made);
        return result;
      },
      backward({ savedTensors, needsInputGrad, isList }, ...grads) {
        if (!kernel.backward) throw new GradientError(`${name}: this kernel has no backward; give it one, or detach()`);
        const results = savedTensors.slice(-grads.length);
        const context = {
          args: interleave(plain, places, savedTensors),
          result: isList ? results : results[0],
          needsInputGrad,
        };
        // A cast, since these have the forms of the call's own.
        return kernel.backward(context as KernelContext<Args, Result>, ...grads);
      },
    });
    const result = op(...args);
    // The results are new handles, and these would keep their memory from being freed.
    if (!currentTrace()) for (const tensor of made) tensor.dispose();
    made = [];
    return result;
  };
}

/** The plain arguments, with the next of `items` in each of the marked places. */
function interleave(plain: readonly unknown[], places: readonly boolean[], items: readonly unknown[]): unknown[] {
  let next = 0;
  return plain.map((arg, i) => (places[i] ? items[next++] : arg));
}

/**
 * Makes a tensor op of a kernel that is written once for every device. The op is lazy, works under `jit`, and computes
 * all its results in one launch. It runs on the device of its tensors or, with none, on the default one.
 */
export function customKernel<Args extends unknown[], Result extends Outputs>(
  kernel: CustomKernel<Args, Result>,
): (...args: WithTensors<Args> & unknown[]) => WithTensors<Result> {
  // A cast, since the results have the form that `define` gave.
  return kernelOp(kernel, false) as (...args: unknown[]) => WithTensors<Result>;
}

/**
 * `customKernel` with no guard on any access to memory. An index that is out of range may read or overwrite another
 * tensor, so the caller must have checked every index that the kernel loads, as with `checkedIndices`.
 */
export const uncheckedKernel: typeof customKernel = (kernel) =>
  // A cast, as above.
  kernelOp(kernel, true) as (...args: unknown[]) => never;
