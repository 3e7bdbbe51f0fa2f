// Checks on what a user passes to an op. Each takes the op's name first, for its error.

import { type DType, DTypeError, type DTypeName, isInteger } from "@weft/dtype";
import { resolveDType } from "@weft/dtype/internal";
import { ShapeError } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import { heldBy } from "../cell.js";
import { leastOf } from "../dim/arithmetic.js";
import { requireSizes, usable } from "../dim/conditions.js";
import { Dim, type SizeLike, type Sizes } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import { TraceError } from "../errors.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";

/** A dtype, or its name. */
export type DTypeLike = DType | DTypeName;

/** One dimension or several. A negative one counts from the end. */
export type Dims = number | readonly number[];

/** Whether the value is a bare object, as options are. Tensors, arrays and promises are not. */
export const isOptions = (value: unknown): boolean => Object.prototype.toString.call(value) === "[object Object]";

/** The items of an argument that may be one item or an array of them. */
export const listOf = <Item>(items: Item | readonly Item[]): readonly Item[] =>
  // A cast, since `Array.isArray` does not narrow a readonly array.
  Array.isArray(items) ? items : [items as Item];

/** A value as an error message shows it. */
export function show(value: unknown): string {
  if (Array.isArray(value)) {
    const items = sizesIn<unknown>(value)
      .slice(0, 12)
      .map((item) => (Array.isArray(item) ? "[...]" : show(item)));
    return `[${items.join(", ")}${value.length > items.length ? ", ..." : ""}]`;
  }
  if (typeof value === "string") return `"${value}"`;
  return isOptions(value) ? `{ ${Object.keys(Object(value)).join(", ")} }` : String(value);
}

/** The options without those that are null, which stands for Python's None. Throws at a key that is not in `keys`. */
export function readOptions<Options extends object>(
  name: string,
  options: Options | undefined,
  keys: readonly (keyof Options & string)[],
): { [Key in keyof Options]?: NonNullable<Options[Key]> } {
  if (options === undefined || options === null) return {};
  const known = keys.length > 0 ? `its options are ${keys.join(", ")}` : "it has no options";
  if (!isOptions(options))
    throw new TypeError(`${name}: expected an options object, but got ${show(options)}; ${known}`);
  const entries = Object.entries(options);
  for (const [key] of entries) {
    if (!keys.some((allowed) => allowed === key)) throw new TypeError(`${name}: unknown option "${key}"; ${known}`);
  }
  // A cast, since `fromEntries` forgets which value belongs to which key.
  return Object.fromEntries(entries.filter(([, value]) => value !== null)) as object;
}

/** Sorts out `(value, options)` where the value may be null, or left out so that the options take its place. */
export function optionalBefore<Value, Options extends object>(
  value: Value | NoInfer<Options> | null | undefined,
  options: Options | undefined,
): [Value | undefined, Options | undefined] {
  // Casts, since `isOptions` cannot be a type guard for every type of options.
  if (isOptions(value) && options === undefined) return [undefined, value as Options];
  return [(value ?? undefined) as Value | undefined, options];
}

/** A positional argument that may be null or left out, for an op that has no options. */
export function optional<Value>(name: string, value: Value | null | undefined): Value | undefined {
  const [given, options] = optionalBefore<Value, object>(value, undefined);
  readOptions(name, options, []);
  return given;
}

/**
 * Throws if a call gave more than `count` arguments, which JavaScript would ignore. Null and empty options count for
 * nothing. A method passes its tensor, so that an unusable one is reported first.
 */
