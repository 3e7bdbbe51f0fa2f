import type { Tensor } from "@weft/tensor";
import { flag, readOptions, realNumber } from "@weft/tensor/internal";
import { Optimizer, stateFor } from "./optimizer.js";

/** The options of `SGD`. */
export interface SGDOptions {
  /** The learning rate: 1e-3 unless given. */
  readonly lr?: number;
  /** The share of each step's velocity that carries over to the next. */
  readonly momentum?: number;
  /** This times the parameter is added to its gradient. */
  readonly weightDecay?: number;
  /** Looks one step of momentum ahead. */
  readonly nesterov?: boolean;
}

/** Stochastic gradient descent. */
export class SGD extends Optimizer {
  readonly #momentum: number;
  readonly #weightDecay: number;
  readonly #nesterov: boolean;
  readonly #velocities: readonly Tensor[];

  constructor(parameters: Iterable<Tensor>, options?: SGDOptions) {
    const read = readOptions("SGD", options, ["lr", "momentum", "weightDecay", "nesterov"]);
    super("SGD", parameters, read.lr ?? 1e-3);
    this.#momentum = realNumber("SGD", "momentum", read.momentum ?? 0, 0);
    this.#weightDecay = realNumber("SGD", "weightDecay", read.weightDecay ?? 0, 0);
    this.#nesterov = flag("SGD", "nesterov", read.nesterov);
    if (this.#nesterov && this.#momentum === 0) throw new RangeError("SGD: nesterov needs a momentum above 0");
    this.#velocities =
      this.#momentum > 0 ? this.parameters.map((parameter) => stateFor(parameter, parameter.shape)) : [];
  }

  protected override change(i: number, grad: Tensor, lr: Tensor): Tensor {
    const slope = this.#weightDecay > 0 ? grad.add(this.parameters[i], { alpha: this.#weightDecay }) : grad;
    if (this.#momentum === 0) return slope.mul(lr);
    const velocity = this.#velocities[i].mul_(this.#momentum).add_(slope);
    return (this.#nesterov ? slope.add(velocity, { alpha: this.#momentum }) : velocity).mul(lr);
  }
}
