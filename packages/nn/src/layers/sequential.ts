import type { Tensor } from "@weft/tensor";
import { assertNoExtra, isOptions, show } from "@weft/tensor/extend";
import { Module } from "../module.js";

/** A module that maps one tensor to another. */
export type Layer = Module & { forward(x: Tensor): Tensor };

/** Layers that run one after another. */
export class Sequential extends Module {
  readonly [index: number]: Layer;

  /** Takes the layers, whose keys are then "0", "1" and so on; or one array of them, or one object of them by key. */
  constructor(...layers: Layer[] | [readonly Layer[]] | [Readonly<Record<string, Layer>>]) {
    super();
    const [first] = layers;
    const isCollection =
      layers.length === 1 && !(first instanceof Module) && (Array.isArray(first) || isOptions(first));
    for (const [key, layer] of Object.entries(isCollection ? first : layers)) this.#add(key, layer);
  }

  /** The number of layers. */
  get length(): number {
    return [...this].length;
  }

  /** Adds a layer at the end. */
  append(layer: Layer): this {
    assertNoExtra("append", arguments, 1);
    // Fields that are numbers come before all others, whenever they were added.
    if (this.length > 0 && !this[0]) throw new TypeError("append: these layers have names; set a field of a new name");
    this.#add(String(this.length), layer);
    return this;
  }

  /** The layers in order. */
  *[Symbol.iterator](): Iterator<Layer> {
    yield* Object.values(this).filter((field): field is Layer => field instanceof Module);
  }

  /** Gives each layer the result of the one before. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return [...this].reduce((value, layer) => layer.forward(value), x);
  }

  #add(key: string, layer: unknown): void {
    if (!(layer instanceof Module) || typeof Reflect.get(layer, "forward") !== "function") {
      throw new TypeError(`Sequential: layer ${key} must be a module with a forward method, but is ${show(layer)}`);
    }
    if (key in this) throw new TypeError(`Sequential: a layer cannot be named "${key}", which is taken`);
    Object.assign(this, { [key]: layer });
  }
}
