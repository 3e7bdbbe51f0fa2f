// Ops that make a tensor from a description of its elements.

import type { Device } from "@weft/codegen";
import { type DType, DTypeError, dtypes, type HostArray, isInteger, toStorage } from "@weft/dtype";
import { isBigInt } from "@weft/dtype/internal";
import { elementsOf } from "@weft/uop/internal";
import { setRequiresGrad } from "../autograd/tape.js";
import { heldBy } from "../cell.js";
import { assertFits, resolveDevice } from "../device/devices.js";
import { leastOf, mostOf, sizeAdd, sizeCeilDiv, sizeMax, sizeMul, sizeSub } from "../dim/arithmetic.js";
import { requireSizes, usable } from "../dim/conditions.js";
import { Dim, type SizeLike, type Sizes } from "../dim/dim.js";
import { TraceError } from "../errors.js";
import { hostInput, iota, upload } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import {
  assertNoExtra,
  type DTypeLike,
  dtypeArgument,
  flag,
  optionalBefore,
  readOptions,
  realNumber,
  shapeArgument,
  sizeArgument,
} from "./arguments.js";
import { alu, cast, filled, noteBounds, positions } from "./nodes.js";
import { elementFor, type ScalarLike } from "./promotion.js";
import { composite } from "./scope.js";

/** The options of every op that makes a tensor from nothing. */
export interface CreationOptions {
  readonly dtype?: DTypeLike;
  /** Where the tensor lives: the default device unless given. */
  readonly device?: Device;
  /** Makes the tensor a leaf, for which `backward` computes a gradient. */
  readonly requiresGrad?: boolean;
}

/** The keys of `CreationOptions`. */
export const CREATION_KEYS = ["dtype", "device", "requiresGrad"] as const;

/** Has `make` build a tensor as the options say, after checking that the device has room for it. */
export function create(
  name: string,
  shape: Sizes,
  defaultType: DType,
  options: CreationOptions,
  make: (device: Device, dtype: DType) => Tensor,
): Tensor {
  const [device, dtype] = [resolveDevice(options.device, name), dtypeArgument(name, options.dtype ?? defaultType)];
  const requiresGrad = flag(name, "requiresGrad", options.requiresGrad);
  assertFits(device, dtype, elementsOf(shape.map((size) => Math.max(leastOf(size), 0))), name);
  return composite(() => {
    const result = make(device, dtype);
    setRequiresGrad(result, requiresGrad, name);
    return result;
  });
}

function repeat(name: string, sizes: Sizes, value: ScalarLike, options?: CreationOptions): Tensor {
  const shape = shapeArgument(name, sizes);
  const natural = typeof value === "boolean" ? dtypes.bool : typeof value === "bigint" ? dtypes.int64 : dtypes.float32;
  return create(name, shape, natural, readOptions(name, options, CREATION_KEYS), (device, dtype) =>
    filled(device, dtype, shape, elementFor(name, dtype, value)),
  );
}

/** A tensor of one value. Unless a dtype is given, a number makes float32, a boolean bool and a bigint int64. */
export function full(shape: Sizes, value: ScalarLike, options?: CreationOptions): Tensor {
  assertNoExtra("full", arguments, 3);
  return repeat("full", shape, value, options);
}

/** A tensor of zeros, in float32 unless a dtype is given. */
export function zeros(shape: Sizes, options?: CreationOptions): Tensor {
  assertNoExtra("zeros", arguments, 2);
  return repeat("zeros", shape, 0, options);
}

/** A tensor of ones, in float32 unless a dtype is given. */
export function ones(shape: Sizes, options?: CreationOptions): Tensor {
  assertNoExtra("ones", arguments, 2);
  return repeat("ones", shape, 1, options);
}

/** The options of `arange`. */
export interface ArangeOptions extends CreationOptions {
  /** The distance from each element to the next: 1 unless given. */
  readonly step?: number;
}

/** `length` int32 numbers, a `step` apart. */
function progression(device: Device, start: SizeLike, step: number, length: SizeLike): Tensor {
  const counted = iota(device, dtypes.int32, length);
  const scaled = step === 1 ? counted : alu("MUL", counted, step);
  return start === 0 ? scaled : alu("ADD", scaled, start);
}

