import { type Tensor, where } from "@weft/tensor";
import { flag, readOptions, realNumber } from "@weft/tensor/extend";
import { Optimizer, type OptimizerOptions } from "./optimizer.js";

/** The options of `SGD`. */
export interface SGDOptions extends OptimizerOptions {
  /** The share of each step's velocity that carries over to the next. */
  readonly momentum?: number;
  /** The share of each gradient but the first that is kept out of the velocity. */
  readonly dampening?: number;
  /** Looks one step of momentum ahead. */
  readonly nesterov?: boolean;
}

/** Stochastic gradient descent. */
export class SGD extends Optimizer {
  readonly #momentum: number;
  readonly #dampening: number;
  readonly #nesterov: boolean;

  constructor(parameters: Iterable<Tensor>, options?: SGDOptions) {
    const read = readOptions("SGD", options, ["lr", "momentum", "dampening", "weightDecay", "nesterov", "maximize"]);
    const momentum = realNumber("SGD", "momentum", read.momentum ?? 0, 0);
    const dampening = realNumber("SGD", "dampening", read.dampening ?? 0);
    const nesterov = flag("SGD", "nesterov", read.nesterov);
    if (nesterov && (momentum === 0 || dampening !== 0))
      throw new RangeError("SGD: nesterov needs a momentum above 0, and no dampening");
    const slots = momentum === 0 ? [] : dampening === 0 ? ["momentum_buffer"] : ["momentum_buffer", "step"];
    super({ name: "SGD", slots }, parameters, read);
    this.#momentum = momentum;
    this.#dampening = dampening;
    this.#nesterov = nesterov;
  }

  protected override change(slope: Tensor, lr: Tensor, [velocity, steps]: readonly Tensor[]): Tensor {
    if (!velocity) return slope.mul(lr);
    const push = steps ? where(steps.add_(1).eq(1), slope, slope.mul(1 - this.#dampening)) : slope;
    velocity.mul_(this.#momentum).add_(push);
    return (this.#nesterov ? slope.add(velocity, { alpha: this.#momentum }) : velocity).mul(lr);
  }
}
