// The arguments and results of a jitted function: tensors and plain values, in nested arrays and objects.

import { isGradEnabled } from "../autograd/mode.js";
import { cellOf, isTensor } from "../cell.js";
import { Dim, type SizeLike } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import { TraceError } from "../errors.js";
import type { Tensor } from "../tensor.js";
import type { StandIns } from "./dynamic.js";
import { isObject, isPlainObject } from "./objects.js";
import { gradientRole } from "./trace.js";

const MAX_NESTING = 64;

/** The key of the method by which a `Container` gives its tree. */
export const contents: unique symbol = /* @__PURE__ */ Symbol("contents");

/** The key of the method by which a `Container` makes one like itself that holds another tree. */
export const withContents: unique symbol = /* @__PURE__ */ Symbol("withContents");

/** An instance that passes into and out of a jitted function as the tree that it holds, and not by its identity. */
export interface Container<Tree = unknown> {
  [contents](): Tree;
  [withContents](tree: Tree): Container<Tree>;
}

/** Whether a value is a `Container`. */
export const isContainer = (value: unknown): value is Container => isObject(value) && contents in value;

function deeper(depth: number): number {
  if (depth < MAX_NESTING) return depth + 1;
  throw new TraceError(`jit: arguments and results may nest ${MAX_NESTING} deep; does one contain itself?`);
}

/**
 * A copy of a tree in which each tensor is replaced, and with `resolve` each Dim. `copies`, if given, gets the one copy
 * of each array and object.
 */
export function mapTensors<Tree>(
  tree: Tree,
  replace: (tensor: Tensor) => Tensor,
  copies?: Map<object, object>,
  resolve?: (size: Dim) => SizeLike,
): Tree {
  const copy = (item: unknown, depth: number): unknown => {
    if (isTensor(item, "jit")) return replace(item);
    if (resolve && item instanceof Dim) return resolve(item);
    if (isContainer(item)) return item[withContents](mapTensors(item[contents](), replace, undefined, resolve));
    if (!Array.isArray(item) && !isPlainObject(item)) return item;
    const made =
      copies?.get(item) ??
      (Array.isArray(item)
        ? sizesIn<unknown>(item).map((child) => copy(child, deeper(depth)))
        : Object.fromEntries(Object.entries(item).map(([key, child]) => [key, copy(child, deeper(depth))])));
    copies?.set(item, made);
    return made;
  };
  // A cast, since the copy has the tree's own structure.
  return copy(tree, 0) as Tree;
}

const identities = /* @__PURE__ */ new WeakMap<object, number>();
let identityCount = 0;

/** A number that is the same just for the same object. */
export function identityOf(object: object): number {
  const known = identities.get(object);
  if (known === undefined) identities.set(object, identityCount);
  return known ?? identityCount++;
}

/** What a call's arguments are like. */
export interface Signature {
  /** The distinct tensors among them. */
  readonly tensors: readonly Tensor[];
  /** Everything but the numbers. */
  readonly form: string;
  readonly numbers: string;
}

const hasIdentity = (value: unknown): value is object => isObject(value) || typeof value === "function";

/** Two calls with the same form and numbers can share a trace. Instances, functions and `self` count by identity. */
export function signatureOf(args: readonly unknown[], self: unknown, standIns?: StandIns): Signature {
  const positions = new Map<Tensor, number>();
  const containers = new Map<object, number>();
  let numbers = "";

  function describe(item: unknown, depth: number): string {
    if (isTensor(item, "jit")) {
      const cell = cellOf(item, "jit");
      if (positions.has(item)) return `=${positions.get(item)}`;
      positions.set(item, positions.size);
      const { dtype, device } = cell.value;
      // It runs at each call, and joining an array is several times slower.
      let sizes = "";
      for (const size of standIns?.tensors.get(item) ?? cell.value.sizes)
        sizes += typeof size === "number" ? `${size},` : `#${identityOf(size)},`;
      return `${dtype.name}[${sizes}]@${identityOf(device)}/${gradientRole(cell)}`;
    }
    if (isContainer(item)) return `<${describe(item[contents](), deeper(depth))}>`;
    if (Array.isArray(item) || isPlainObject(item)) {
      // A write to one that is given twice shows in both places.
      if (containers.has(item)) return `^${containers.get(item)}`;
      const dims = standIns?.numbers.get(item);
      let text = "";
      if (Array.isArray(item)) {
        const children = sizesIn<unknown>(item);
        for (let i = 0; i < children.length; i++)
          text += i in children ? `${describe(dims?.[i] ?? children[i], deeper(depth))},` : ",";
      } else {
        // A key's length says where it ends, whatever is in it.
        for (const key of Object.keys(item))
          text += `${key.length}:${key}${describe(dims?.[key] ?? item[key], deeper(depth))},`;
      }
      containers.set(item, containers.size);
      return Array.isArray(item) ? `[${text}]` : `{${text}}`;
    }
    if (ArrayBuffer.isView(item) || typeof item === "symbol") {
      throw new TraceError("jit: an argument is a typed array or a symbol, which no trace can follow; pass a tensor");
    }
    if (typeof item === "number" || typeof item === "bigint") {
      numbers += `${Object.is(item, -0) ? "-0" : item} `;
      return typeof item;
    }
    if (typeof item === "string") return JSON.stringify(item);
    return hasIdentity(item) ? `#${identityOf(item)}` : String(item);
  }

  const form = `${isGradEnabled()}${hasIdentity(self) ? identityOf(self) : ""}${describe(args, 0)}`;
  return { tensors: [...positions.keys()], form, numbers };
}