/** `arange` with a dynamic end, or two. */
function dynamicRange(start: SizeLike, end: SizeLike, step: number, options: CreationOptions): Tensor {
  if (![leastOf(start), leastOf(end), step].every((value) => (value | 0) === value)) {
    throw new TraceError(
      `arange: with a dynamic size, ${start}, ${end} and the step ${step} must all be int32; scale the result instead`,
    );
  }
  const refusal = (): Error => new RangeError(`arange: a step of ${step} does not lead from ${start} to ${end}`);
  if (step === 0) throw refusal();
  const distance = step > 0 ? sizeSub(end, start) : sizeSub(start, end);
  requireSizes(0, "<=", distance, refusal);
  const length = sizeCeilDiv(distance, Math.abs(step));
  const last = sizeAdd(start, sizeMul(sizeMax(sizeSub(length, 1), 0), step));
  return create("arange", [length], dtypes.int32, options, (device, dtype) => {
    if (dtype === dtypes.bool) throw new DTypeError("arange: cannot count in bool");
    for (const type of [dtypes.int32, dtype]) for (const value of [start, last]) elementFor("arange", type, value);
    const bounds = [Math.min(leastOf(start), leastOf(last)), Math.max(mostOf(start), mostOf(last))] as const;
    return cast(noteBounds(progression(device, start, step, length), bounds), dtype);
  });
}

/** The numbers from `start`, or 0, up to but without `end`. Whole numbers make int32, and others float32. */
export function arange(end: SizeLike, options?: ArangeOptions): Tensor;
export function arange(start: SizeLike, end: SizeLike, options?: ArangeOptions): Tensor;
export function arange(first: SizeLike, second?: SizeLike | ArangeOptions, third?: ArangeOptions): Tensor {
  assertNoExtra("arange", arguments, 3);
  const [stop, given] = optionalBefore<SizeLike, ArangeOptions>(second, third);
  const options = readOptions("arange", given, ["step", ...CREATION_KEYS]);
  const bound = (label: string, value: SizeLike): SizeLike =>
    value instanceof Dim ? usable("arange", value) : realNumber("arange", label, value);
  const start = bound("start", stop === undefined ? 0 : first);
  const end = bound("end", stop ?? first);
  const step = realNumber("arange", "step", options.step ?? 1);
  if (typeof start !== "number" || typeof end !== "number") return dynamicRange(start, end, step, options);
  if (step === 0 || (end - start) / step < 0) {
    throw new RangeError(`arange: a step of ${step} does not lead from ${start} to ${end}`);
  }
  const length = Math.abs(Math.ceil((end - start) / step));
  const isWhole = [start, end, step].every(Number.isInteger);
  return create("arange", [length], isWhole ? dtypes.int32 : dtypes.float32, options, (device, dtype) => {
    if (dtype === dtypes.bool) throw new DTypeError("arange: cannot count in bool");
    const at = (i: number): number => start + i * step;
    const ends = length > 0 ? [start, at(length - 1)] : [];
    for (const value of ends) elementFor("arange", dtype, value);
    if ([step, ...ends].some((value) => (value | 0) !== value)) {
      // PyTorch computes each element in float64, which not every device has, or else in int64.
      const values =
        isWhole && isBigInt(dtype)
          ? Array.from({ length }, (_, i) => BigInt(start) + BigInt(i) * BigInt(step))
          : Float64Array.from({ length }, (_, i) => at(i));
      return upload(device, dtype, [length], toStorage(dtype, values), "arange");
    }
    return cast(noteBounds(progression(device, start, step, length), [Math.min(...ends), Math.max(...ends)]), dtype);
  });
}

/** The options of `eye`. */
export interface EyeOptions extends CreationOptions {
  /** The number of columns, which is that of the rows unless given. */
  readonly m?: SizeLike;
}

