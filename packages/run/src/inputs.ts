// Checks what a program is given, and works out its dynamic sizes.
import { arrayTypeOf, DTypeError, type DTypeName, dtypes, type HostArray, toStorage } from "@weft/dtype";
import { dtypeOfArray, ShapeError } from "@weft/dtype/internal";
import type { Manifest, StoredValue } from "./file/format.js";
import { numberOf } from "./file/plans.js";

/** A tensor for a program. */
export interface Input<Data = HostArray | Uint8ClampedArray> {
  /** Its elements, row-major, in the typed array of its dtype: a `Uint8Array` for bool, a `Float32Array` for 16-bit floats. */
  readonly data: Data;
  readonly shape: readonly number[];
  /** If it is given, it must be the one that the program expects. */
  readonly dtype?: DTypeName;
}

/** What a program takes, gives or keeps under some name. */
export interface ValueInfo {
  readonly name: string;
  /** "number" for a plain whole number, which was declared with a `Dim`. */
  readonly dtype: DTypeName | "number";
  /** A size that is dynamic is the name of its `Dim`, or a formula of such names. A number has its `Dim` here. */
  readonly shape: readonly (number | string)[];
}

/** A value as a user sees it. */
export const infoOf = ({ name, dtype, shape }: StoredValue): ValueInfo => ({
  name,
  dtype,
  shape: shape.map((size) => (typeof size === "number" ? size : size.text)),
});

const listOf = (sizes: readonly unknown[]): string => `[${sizes.join(", ")}]`;

function refusalOf(caller: string, value: StoredValue): string {
  const { name, dtype, shape } = infoOf(value);
  return `${caller}: "${name}" must be ${dtype} ${listOf(shape)}, but`;
}

/** Throws if an object has a name that none of the values has. */
export function assertKnown(caller: string, given: object, values: readonly { readonly name: string }[]): void {
  const names = values.map(({ name }) => name);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined) throw new TypeError(`${caller}: "${unknown}" is none of ${listOf(names)}`);
}

/** The sizes that are given for a value, and its elements as they are stored. A number has no elements. */
export function unpack(
  caller: string,
  value: StoredValue,
  given: Input | number | undefined,
): [readonly number[], HostArray | undefined] {
  const refusal = (): string => refusalOf(caller, value);
  if (given === undefined) throw new TypeError(`${refusal()} is missing`);
  if (value.dtype === "number") {
    if (typeof given === "number") return [[given], undefined];
    throw new TypeError(`${refusal()} is not a number`);
  }
  const { data, shape, dtype = value.dtype }: Input = Object(given);
  const found = dtypeOfArray(data);
  if (!found || !Array.isArray(shape)) throw new TypeError(`${refusal()} is not { data: a typed array, shape }`);
  const wanted = dtypes[value.dtype];
  const isHalf = wanted.kind === "float" && wanted.bits === 16;
  const held = isHalf ? dtypes.float32 : wanted === dtypes.bool ? dtypes.uint8 : wanted;
  if (`${dtype}` !== value.dtype) throw new DTypeError(`${refusal()} is ${dtype}`);
  if (found !== held) throw new DTypeError(`${refusal()} its array is of ${found}, and not of ${held}`);
  if (shape.length !== value.shape.length || data.length !== shape.reduce((product, size) => product * size, 1)) {
    throw new ShapeError(`${refusal()} has ${data.length} elements and the shape ${listOf(shape)}`);
  }
  if (held !== wanted) return [shape, toStorage(wanted, data)];
  // A plain view, since a Node Buffer has methods of its own.
  return [shape, new (arrayTypeOf(wanted))(data.buffer, data.byteOffset, data.length)];
}

/** The words that say what the Dims are in a run. */
export function explain(variables: Readonly<Record<string, number>>): string {
  const values = Object.entries(variables).map(([name, value]) => `${name} is ${value}`);
  return values.length > 0 ? ` (in this call ${values.join(", ")})` : "";
}

/** Throws unless a value has the sizes that it must have. */
export function assertShape(
  caller: string,
  value: StoredValue,
  shape: readonly number[],
  variables: Readonly<Record<string, number>>,
): void {
  if (value.shape.every((size, axis) => numberOf(size, variables) === shape[axis])) return;
  throw new ShapeError(`${refusalOf(caller, value)} is ${listOf(shape)}${explain(variables)}`);
}

/** The value of each Dim, given the inputs' shapes. Throws if those do not suit the program. */
export function bindDims({ inputs, dims }: Manifest, shapes: readonly (readonly number[])[]): Record<string, number> {
  const variables: Record<string, number> = Object.create(null);
  for (const { name, min, max, input, axis, offset, factor } of dims) {
    const size = Math.floor((shapes[input][axis] - numberOf(offset, variables)) / numberOf(factor, variables));
    if (!(size >= min && size <= max)) {
      const found = `is ${listOf(shapes[input])}, and the Dim ${name} is from ${min} to ${max}`;
      throw new RangeError(`${refusalOf("run", inputs[input])} ${found}`);
    }
    variables[name] = size;
  }
  for (const [i, input] of inputs.entries()) assertShape("run", input, shapes[i], variables);
  return variables;
}
