// A `shape` is always an array of numbers. Where a size is dynamic, reading that entry throws, so code that was written
// for numbers fails and is never wrong. The array still carries its sizes, so it can be passed on whole.
import type { Shape } from "@weft/uop";
import { RecentMap } from "../device/recent.js";
import { TraceError } from "../errors.js";
import { mostOf } from "./arithmetic.js";
import { graphSize, type Sizes, sizeFor } from "./dim.js";

const SIZES = /* @__PURE__ */ Symbol("sizes");

const isNumber = (size: unknown): size is number => typeof size === "number";

/** Whether all the sizes are numbers. */
export function areFixed(sizes: readonly unknown[]): sizes is readonly number[] {
  // Every op comes here, and `every` is slow on a frozen array.
  for (let i = 0; i < sizes.length; i++) if (typeof sizes[i] !== "number") return false;
  return true;
}

/** The sizes that a shape stands for. Any other array stands for itself. */
export const sizesIn = <Item>(shape: readonly Item[] & { readonly [SIZES]?: Sizes }): readonly Item[] | Sizes =>
  shape[SIZES] ?? shape;

/** Whether a shape has an entry that cannot be read. */
export const isDynamic = (shape: readonly number[]): boolean => sizesIn(shape) !== shape;

// An array with accessors is slow to make, and a trace has the same few shapes again and again.
const dynamicShapes = /* @__PURE__ */ new RecentMap<string, readonly number[]>(256);

/** The shape for some sizes. */
export function shapeWith(sizes: Sizes): readonly number[] {
  if (areFixed(sizes)) return sizes;
  const key = sizes.map((size) => (isNumber(size) ? size : size.key)).join();
  const shape = dynamicShapes.get(key) ?? dynamicShape(sizes);
  dynamicShapes.set(key, shape);
  return shape;
}

function dynamicShape(sizes: Sizes): readonly number[] {
  const shape = sizes.map((size) => (isNumber(size) ? size : 0));
  for (const [axis, size] of sizes.entries()) {
    if (isNumber(size)) continue;
    const get = (): never => {
      throw new TraceError(
        `jit: shape[${axis}] of [${sizes.join(", ")}] is dynamic, and so is no number; use size(${axis}), which gives a Dim`,
      );
    };
    Object.defineProperty(shape, axis, { get, enumerable: true });
  }
  return Object.freeze(Object.defineProperty(shape, SIZES, { value: Object.freeze([...sizes]) }));
}

/** The shape for the sizes of a node of the tensor graph. */
export const shapeFromGraph = (shape: Shape): readonly number[] =>
  areFixed(shape) ? shape : shapeWith(shape.map(sizeFor));

/** Sizes, or a shape, as the tensor graph has them. */
export function graphShape(shape: Sizes): Shape {
  const sizes = sizesIn(shape);
  return areFixed(sizes) ? sizes : sizes.map(graphSize);
}

/** The most elements that a tensor of these sizes can have. */
export function mostElementsOf(sizes: Sizes): number {
  let count = 1;
  for (let i = 0; i < sizes.length; i++) count *= mostOf(sizes[i]);
  return count;
}
