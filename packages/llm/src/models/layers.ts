// The layers that all the architectures share, but for attention.
import { F, Module, type PackedMatrix } from "@weft/nn";
import type { Tensor } from "@weft/tensor";
import type { Config } from "./config.js";
import type { Weights } from "./weights.js";

/** What an adapter adds to one projection: `x @ aᵀ @ bᵀ * scale`. */
export class Update extends Module {
  constructor(
    readonly a: Tensor,
    readonly b: Tensor,
    readonly scale: number,
  ) {
    super();
  }

  forward(x: Tensor): Tensor {
    return F.linear(F.linear(x, this.a).mul(this.scale), this.b);
  }
}

/** A `Linear` whose weight is packed and frozen. */
export class Projection extends Module {
  readonly weight: PackedMatrix;
  readonly bias: Tensor | undefined;
  update: Update | undefined = undefined;

  /** `name` is that of its tensors, without `.weight` or `.bias`. */
  constructor(
    weights: Weights,
    readonly name: string,
    inFeatures: number,
    outFeatures: number,
  ) {
    super();
    this.weight = weights.matrix(`${name}.weight`, outFeatures, inFeatures);
    this.bias = weights.optionalVector(`${name}.bias`, outFeatures);
  }

  forward(x: Tensor): Tensor {
    const product = this.weight.forward(x);
    const y = this.bias ? product.add(this.bias) : product;
    return this.update ? y.add(this.update.forward(x)) : y;
  }
}

/** The layers of a module that an adapter can update. */
export const projectionsOf = (module: Module): Projection[] =>
  module.modules().filter((each) => each instanceof Projection);

/** An `RMSNorm` whose scale comes from a file. */
export class Norm extends Module {
  readonly weight: Tensor;
  readonly #eps: number;

  constructor(weights: Weights, name: string, config: Config, width = config.width) {
    super();
    this.weight = weights.vector(`${name}.weight`, width);
    this.#eps = config.eps;
  }

  forward(x: Tensor): Tensor {
    return F.rmsNorm(x, this.weight.shape, { weight: this.weight, eps: this.#eps });
  }
}

/** A feed-forward layer in which one projection gates another. */
export class GatedMlp extends Module {
  readonly gate: Projection;
  readonly up: Projection;
  readonly down: Projection;
  readonly #activation: (x: Tensor) => Tensor;

  constructor(weights: Weights, block: string, { width, hiddenWidth }: Config, activation: (x: Tensor) => Tensor) {
    super();
    this.gate = new Projection(weights, `${block}.ffn_gate`, width, hiddenWidth);
    this.up = new Projection(weights, `${block}.ffn_up`, width, hiddenWidth);
    this.down = new Projection(weights, `${block}.ffn_down`, hiddenWidth, width);
    this.#activation = activation;
  }

  forward(x: Tensor): Tensor {
    return this.down.forward(this.#activation(this.gate.forward(x)).mul(this.up.forward(x)));
  }
}
