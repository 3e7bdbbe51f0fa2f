import type { Tensor } from "@weft/tensor";
import { flag, readOptions, realNumber, show } from "@weft/tensor/extend";
import { Optimizer, type OptimizerOptions } from "./optimizer.js";

/** The options of `Adam` and `AdamW`. */
export interface AdamOptions extends OptimizerOptions {
  /** How slowly the averages of the gradient and of its square forget: 0.9 and 0.999 unless given. */
  readonly betas?: readonly [number, number];
  /** What is added to the denominator: 1e-8 unless given. */
  readonly eps?: number;
  /** Divides by the greatest average square so far, and not by the latest. */
  readonly amsgrad?: boolean;
}

/** `1 - beta^steps`. Subtracting the power would leave few digits in the first steps, and this form cancels none. */
function biasCorrection(beta: number, steps: Tensor): Tensor {
  const half = steps.mul(-Math.log(beta) / 2).tanh();
  return half.mul(2).div(half.add(1));
}

abstract class Moments extends Optimizer {
  readonly #betas: readonly number[];
  readonly #eps: number;

  protected constructor(name: "Adam" | "AdamW", parameters: Iterable<Tensor>, options?: AdamOptions) {
    const read = readOptions(name, options, ["lr", "betas", "eps", "weightDecay", "amsgrad", "maximize"]);
    const { betas = [0.9, 0.999], eps = 1e-8, weightDecay = name === "AdamW" ? 0.01 : 0 } = read;
    if (!Array.isArray(betas) || betas.length !== 2 || betas.some((beta) => realNumber(name, "a beta", beta, 0) >= 1)) {
      throw new RangeError(`${name}: betas must be two numbers from 0 up to but without 1, but is ${show(betas)}`);
    }
    // Each parameter counts its own steps, since one without a gradient takes none.
    const slots = ["step", "exp_avg", "exp_avg_sq", ...(flag(name, "amsgrad", read.amsgrad) ? ["max_exp_avg_sq"] : [])];
    super({ name, slots, decouplesDecay: name === "AdamW" }, parameters, { ...read, weightDecay });
    this.#betas = [...betas];
    this.#eps = realNumber(name, "eps", eps, 0);
  }

  protected override change(slope: Tensor, lr: Tensor, [steps, mean, meanSquare, greatest]: readonly Tensor[]): Tensor {
    const [beta1, beta2] = this.#betas;
    steps.add_(1);
    mean.mul_(beta1).add_(slope, { alpha: 1 - beta1 });
    meanSquare.mul_(beta2).add_(slope.square(), { alpha: 1 - beta2 });
    const square = greatest?.copy_(greatest.maximum(meanSquare)) ?? meanSquare;
    const spread = square.sqrt().mul(biasCorrection(beta2, steps).rsqrt()).add(this.#eps);
    return mean.div(spread).mul(lr.div(biasCorrection(beta1, steps)));
  }
}

/** Adam, of Kingma and Ba: scales an average of the gradient by the root of an average of its square. */
export class Adam extends Moments {
  constructor(parameters: Iterable<Tensor>, options?: AdamOptions) {
    super("Adam", parameters, options);
  }
}

/** Adam whose `weightDecay`, 0.01 unless given, shrinks the parameters directly and stays out of the averages. */
export class AdamW extends Moments {
  constructor(parameters: Iterable<Tensor>, options?: AdamOptions) {
    super("AdamW", parameters, options);
  }
}
