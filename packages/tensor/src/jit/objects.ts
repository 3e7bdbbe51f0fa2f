// What kind of thing a JavaScript object is. Objects from another realm, such as a frame's, count as this one's do.

import { Dim } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import type { Tensor } from "../tensor.js";

/** Whether it is an object, and no function. */
export const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

/** Whether it is an object literal, or has no prototype. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (!isObject(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || (Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, "isPrototypeOf"));
}

// From the prototype, since the object may be a proxy that refuses names which it does not know.
const tagOf = (value: object): unknown => Object.getPrototypeOf(value)?.[Symbol.toStringTag];

/** Whether it is a tensor, of any copy of weft. */
export const isAnyTensor = (value: object): value is Tensor => tagOf(value) === "weft.Tensor";

/** Whether it is a map. */
export const isMap = (value: object): value is Map<unknown, unknown> => tagOf(value) === "Map";
const isSet = (value: object): value is Set<unknown> => tagOf(value) === "Set";
/** Whether it is a typed array of any kind. */
export const isTypedArray = (value: object): value is Uint8Array => ArrayBuffer.isView(value) && "length" in value;

/** Whether it is one of weft's own, whose fields are no state of the user's. */
export const isOpaque = (value: object): boolean =>
  isAnyTensor(value) ||
  value instanceof Dim ||
  ("runtime" in value && isObject(value.runtime) && "maxBufferBytes" in value.runtime);

/** The elements of an array, a typed array or a set, a map's keys and values in turn, or a date's time. It may be no copy. */
export function itemsOf(value: object): ArrayLike<unknown> | undefined {
  if (Array.isArray(value)) return sizesIn<unknown>(value);
  if (isTypedArray(value)) return value;
  if (isMap(value)) return [...value].flat();
  if (value instanceof Date) return [value.getTime()];
  return isSet(value) ? [...value] : undefined;
}

/** How many elements or entries a collection has. Anything else has no count. */
export function countOf(value: object): number | undefined {
  return isMap(value) || isSet(value) ? value.size : itemsOf(value)?.length;
}

/** Makes a collection hold the items, which are as `itemsOf` gives them. */
export function refill(collection: object, items: readonly unknown[]): void {
  if (isMap(collection) || isSet(collection)) collection.clear();
  if (Array.isArray(collection)) collection.length = items.length;
  for (const [i, item] of items.entries()) {
    if (collection instanceof Date) collection.setTime(Number(item));
    else if (isSet(collection)) collection.add(item);
    else if (!isMap(collection)) Reflect.set(collection, i, item);
    else if (i % 2 === 1) collection.set(items[i - 1], item);
  }
}
