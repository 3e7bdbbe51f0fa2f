// What the Dims are in one call.
import { type Dim, type SizeLike, substituted } from "./dim.js";
import { isDynamic, shapeWith, sizesIn } from "./shape.js";

/** The values of the declared Dims in one call, and so of all that are worked out from them. */
export class Binding {
  readonly #values = new Map<Dim, number>();

  /** Both are by name. */
  constructor(
    readonly dims: ReadonlyMap<string, Dim>,
    readonly variables: Readonly<Record<string, number>>,
  ) {}

  /** Whether the call has no dynamic size. */
  get isEmpty(): boolean {
    return this.dims.size === 0;
  }

  /** The number that a size is. */
  readonly numberOf = (size: SizeLike): number => {
    if (typeof size === "number") return size;
    const value = this.#values.get(size) ?? size.valueFor(this.variables);
    this.#values.set(size, value);
    return value;
  };

  /** The binding of only the Dims that some sizes are worked out from. It leaves the others dynamic. */
  only(sizes: readonly Dim[]): Binding {
    const dims = new Map(sizes.flatMap(({ declared }) => [...declared]));
    return new Binding(dims, Object.fromEntries([...dims.keys()].map((name) => [name, this.variables[name]])));
  }

  /** A size with numbers in the place of the Dims that are bound. */
  readonly sizeOf = (size: SizeLike): SizeLike => {
    if (typeof size === "number" || [...size.declared.keys()].every((name) => this.dims.has(name)))
      return this.numberOf(size);
    return substituted(size, new Map([...this.dims].map(([name, dim]) => [dim, this.variables[name]])));
  };

  /** `sizeOf` for each size of a shape. */
  shapeOf(shape: readonly number[]): readonly number[] {
    return isDynamic(shape) ? shapeWith(sizesIn(shape).map(this.sizeOf)) : shape;
  }

  /** A message that may name Dims, with their values. */
  explain(message: string): string {
    const values = Object.entries(this.variables).map(([name, value]) => `${name} is ${value}`);
    return `${message} (in this call ${values.join(", ")})`;
  }
}

/** The binding of a call that has no dynamic size. */
export const NO_DIMS: Binding = /* @__PURE__ */ new Binding(/* @__PURE__ */ new Map(), {});
