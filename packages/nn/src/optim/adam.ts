import type { Tensor } from "@weft/tensor";
import { readOptions, realNumber, show } from "@weft/tensor/internal";
import { Optimizer, stateFor } from "./optimizer.js";

/** The options of `Adam`. */
export interface AdamOptions {
  /** The learning rate: 1e-3 unless given. */
  readonly lr?: number;
  /** How slowly the averages of the gradient and of its square forget: 0.9 and 0.999 unless given. */
  readonly betas?: readonly [number, number];
  /** What is added to the denominator: 1e-8 unless given. */
  readonly eps?: number;
  /** This times the parameter is added to its gradient. */
  readonly weightDecay?: number;
}

interface Moments {
  /** Each parameter counts its own steps, since one without a gradient takes none. */
  readonly steps: Tensor;
  readonly mean: Tensor;
  readonly meanSquare: Tensor;
}

/** `1 - beta^steps`. Subtracting the power would leave few digits in the first steps, and this form cancels none. */
function biasCorrection(beta: number, steps: Tensor): Tensor {
  const half = steps.mul(-Math.log(beta) / 2).tanh();
  return half.mul(2).div(half.add(1));
}

/** Adam, of Kingma and Ba: scales an average of the gradient by the root of an average of its square. */
export class Adam extends Optimizer {
  readonly #betas: readonly number[];
  readonly #eps: number;
  readonly #weightDecay: number;
  readonly #moments: readonly Moments[];

  constructor(parameters: Iterable<Tensor>, options?: AdamOptions) {
    const read = readOptions("Adam", options, ["lr", "betas", "eps", "weightDecay"]);
    super("Adam", parameters, read.lr ?? 1e-3);
    const { betas = [0.9, 0.999] } = read;
    if (
      !Array.isArray(betas) ||
      betas.length !== 2 ||
      betas.some((beta) => realNumber("Adam", "a beta", beta, 0) >= 1)
    ) {
      throw new RangeError(`Adam: betas must be two numbers from 0 up to but without 1, but is ${show(betas)}`);
    }
    this.#betas = [...betas];
    this.#eps = realNumber("Adam", "eps", read.eps ?? 1e-8, 0);
    this.#weightDecay = realNumber("Adam", "weightDecay", read.weightDecay ?? 0, 0);
    this.#moments = this.parameters.map((parameter) => ({
      steps: stateFor(parameter, []),
      mean: stateFor(parameter, parameter.shape),
      meanSquare: stateFor(parameter, parameter.shape),
    }));
  }

  protected override change(i: number, grad: Tensor, lr: Tensor): Tensor {
    const slope = this.#weightDecay > 0 ? grad.add(this.parameters[i], { alpha: this.#weightDecay }) : grad;
    const { steps, mean, meanSquare } = this.#moments[i];
    const [beta1, beta2] = this.#betas;
    steps.add_(1);
    mean.mul_(beta1).add_(slope, { alpha: 1 - beta1 });
    meanSquare.mul_(beta2).add_(slope.square(), { alpha: 1 - beta2 });
    const spread = meanSquare.sqrt().mul(biasCorrection(beta2, steps).rsqrt()).add(this.#eps);
    return mean.div(spread).mul(lr.div(biasCorrection(beta1, steps)));
  }
}
