// A model's initializers, as constants until the user trains or changes one, and from then on as that user's tensor.
import type { Device } from "@weft/codegen";
import { type Tensor, TraceError } from "@weft/tensor";
import { guarded, isInsideJit } from "@weft/tensor/extend";
import { Graph } from "../graph.js";
import { StringConstant } from "../strings.js";

// The inputs that are statistics or settings, which no gradient should move.
const NOT_LEARNED: Readonly<Record<string, readonly number[]>> = {
  BatchNormalization: [3, 4],
  Clip: [1, 2],
  DequantizeLinear: [1, 2],
  Dropout: [1],
  NonMaxSuppression: [3, 4],
  OneHot: [1, 2],
  Pad: [2],
  Pow: [1],
  QuantizeLinear: [1, 2],
  Range: [0, 1, 2],
  Resize: [1, 2],
  Upsample: [1],
};

function settingsIn({ nodes }: Graph): string[] {
  return nodes.flatMap(({ operator, inputs, attributes }) => [
    ...(Object.hasOwn(NOT_LEARNED, operator) ? NOT_LEARNED[operator].map((index) => inputs[index]) : []),
    ...[...attributes.values()].flatMap((value) => (value instanceof Graph ? settingsIn(value) : [])),
  ]);
}

/** The initializers of a model's main graph. */
export class Weights {
  #tensors: Readonly<Record<string, Tensor>> | undefined;

  constructor(
    private readonly graph: Graph,
    private readonly device: Device,
  ) {}

  /** Each that holds numbers, as a tensor. They are made on first use, since one that is only a setting needs no memory. */
  get tensors(): Readonly<Record<string, Tensor>> {
    if (this.#tensors) return this.#tensors;
    if (isInsideJit())
      throw new TraceError("initializers: ask for a model's tensors once outside jit, before using them inside");
    const entries = [...this.graph.initializers]
      .filter(([, constant]) => !(constant instanceof StringConstant))
      .map(([name, constant]) => [name, constant.storedOn(this.device)] as const);
    this.#tensors = Object.freeze(Object.fromEntries(entries));
    return this.#tensors;
  }

  /** Those that training should move. */
  get learned(): [string, Tensor][] {
    const settings = new Set(settingsIn(this.graph));
    return Object.entries(this.tensors).filter(([name, { dtype }]) => dtype.kind === "float" && !settings.has(name));
  }

  /** Those that are no longer as the file has them. A `jit` trace that asks is made again when the answer changes. */
  changed(): [string, Tensor][] {
    const tensors = Object.entries(guarded(() => this.#tensors) ?? {});
    return tensors.filter(([name, tensor]) => !this.graph.initializers.get(name)?.isHeldBy(tensor));
  }
}
