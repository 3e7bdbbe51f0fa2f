// `jit`'s `dynamic` option: which sizes of the arguments are Dims, and what those are in one call.
import { ShapeError } from "@weft/uop";
import { heldBy, isTensor } from "../cell.js";
import { sizeFloorDiv, sizeSub } from "../dim/arithmetic.js";
import { Binding } from "../dim/binding.js";
import { requireSizes, usable } from "../dim/conditions.js";
import { Dim, type SizeLike, type Sizes, sizeFor, substituted } from "../dim/dim.js";
import { areFixed } from "../dim/shape.js";
import { show } from "../ops/arguments.js";
import type { Tensor } from "../tensor.js";
import { isPlainObject } from "./objects.js";

/**
 * Which sizes of one argument change: a Dim by axis for a tensor, a Dim for a number, and null for neither. For an
 * array or a plain object, it has such an entry for each item or field that has any.
 */
export type Dynamic = Dim | null | undefined | readonly Dynamic[] | { readonly [key: string]: Dynamic };

/** One Dim of the option. Its path is the argument's position, any keys within that, and for a tensor the axis. */
export interface Declaration {
  readonly path: readonly string[];
  readonly dim: Dim;
  /** The declared Dims that it is, or is worked out from. */
  readonly declared: ReadonlyMap<string, Dim>;
}

/** The Dims of the option. Those that are formulas come last. */
export function declarationsOf(dynamic: unknown): Declaration[] {
  if (!Array.isArray(dynamic)) {
    throw new TypeError(`jit: dynamic must be an array with an entry for each argument, but is ${show(dynamic)}`);
  }
  function within(entry: unknown, path: readonly string[]): Declaration[] {
    if (entry === null || entry === undefined) return [];
    if (entry instanceof Dim) return [{ path, dim: entry, declared: entry.declared }];
    if (Array.isArray(entry) || isPlainObject(entry)) {
      return Object.entries(entry).flatMap(([key, child]) => within(child, [...path, key]));
    }
    throw new TypeError(
      `jit: dynamic[${path.join("][")}] must be a Dim, null, or axes with Dims, but is ${show(entry)}`,
    );
  }
  const found = within(dynamic, []);
  const dims = new Map<string, Dim>();
  for (const [name, dim] of found.flatMap(({ declared }) => [...declared])) {
    if ((dims.get(name) ?? dim) !== dim) throw new TypeError(`jit: two Dims with different limits are named ${name}`);
    dims.set(name, dim);
  }
  const isFormula = ({ dim }: Declaration): number => Number(!dim.node.is("VARIABLE"));
  return found.sort((a, b) => isFormula(a) - isFormula(b));
}

/** What a trace is shown in the place of the sizes and numbers that change. */
export interface StandIns {
  readonly tensors: ReadonlyMap<Tensor, Sizes>;
  /** The Dims for numbers, by the array or object that holds them. */
  readonly numbers: ReadonlyMap<object, Readonly<Record<string, Dim>>>;
}

const nameOf = ([position, ...keys]: readonly string[]): string =>
  `argument ${position}${keys.map((key) => (/^\d+$/.test(key) ? `[${key}]` : `.${key}`)).join("")}`;

/** A size that a call gives for a declaration, and the words for where that is. */
interface Given {
  readonly size: SizeLike;
  place(): string;
}

/** The dynamic sizes of one call's arguments. Inside another function's trace they may be that one's Dims. */
export class DynamicArguments implements StandIns {
  readonly tensors = new Map<Tensor, Sizes>();
  readonly numbers = new Map<object, Record<string, Dim>>();
  /** What each declared Dim is. */
  readonly sizes = new Map<Dim, SizeLike>();
  readonly #dims = new Map<string, Dim>();
  readonly #firstGiven = new Map<Dim, Given>();

  /** Throws if the arguments do not suit the declarations. */
  constructor(declarations: readonly Declaration[], args: readonly unknown[]) {
    for (const declaration of declarations) {
      const given = this.#find(declaration, args);
      if (given) this.#bind(declaration, given);
    }
  }