export function assertNoExtra(name: string, args: ArrayLike<unknown>, count: number, receiver?: Tensor): void {
  if (args.length <= count) return;
  if (receiver) heldBy(receiver, name);
  const extra = Array.from(args).slice(count);
  // `map` and `reduce` add a position and their array, as in `tensors.map(relu)`.
  if (extra.length === 2 && typeof extra[0] === "number" && Array.isArray(extra[1]) && extra[0] in extra[1]) return;
  for (const value of extra) {
    if (value === undefined || value === null) continue;
    const hint = typeof value === "number" ? "; a shape or a list of dims is one array" : "";
    if (!isOptions(value)) throw new TypeError(`${name}: there is an argument too many: ${show(value)}${hint}`);
    const [key] = Object.keys(value);
    if (key !== undefined) throw new TypeError(`${name}: unknown option "${key}", in an argument too many`);
  }
}

/** Throws for a Dim, where an op can take only a number. */
function assertFixed(name: string, label: string, value: unknown): void {
  if (value instanceof Dim)
    throw new TraceError(`${name}: ${label} must be a fixed number, but is the dynamic size ${value}`);
}

/** The value, which must be a number from `min` to `max`. */
export function realNumber(name: string, label: string, value: unknown, min = -Infinity, max = Infinity): number {
  if (typeof value !== "number") {
    assertFixed(name, label, value);
    throw new TypeError(`${name}: ${label} must be a number, but is ${show(value)}`);
  }
  if (value >= min && value <= max && Number.isFinite(value)) return value;
  const range = max < Infinity ? `from ${min} to ${max}` : min > -Infinity ? `finite and at least ${min}` : "finite";
  throw new RangeError(`${name}: ${label} must be ${range}, but is ${show(value)}`);
}

/** The value, which must be a whole number of at least `min`. */
export function wholeNumber(name: string, label: string, value: unknown, min = -Infinity): number {
  if (typeof value !== "number" || !Number.isInteger(value)) {
    assertFixed(name, label, value);
    throw new TypeError(`${name}: ${label} must be a whole number, but is ${show(value)}`);
  }
  if (value < min) throw new RangeError(`${name}: ${label} must be at least ${min}, but is ${show(value)}`);
  return value + 0;
}

/** A copy of the value, which must be an array of whole numbers. */
export function wholeNumbers(name: string, label: string, value: unknown): number[] {
  const copy = Array.isArray(value) ? [...value] : undefined;
  if (copy?.every(Number.isInteger)) return copy.map((item) => item + 0);
  for (const item of copy ?? []) assertFixed(name, `each of ${label}`, item);
  throw new TypeError(`${name}: ${label} must be an array of whole numbers, but is ${show(value)}`);
}

/** The value, which must be a whole number or a Dim, and at least `min`. */
export function sizeArgument(name: string, label: string, value: unknown, min = -Infinity): SizeLike {
  if (!(value instanceof Dim)) return wholeNumber(name, label, value, min);
  const size = usable(name, value);
  requireSizes(min, "<=", size, () => new RangeError(`${name}: ${label} must be at least ${min}, but is ${size}`));
  return size;
}

/** A copy of the value, which must be an array of whole numbers and Dims, or a tensor's shape. */
export function sizeArguments(name: string, label: string, value: unknown): SizeLike[] {
  const items = Array.isArray(value) ? [...sizesIn<unknown>(value)] : undefined;
  if (items?.every((item): item is SizeLike => Number.isInteger(item) || item instanceof Dim)) {
    return items.map((item) => (typeof item === "number" ? item + 0 : usable(name, item)));
  }
  throw new TypeError(`${name}: ${label} must be an array of whole numbers, but is ${show(value)}`);
}

/** The value, which must be one of the choices. */
export function choice<T>(name: string, label: string, value: T, choices: readonly NoInfer<T>[]): T {
  if (choices.includes(value)) return value;
  throw new RangeError(`${name}: ${label} must be one of ${choices.map(show).join(", ")}, but is ${show(value)}`);
}

/** The value, which must be a boolean. Left out, it is false. */
export function flag(name: string, label: string, value: unknown = false): boolean {
  if (typeof value === "boolean") return value;
  throw new TypeError(`${name}: ${label} must be true or false, but is ${show(value)}`);
}

