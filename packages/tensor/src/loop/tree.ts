// What a loop carries, scans and stacks: tensors, or arrays and objects of them.
import { DTypeError } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { isTensor } from "../cell.js";
import { requireShape } from "../dim/conditions.js";
import type { Sizes } from "../dim/dim.js";
import { isPlainObject } from "../jit/objects.js";
import { contents, isContainer, mapTensors } from "../jit/tree.js";
import { show } from "../ops/arguments.js";
import type { Tensor } from "../tensor.js";

/** The tensors of a tree, in order. */
export function tensorsIn(tree: unknown): Tensor[] {
  const tensors: Tensor[] = [];
  mapTensors(tree, (tensor) => {
    tensors.push(tensor);
    return tensor;
  });
  return tensors;
}

/** A copy of a tree with other tensors, given in order. */
export function withTensors<Tree>(tree: Tree, tensors: readonly Tensor[]): Tree {
  let next = 0;
  return mapTensors(tree, () => tensors[next++]);
}

function describe(item: unknown): string {
  if (isTensor(item, "scan")) return `a ${item}`;
  if (Array.isArray(item)) return `an array of ${item.length}`;
  return isPlainObject(item) ? `an object with the keys ${Object.keys(item).join(", ")}` : show(item);
}

/** A tensor whose sizes are required to equal some others, with those very sizes. Equal Dims may have other formulas. */
export const conforming = (tensor: Tensor, sizes: Sizes): Tensor =>
  tensor.sizes.every((size, axis) => size === sizes[axis]) ? tensor : tensor.reshape(sizes);

/**
 * The tensors of the carry that a body gives, in the order of those of the first. Throws, naming the loop and the `path`
 * to the place, unless the two differ only in their tensors' elements.
 */
export function nextTensors(name: string, first: unknown, next: unknown, path: string): Tensor[] {
  const change = `${name}: ${path} starts as ${describe(first)}, but the body gives ${describe(next)}`;
  if (isTensor(first, name) && isTensor(next, name)) {
    if (first.dtype !== next.dtype) throw new DTypeError(`${change}; its dtype must stay the same`);
    requireShape(first.sizes, next.sizes, () => new ShapeError(`${change}; its shape must stay the same`));
    return [conforming(next, first.sizes)];
  }
  if (isContainer(first) && isContainer(next)) return nextTensors(name, first[contents](), next[contents](), path);
  if (Array.isArray(first) && Array.isArray(next) && first.length === next.length) {
    return first.flatMap((item, i) => nextTensors(name, item, next[i], `${path}[${i}]`));
  }
  if (isPlainObject(first) && isPlainObject(next)) {
    const keys = Object.keys(first);
    const isAlike = keys.length === Object.keys(next).length && keys.every((key) => Object.hasOwn(next, key));
    if (isAlike) return keys.flatMap((key) => nextTensors(name, first[key], next[key], `${path}.${key}`));
  }
  if (Object.is(first, next)) return [];
  throw new TypeError(`${change}; only the elements of its tensors may change`);
}
