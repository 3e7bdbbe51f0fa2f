// Ops that make a tensor from a description of its elements.
import type { Device } from "@weft/codegen";
import { type DType, DTypeError, dtypes, isInteger, toStorage } from "@weft/dtype";
import { isBigInt } from "@weft/dtype/internal";
import { elementsOf } from "@weft/uop/internal";
import { setRequiresGrad } from "../autograd/tape.js";
import { heldBy } from "../cell.js";
import { assertFits, resolveDevice } from "../device/devices.js";
import { iota, upload } from "../primitive.js";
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
  wholeNumber,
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
  shape: readonly number[],
  defaultType: DType,
  options: CreationOptions,
  make: (device: Device, dtype: DType) => Tensor,
): Tensor {
  const [device, dtype] = [resolveDevice(options.device, name), dtypeArgument(name, options.dtype ?? defaultType)];
  const requiresGrad = flag(name, "requiresGrad", options.requiresGrad);
  assertFits(device, dtype, elementsOf(shape), name);
  return composite(() => {
    const result = make(device, dtype);
    setRequiresGrad(result, requiresGrad, name);
    return result;
  });
}

function repeat(name: string, sizes: readonly number[], value: ScalarLike, options?: CreationOptions): Tensor {
  const shape = shapeArgument(name, sizes);
  const natural = typeof value === "boolean" ? dtypes.bool : typeof value === "bigint" ? dtypes.int64 : dtypes.float32;
  return create(name, shape, natural, readOptions(name, options, CREATION_KEYS), (device, dtype) =>
    filled(device, dtype, shape, elementFor(name, dtype, value)),
  );
}

/** A tensor of one value. Unless a dtype is given, a number makes float32, a boolean bool and a bigint int64. */
export function full(shape: readonly number[], value: ScalarLike, options?: CreationOptions): Tensor {
  assertNoExtra("full", arguments, 3);
  return repeat("full", shape, value, options);
}

/** A tensor of zeros, in float32 unless a dtype is given. */
export function zeros(shape: readonly number[], options?: CreationOptions): Tensor {
  assertNoExtra("zeros", arguments, 2);
  return repeat("zeros", shape, 0, options);
}

/** A tensor of ones, in float32 unless a dtype is given. */
export function ones(shape: readonly number[], options?: CreationOptions): Tensor {
  assertNoExtra("ones", arguments, 2);
  return repeat("ones", shape, 1, options);
}

/** The options of `arange`. */
export interface ArangeOptions extends CreationOptions {
  /** The distance from each element to the next: 1 unless given. */
  readonly step?: number;
}

/** The numbers from `start`, or 0, up to but without `end`. Whole numbers make int32, and others float32. */
export function arange(end: number, options?: ArangeOptions): Tensor;
export function arange(start: number, end: number, options?: ArangeOptions): Tensor;
export function arange(first: number, second?: number | ArangeOptions, third?: ArangeOptions): Tensor {
  assertNoExtra("arange", arguments, 3);
  const [stop, given] = optionalBefore<number, ArangeOptions>(second, third);
  const options = readOptions("arange", given, ["step", ...CREATION_KEYS]);
  const start = realNumber("arange", "start", stop === undefined ? 0 : first);
  const end = realNumber("arange", "end", stop ?? first);
  const step = realNumber("arange", "step", options.step ?? 1);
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
    const counted = iota(device, dtypes.int32, length);
    const scaled = step === 1 ? counted : alu("MUL", counted, step);
    const shifted = start === 0 ? scaled : alu("ADD", scaled, start);
    return cast(noteBounds(shifted, [Math.min(...ends), Math.max(...ends)]), dtype);
  });
}

/** The options of `eye`. */
export interface EyeOptions extends CreationOptions {
  /** The number of columns, which is that of the rows unless given. */
  readonly m?: number;
}

/** A matrix with ones on its diagonal and zeros elsewhere, in float32 unless a dtype is given. */
export function eye(n: number, options?: EyeOptions): Tensor {
  assertNoExtra("eye", arguments, 2);
  const read = readOptions("eye", options, ["m", ...CREATION_KEYS]);
  const shape = [wholeNumber("eye", "n", n, 0), wholeNumber("eye", "m", read.m ?? n, 0)];
  return create("eye", shape, dtypes.float32, read, (device, dtype) =>
    cast(positions(device, shape, 0).eq(positions(device, shape, 1)), dtype),
  );
}

/** `steps` evenly spaced numbers from `start` to `end`, both included, in float32 unless a dtype is given. */
export function linspace(start: number, end: number, steps: number, options?: CreationOptions): Tensor {
  assertNoExtra("linspace", arguments, 4);
  const [first, last] = [realNumber("linspace", "start", start), realNumber("linspace", "end", end)];
  const length = wholeNumber("linspace", "steps", steps, 0);
  return create(
    "linspace",
    [length],
    dtypes.float32,
    readOptions("linspace", options, CREATION_KEYS),
    (device, dtype) => {
      if (dtype === dtypes.bool && length > 1) throw new DTypeError("linspace: cannot count in bool");
      // As in PyTorch, the ends are cast before the step is found, and each half counts from its own end.
      const [from, to] = [first, last].map((value) => {
        elementFor("linspace", dtype, value);
        return isInteger(dtype) ? Math.trunc(value) : value;
      });
      const step = (to - from) / Math.max(length - 1, 1);
      const at = (i: number): number => (i === 0 || i < length >> 1 ? from + i * step : to - (length - 1 - i) * step);
      const values = Float64Array.from({ length }, (_, i) => at(i));
      return upload(device, dtype, [length], toStorage(dtype, values), "linspace");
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
export function empty(shape: readonly number[], options?: CreationOptions): Tensor {
  assertNoExtra("empty", arguments, 2);
  return repeat("empty", shape, 0, options);
}

/** `empty` with the shape of `x`, and its dtype and device unless others are given. */
export function emptyLike(x: Tensor, options?: CreationOptions): Tensor {
  assertNoExtra("emptyLike", arguments, 2);
  return repeatLike("emptyLike", x, 0, options);
}
