// The arguments and results of a jitted function: tensors and plain values, in nested arrays and objects.

import { isGradEnabled } from "../autograd/mode.js";
import { cellOf, isTensor } from "../cell.js";
import { TraceError } from "../errors.js";
import type { Tensor } from "../tensor.js";
import { gradientRole } from "./trace.js";

const MAX_NESTING = 64;

function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}

/** The keys of a `Container`'s methods. */
export const contents: unique symbol = /* @__PURE__ */ Symbol("contents");
export const withContents: unique symbol = /* @__PURE__ */ Symbol("withContents");

/** An instance that passes into and out of a jitted function as the tree that it holds, and not by its identity. */
export interface Container<Tree = unknown> {
  [contents](): Tree;
  [withContents](tree: Tree): Container<Tree>;
}

const isContainer = (value: unknown): value is Container => value instanceof Object && contents in value;

function deeper(depth: number): number {
  if (depth < MAX_NESTING) return depth + 1;
  throw new TraceError(`jit: arguments and results may nest ${MAX_NESTING} deep; does one contain itself?`);
}

/** A copy of a tree in which each tensor is replaced. */
export function mapTensors<Tree>(tree: Tree, replace: (tensor: Tensor) => Tensor): Tree {
  const copy = (item: unknown, depth: number): unknown => {
    if (isTensor(item, "jit")) return replace(item);
    if (Array.isArray(item)) return item.map((child) => copy(child, deeper(depth)));
    if (isContainer(item)) return item[withContents](copy(item[contents](), deeper(depth)));
    if (!isPlainObject(item)) return item;
    return Object.fromEntries(Object.entries(item).map(([key, child]) => [key, copy(child, deeper(depth))]));
  };
  // A cast, since the copy has the tree's own structure.
  return copy(tree, 0) as Tree;
}

const identities = /* @__PURE__ */ new WeakMap<object, number>();
let identityCount = 0;

function identityOf(object: object): number {
  if (!identities.has(object)) identities.set(object, identityCount++);
  return identities.get(object) ?? 0;
}

/** What a call's arguments are like. */
export interface Signature {
  /** The distinct tensors among them. */
  readonly tensors: readonly Tensor[];
  /** Everything but the numbers. */
  readonly form: string;
  readonly numbers: string;
}

/** Two calls with the same form and numbers can share a trace. Modules, functions and `self` count by identity. */
export function signatureOf(args: readonly unknown[], self: unknown): Signature {
  const positions = new Map<Tensor, number>();
  let numbers = "";

  function describe(item: unknown, depth: number): string {
    if (isTensor(item, "jit")) {
      const cell = cellOf(item, "jit");
      if (positions.has(item)) return `=${positions.get(item)}`;
      positions.set(item, positions.size);
      const { dtype, shape, device } = cell.value;
      return `${dtype.name}[${shape}]@${identityOf(device)}/${gradientRole(cell)}`;
    }
    if (Array.isArray(item)) return `[${item.map((child) => describe(child, deeper(depth)))}]`;
    if (isContainer(item)) return `<${describe(item[contents](), deeper(depth))}>`;
    if (isPlainObject(item)) {
      return `{${Object.keys(item).map((key) => `${JSON.stringify(key)}:${describe(item[key], deeper(depth))}`)}}`;
    }
    if (ArrayBuffer.isView(item) || typeof item === "symbol") {
      throw new TraceError("jit: an argument is a typed array or a symbol, which no trace can follow; pass a tensor");
    }
    if (typeof item === "number" || typeof item === "bigint") {
      numbers += `${Object.is(item, -0) ? "-0" : item} `;
      return typeof item;
    }
    if (typeof item === "string") return JSON.stringify(item);
    if (!(item instanceof Object)) return String(item);
    // The function reaches an instance's tensors as it does those that it closes over, so they must be the same ones.
    return `#${[item, ...Object.values(item).filter((field) => isTensor(field, "jit"))].map(identityOf)}`;
  }

  const form = `${isGradEnabled()}${self instanceof Object ? identityOf(self) : ""}${describe(args, 0)}`;
  return { tensors: [...positions.keys()], form, numbers };
}
