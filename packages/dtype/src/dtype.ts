// The types themselves. Each exists once, so types compare with `===`.
import { DTypeError } from "./errors.js";

/** What sort of value a type holds. A vector type has the kind of its lanes. */
export type DTypeKind = "bool" | "signed" | "unsigned" | "float" | "index" | "pointer" | "void";

/** A scalar, vector or pointer type. Get one from `dtypes`, `vectorOf` or `pointerTo`. */
export class DType {
  /** The type of one lane, or of what a pointer points at. A scalar type is its own element. */
  declare readonly element: DType;

  constructor(
    readonly name: string,
    readonly kind: DTypeKind,
    /** The bits that one lane takes in memory: 8 for bool, and 0 for types that are never stored. */
    readonly bits: number,
    /** How many values a vector holds; 1 for every other type. */
    readonly lanes = 1,
    element?: DType,
  ) {
    // Not enumerable, so that logging or serialising a type meets no cycle.
    Object.defineProperty(this, "element", { value: element ?? this });
  }

  toString(): string {
    return this.name;
  }
}

/** The type of `dtypes.index`. It lets results on indices be typed as numbers. Any `DType` may be assigned to it. */
export interface IndexDType extends DType {
  /** Only a type. */
  readonly isIndex?: true;
}

/** `Then` if a dtype or a node is known to be `index`, and otherwise `Else`. Nothing is known of `any`. */
export type IfIndex<T, Then, Else> = string extends keyof T ? Else : "isIndex" extends keyof T ? Then : Else;

/** Each scalar type's kind and bits, and the array that stores it. */
export const scalars = {
  bool: ["bool", 8, Uint8Array],
  int8: ["signed", 8, Int8Array],
  int16: ["signed", 16, Int16Array],
  int32: ["signed", 32, Int32Array],
  int64: ["signed", 64, BigInt64Array],
  uint8: ["unsigned", 8, Uint8Array],
  uint16: ["unsigned", 16, Uint16Array],
  uint32: ["unsigned", 32, Uint32Array],
  uint64: ["unsigned", 64, BigUint64Array],
  float16: ["float", 16, Uint16Array],
  bfloat16: ["float", 16, Uint16Array],
  float32: ["float", 32, Float32Array],
  float64: ["float", 64, Float64Array],
  index: ["index", 0],
  void: ["void", 0],
} as const;

/** The name of a scalar type. */
export type DTypeName = keyof typeof scalars;

function scalarTypes(): Readonly<Record<DTypeName, DType>> {
  const entries = Object.entries(scalars).map(([name, [kind, bits]]) => [name, new DType(name, kind, bits)]);
  return Object.freeze(Object.fromEntries(entries));
}

/**
 * Every scalar type by name. `index` is a mathematical integer for sizes and addresses, which never wraps;
 * `void` is the type of a node that has no value, such as a store.
 */
export const dtypes: { readonly [Name in DTypeName]: Name extends "index" ? IndexDType : DType } =
  /* @__PURE__ */ scalarTypes();

const derivedTypes = /* @__PURE__ */ new Map<string, DType>();

function derived(name: string, kind: DTypeKind, bits: number, lanes: number, element: DType): DType {
  let type = derivedTypes.get(name);
  if (!type) {
    type = new DType(name, kind, bits, lanes, element);
    derivedTypes.set(name, type);
  }
  return type;
}

const isScalar = (type: DType): boolean => type.element === type && type.kind !== "void";

/** The type of `lanes` values of a scalar type. One lane is the scalar type itself. */
export function vectorOf(element: DType, lanes: number): DType {
  if (lanes === 1) return element;
  if (!isScalar(element) || !Number.isInteger(lanes) || lanes < 1) {
    throw new DTypeError(`vectorOf: cannot make a vector of ${lanes} lanes of ${element}`);
  }
  return derived(`${element.name}x${lanes}`, element.kind, element.bits, lanes, element);
}

/** The type of a buffer of a scalar type. */
export function pointerTo(element: DType): DType {
  if (!isScalar(element)) throw new DTypeError(`pointerTo: a buffer holds scalars, not ${element}`);
  return derived(`${element.name}*`, "pointer", 0, 1, element);
}

/** The type itself, given a type or its name. `caller` names the function in the error. */
export function resolveDType(type: DType | DTypeName, caller: string): DType {
  if (type instanceof DType) return type;
  if (typeof type === "string" && Object.hasOwn(dtypes, type)) return dtypes[type];
  if (typeof type === "object" && type !== null && "lanes" in type) {
    throw new DTypeError(`${caller}: this dtype comes from a second copy of @weft/dtype; install one version of weft`);
  }
  const known = Object.values(dtypes).filter(({ bits }) => bits > 0);
  throw new DTypeError(`${caller}: ${String(type)} is not a dtype; use one of ${known.join(", ")}`);
}

/** Whether the type is a machine integer or `index`. */
export const isInteger = ({ kind }: DType): boolean => kind === "signed" || kind === "unsigned" || kind === "index";

/** Whether the type's values are bigints, as those of the 64-bit integers are. */
export const isBigInt = (type: DType): boolean => type.bits === 64 && type.kind !== "float";

/** The name under which `dtypes` has a scalar type. */
export const nameOf = ({ name }: DType): DTypeName =>
  // A cast, since only the names of vectors and pointers are not among those.
  name as DTypeName;
