// What a call's arguments are like. It is worked out at every call, so it is a list to compare, and no text to build.

import { isGradEnabled } from "../autograd/mode.js";
import { cellOf, isTensor } from "../cell.js";
import { sizesIn } from "../dim/shape.js";
import { TraceError } from "../errors.js";
import type { Tensor } from "../tensor.js";
import type { StandIns } from "./dynamic.js";
import { isObject, isPlainObject } from "./objects.js";
import { gradientRole } from "./trace.js";
import { contents, deeper, identityOf, isContainer } from "./tree.js";

/** Two calls with the same form and numbers can share a trace. */
export interface Signature {
  /** Everything but the numbers. Each item begins with its kind, and says how long it is. */
  readonly form: readonly (string | number)[];
  readonly numbers: string;
}

const hasIdentity = (value: unknown): value is object => isObject(value) || typeof value === "function";

/** The signature of some arguments. Instances, functions and `self` count by identity. */
export class ArgumentSignature implements Signature {
  readonly form: (string | number)[] = [];
  numbers = "";
  /** The distinct tensors among them. */
  readonly tensors: Tensor[] = [];
  /** Where in the form each tensor, array and object first came. */
  readonly #places = new Map<object, number>();

  constructor(
    args: readonly unknown[],
    self: unknown,
    private readonly standIns?: StandIns,
  ) {
    this.form.push(Number(isGradEnabled()), hasIdentity(self) ? identityOf(self) : -1);
    this.#add(args, 0);
  }

  #add(item: unknown, depth: number): void {
    const { form } = this;
    const place = isObject(item) ? this.#places.get(item) : undefined;
    // A write to one that is given twice shows in both places.
    if (place !== undefined) form.push("again", place);
    else if (isTensor(item, "jit")) this.#addTensor(item);
    else if (isContainer(item)) {
      form.push("container");
      this.#add(item[contents](), deeper(depth));
    } else if (Array.isArray(item) || isPlainObject(item)) this.#addChildren(item, deeper(depth));
    else if (ArrayBuffer.isView(item) || typeof item === "symbol") {
      throw new TraceError("jit: an argument is a typed array or a symbol, which no trace can follow; pass a tensor");
    } else if (typeof item === "number" || typeof item === "bigint") {
      this.numbers += `${Object.is(item, -0) ? "-0" : item} `;
      form.push(typeof item);
    } else if (typeof item === "string") form.push("string", item);
    else if (hasIdentity(item)) form.push("instance", identityOf(item));
    else form.push(String(item));
  }

  #addTensor(tensor: Tensor): void {
    const { form } = this;
    const cell = cellOf(tensor, "jit");
    const sizes = this.standIns?.tensors.get(tensor) ?? cell.value.sizes;
    this.tensors.push(tensor);
    this.#places.set(tensor, form.length);
    form.push(cell.value.dtype.name, identityOf(cell.value.device), gradientRole(cell), sizes.length);
    // Shapes are frozen, and iterating over a frozen array makes garbage.
    for (let axis = 0; axis < sizes.length; axis++) {
      const size = sizes[axis];
      form.push(typeof size === "number" ? size : -1 - identityOf(size));
    }
  }

  #addChildren(item: unknown[] | Record<string, unknown>, depth: number): void {
    const { form } = this;
    const place = form.length;
    const dims = this.standIns?.numbers.get(item);
    if (Array.isArray(item)) {
      const children = sizesIn<unknown>(item);
      form.push("array", children.length);
      for (let i = 0; i < children.length; i++) {
        if (i in children) this.#add(dims?.[i] ?? children[i], depth);
        else form.push("hole");
      }
    } else {
      const keys = Object.keys(item);
      form.push("object", keys.length);
      for (const key of keys) {
        form.push(key);
        this.#add(dims?.[key] ?? item[key], depth);
      }
    }
    // Only now, so that one that contains itself is refused.
    this.#places.set(item, place);
  }
}

/** Whether two signatures are the same but for their numbers. */
export function haveSameForm({ form: a }: Signature, { form: b }: Signature): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** Whether two calls can share a trace. */
export const areAlike = (a: Signature, b: Signature): boolean => a.numbers === b.numbers && haveSameForm(a, b);