/** A copy of the value, which must be a shape. */
export function shapeArgument(name: string, value: unknown): SizeLike[] {
  const shape = sizeArguments(name, "the shape", value);
  const refusal = (): Error => new ShapeError(`${name}: the shape ${show(shape)} has a negative size`);
  for (const size of shape) requireSizes(0, "<=", size, refusal);
  if (!Number.isSafeInteger(elementsOf(shape.map((size) => Math.max(leastOf(size), 0))))) {
    throw new ShapeError(`${name}: the shape ${show(shape)} has more than 2^53 elements`);
  }
  return shape;
}

/** `shapeArgument` for data that is there already, whose sizes cannot be dynamic. */
export const fixedShapeArgument = (name: string, value: unknown): number[] =>
  wholeNumbers(name, "the shape", shapeArgument(name, value));

/** The dtype, which must be one that a tensor can have. */
export function dtypeArgument(name: string, value: DTypeLike): DType {
  const dtype = resolveDType(value, name);
  if (dtype.bits === 0 || dtype.lanes > 1) throw new DTypeError(`${name}: a tensor cannot hold ${dtype}`);
  return dtype;
}

/** The shape of a tensor, which must be usable. */
export const shapeOf = (name: string, tensor: Tensor): readonly number[] => heldBy(tensor, name).shape;

/** The sizes of a tensor, which must be usable. Unlike its shape, they may be dynamic. */
export const sizesOf = (name: string, tensor: Tensor): Sizes => heldBy(tensor, name).sizes;

/** A dimension of a usable tensor, counted from the start. As in PyTorch, a tensor with none takes 0 and -1. */
export function axisOf(name: string, tensor: Tensor, dim: unknown, rank = shapeOf(name, tensor).length): number {
  const [given, count] = [wholeNumber(name, "dim", dim), Math.max(rank, 1)];
  if (given >= -count && given < count) return given < 0 ? given + count : given;
  throw new ShapeError(`${name}: dim ${given} is outside ${-count} to ${count - 1}, for a ${tensor}`);
}

/** `axisOf` for an op that refuses a tensor with no dimensions. */
export function existingAxis(name: string, x: Tensor, dim: number): number {
  if (shapeOf(name, x).length === 0) throw new ShapeError(`${name}: a ${x} has no dim ${show(dim)}`);
  return axisOf(name, x, dim);
}

/** Distinct dimensions of a usable tensor, counted from the start. A tensor with no dimensions gives none. */
export function axesOf(name: string, tensor: Tensor, dims: Dims): number[] {
  const rank = shapeOf(name, tensor).length;
  const axes = Array.from(listOf(dims), (dim) => axisOf(name, tensor, dim));
  if (new Set(axes).size < axes.length) throw new ShapeError(`${name}: ${show(dims)} repeats a dim of a ${tensor}`);
  return rank === 0 ? [] : axes;
}

/** Throws unless the tensor is usable and its dtype is of the kind. */
export function assertKind(
  name: string,
  label: string,
  tensor: Tensor,
  kind: "float" | "bool" | "numeric" | "integer",
): void {
  const { dtype } = heldBy(tensor, name);
  if (kind === "numeric" ? dtype.kind !== "bool" : kind === "integer" ? isInteger(dtype) : dtype.kind === kind) return;
  throw new DTypeError(`${name}: ${label} must be ${kind}, but is a ${tensor}`);
}

/** Throws unless the tensors are usable, on one device and of one dtype. Those that are undefined are skipped. */
export function assertSameType(name: string, first: Tensor, ...others: readonly (Tensor | undefined)[]): void {
  const given = others.filter((other) => other !== undefined);
  deviceOf(name, [first, ...given]);
  const odd = given.find(({ dtype }) => dtype !== first.dtype);
  if (odd) throw new DTypeError(`${name}: a ${first} and a ${odd} differ in dtype; cast one with to()`);
}
