// The arguments and results of a jitted function: tensors and plain values, in nested arrays and objects.

import { isTensor } from "../cell.js";
import { Dim, type SizeLike } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import { TraceError } from "../errors.js";
import type { Tensor } from "../tensor.js";
import { isObject, isPlainObject } from "./objects.js";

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

/** The depth of what is inside an item of a tree. Throws if that is too deep. */
export function deeper(depth: number): number {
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