/** A matrix with ones on its diagonal and zeros elsewhere, in float32 unless a dtype is given. */
export function eye(n: SizeLike, options?: EyeOptions): Tensor {
  assertNoExtra("eye", arguments, 2);
  const read = readOptions("eye", options, ["m", ...CREATION_KEYS]);
  const shape = [sizeArgument("eye", "n", n, 0), sizeArgument("eye", "m", read.m ?? n, 0)];
  return create("eye", shape, dtypes.float32, read, (device, dtype) =>
    cast(positions(device, shape, 0).eq(positions(device, shape, 1)), dtype),
  );
}

/** As in PyTorch, each half counts from its own end. */
function evenlySpaced(dtype: DType, from: number, to: number, length: number): HostArray {
  const step = (to - from) / Math.max(length - 1, 1);
  const at = (i: number): number => (i === 0 || i < length >> 1 ? from + i * step : to - (length - 1 - i) * step);
  return toStorage(
    dtype,
    Float64Array.from({ length }, (_, i) => at(i)),
  );
}

/** `steps` evenly spaced numbers from `start` to `end`, both included, in float32 unless a dtype is given. */
export function linspace(start: number, end: number, steps: SizeLike, options?: CreationOptions): Tensor {
  assertNoExtra("linspace", arguments, 4);
  const [first, last] = [realNumber("linspace", "start", start), realNumber("linspace", "end", end)];
  const length = sizeArgument("linspace", "steps", steps, 0);
  return create(
    "linspace",
    [length],
    dtypes.float32,
    readOptions("linspace", options, CREATION_KEYS),
    (device, dtype) => {
      if (dtype === dtypes.bool && mostOf(length) > 1) throw new DTypeError("linspace: cannot count in bool");
      // As in PyTorch, the ends are cast before the step is found.
      const [from, to] = [first, last].map((value) => {
        elementFor("linspace", dtype, value);
        return isInteger(dtype) ? Math.trunc(value) : value;
      });
      if (typeof length === "number")
        return upload(device, dtype, [length], evenlySpaced(dtype, from, to, length), "linspace");
      return hostInput(device, dtype, length, (numberOf) => evenlySpaced(dtype, from, to, numberOf(length)));
    },
  );
}

/** The options for making a tensor with the dtype and the device of `x`, unless they name others. */
export function optionsLike(name: string, x: Tensor, options: CreationOptions | undefined): CreationOptions {
  const { dtype, device } = heldBy(x, name);
  const read = readOptions(name, options, CREATION_KEYS);
  return { ...read, dtype: read.dtype ?? dtype, device: read.device ?? device };
}

function repeatLike(name: string, x: Tensor, value: ScalarLike, options: CreationOptions | undefined): Tensor {
  const like = optionsLike(name, x, options);
  return repeat(name, x.shape, value, like);
}

/** A tensor of one value with the shape of `x`, and its dtype and device unless others are given. */
export function fullLike(x: Tensor, value: ScalarLike, options?: CreationOptions): Tensor {
  assertNoExtra("fullLike", arguments, 3);
  return repeatLike("fullLike", x, value, options);
}

/** Zeros with the shape of `x`, and its dtype and device unless others are given. */
export function zerosLike(x: Tensor, options?: CreationOptions): Tensor {
  assertNoExtra("zerosLike", arguments, 2);
  return repeatLike("zerosLike", x, 0, options);
}

/** Ones with the shape of `x`, and its dtype and device unless others are given. */
export function onesLike(x: Tensor, options?: CreationOptions): Tensor {
  assertNoExtra("onesLike", arguments, 2);
  return repeatLike("onesLike", x, 1, options);
}

/** A tensor whose elements are yet to be written. They are zeros, which take no memory. */
export function empty(shape: Sizes, options?: CreationOptions): Tensor {
  assertNoExtra("empty", arguments, 2);
  return repeat("empty", shape, 0, options);
}

/** `empty` with the shape of `x`, and its dtype and device unless others are given. */
export function emptyLike(x: Tensor, options?: CreationOptions): Tensor {
  assertNoExtra("emptyLike", arguments, 2);
  return repeatLike("emptyLike", x, 0, options);
}
