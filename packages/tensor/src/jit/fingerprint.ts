// Says whether two traces of a function came to the same thing. If not, it depends on something that no trace can see.

import type { HostArray } from "@weft/dtype";
import { mix, postorder } from "@weft/uop/internal";
import { isTensor } from "../cell.js";
import { Dim } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import { recipeOf } from "../lazy/recipe.js";
import type { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";
import { isObject, isPlainObject } from "./objects.js";
import { contents, identityOf, isContainer } from "./tree.js";

const digests = /* @__PURE__ */ new WeakMap<Value, string>();

/** Notes the elements of a constant that a trace made from data. */
export function noteContents(value: Value, { buffer, byteOffset, byteLength }: HostArray): void {
  const view = new DataView(buffer, byteOffset, byteLength);
  // Two hashes from different starts, of whole words while there are any.
  let low = 1;
  let high = 2;
  for (let i = 0; i < byteLength; ) {
    const isWord = i + 4 <= byteLength;
    const word = isWord ? view.getInt32(i, true) : view.getUint8(i);
    low = mix(low, word);
    high = mix(high, word);
    i += isWord ? 4 : 1;
  }
  digests.set(value, `${low} ${high}`);
}

/** What a trace came to. */
export interface Traced {
  /** The placeholders, each with the tensor that it stood for if the function closed over that. */
  readonly inputs: readonly (readonly [Value, Tensor | undefined])[];
  readonly outputs: readonly Value[];
  /** Its results and writes. */
  readonly tree: unknown;
}

/** Text for each part of a trace, by the words for a difference in it. */
export type Fingerprint = Readonly<Record<string, string>>;

/** A tree's structure and plain values. An instance may be new in each trace, so all count as one. */
function describe(item: unknown, enclosing: readonly unknown[] = []): string {
  if (isTensor(item, "jit") || enclosing.includes(item)) return "*";
  if (item instanceof Dim) return item.key;
  const inner = (child: unknown): string => describe(child, [...enclosing, item]);
  if (isContainer(item)) return inner(item[contents]());
  if (Array.isArray(item) || isPlainObject(item))
    return `{${Object.entries(Array.isArray(item) ? sizesIn<unknown>(item) : item).map(([key, child]) => `${key}:${inner(child)}`)}}`;
  return isObject(item) || typeof item === "function" ? "#" : `${typeof item} ${String(item)}`;
}

// A library may keep a constant from one trace for the next, and by then it may have been computed.
const firstSeen = /* @__PURE__ */ new WeakMap<Value, Pick<Value, "origin" | "sources">>();

function definitionOf(value: Value): Pick<Value, "origin" | "sources"> {
  if (value.traced) return value;
  const definition = firstSeen.get(value) ?? {
    origin: value.storage ? undefined : value.origin,
    sources: value.sources,
  };
  firstSeen.set(value, definition);
  return definition;
}

/** The fingerprint of a trace. */
export function fingerprintOf({ inputs, outputs, tree }: Traced): Fingerprint {
  const values = postorder([...inputs.map(([value]) => value), ...outputs], (value) => definitionOf(value).sources);
  const numbers = new Map(values.map((value, number) => [value, number]));
  const numberOf = (value: Value): number => numbers.get(value) ?? -1;
  const lines = values.map((value) => {
    const { origin, sources } = definitionOf(value);
    return { origin, dtype: value.dtype, shape: value.shape, sources: sources.map(numberOf), madeBy: undefined };
  });
  const { key, knobs } = recipeOf(lines, outputs.map(numberOf), []);
  return {
    "did other operations": `${key} ${values.map(({ device }) => identityOf(device))}`,
    "used another tensor": String(inputs.map(([, tensor]) => tensor && identityOf(tensor))),
    "used another number": String(knobs),
    "made a tensor of other data": String(values.map((value) => digests.get(value))),
    "gave or stored other plain values": describe(tree),
  };
}

/** The words for the first way in which two traces differ, if they do. */
export const differenceOf = (first: Fingerprint, second: Fingerprint): string | undefined =>
  Object.keys(first).find((part) => first[part] !== second[part]);