  /** For a call from outside any trace, in which every size is a number. */
  binding(): Binding {
    const variables: Record<string, number> = {};
    for (const [name, dim] of this.#dims) variables[name] = Number(this.sizes.get(dim));
    return new Binding(this.#dims, variables);
  }

  /** Follows a declaration into the arguments. It finds nothing in one that is left out. */
  #find({ path, dim }: Declaration, args: readonly unknown[]): Given | undefined {
    let holder: object = args;
    for (let depth = 0; depth < path.length; depth++) {
      const key = path[depth];
      const item: unknown = Reflect.get(holder, key);
      const left = path.length - depth - 1;
      const place = (): string => nameOf(path.slice(0, depth + 1));
      if (item === undefined || item === null) return undefined;
      if (left === 1 && isTensor(item, "jit")) return this.#axisOf(item, path[depth + 1], dim, place);
      if (left === 0 && (item instanceof Dim || (typeof item === "number" && Number.isInteger(item)))) {
        const dims: Record<string, Dim> = this.numbers.get(holder) ?? Object.create(null);
        dims[key] = dim;
        this.numbers.set(holder, dims);
        return { size: usable("jit", typeof item === "number" ? item + 0 : item), place };
      }
      if (left === 0 || !(Array.isArray(item) || isPlainObject(item))) {
        const wanted = left === 0 ? "a whole number" : left === 1 ? "a tensor" : "an array or a plain object";
        const hint = left === 0 && isTensor(item, "jit") ? `; name the axis, as in { 0: ${dim} }` : "";
        throw new TypeError(`jit: for the Dim ${dim}, ${place()} must be ${wanted}, but is ${show(item)}${hint}`);
      }
      holder = item;
    }
    return undefined;
  }

  #axisOf(tensor: Tensor, key: string, dim: Dim, place: () => string): Given {
    const { sizes } = heldBy(tensor, "jit");
    const axis = Number(key) < 0 ? Number(key) + sizes.length : Number(key);
    if (sizes[axis] === undefined) throw new ShapeError(`jit: ${place()}, a ${tensor}, has no dim ${key} to be ${dim}`);
    this.tensors.set(tensor, (this.tensors.get(tensor) ?? sizes).with(axis, sizeFor(dim.node)));
    return { size: sizes[axis], place: () => `dim ${axis} of ${place()}` };
  }

  #bind({ dim, declared }: Declaration, given: Given): void {
    const unknown = [...declared].filter(([, each]) => !this.sizes.has(each));
    if (unknown.length > 1) throw new TypeError(`jit: ${given.place()} is ${dim}, which leaves more than one Dim open`);
    for (const [name, each] of unknown) {
      const size = each === dim ? given.size : this.#solve(dim, each, given);
      const refusal = (): Error =>
        new RangeError(
          `jit: ${given.place()} is ${given.size}, but ${each === dim ? "" : `must be ${dim}, where `}` +
            `the Dim ${name} is from ${each.min} to ${each.max}`,
        );
      requireSizes(each.min, "<=", size, refusal);
      requireSizes(size, "<=", each.max, refusal);
      this.sizes.set(each, size);
      this.#dims.set(name, each);
      this.#firstGiven.set(each, given);
    }
    requireSizes(this.#sizeOf(dim), "==", given.size, () => {
      const others = [...declared].map(
        ([name, each]) => `${name} is ${this.sizes.get(each)} by ${this.#firstGiven.get(each)?.place()}`,
      );
      return new ShapeError(`jit: ${given.place()} is ${given.size}, but must be ${dim}, and ${others.join(" and ")}`);
    });
  }

  #sizeOf(dim: Dim): SizeLike {
    const known = this.sizes.get(dim);
    if (known !== undefined) return known;
    return areFixed([...this.sizes.values()]) ? this.binding().numberOf(dim) : substituted(dim, this.sizes);
  }

  /** The one Dim of a formula that is still unknown. The formula must be a multiple of it, and something more. */
  #solve(formula: Dim, unknown: Dim, given: Given): SizeLike {
    const at = (size: SizeLike): SizeLike => substituted(formula, new Map([...this.sizes, [unknown, size]]));
    const offset = at(0);
    const factor = sizeSub(at(1), offset);
    if (typeof factor === "number" && factor > 0 && at(unknown) === unknown.mul(factor).add(offset)) {
      return sizeFloorDiv(sizeSub(given.size, offset), factor);
    }
    throw new TypeError(`jit: ${given.place()} is ${formula}, which does not tell ${unknown}; give that an axis too`);
  }
}
