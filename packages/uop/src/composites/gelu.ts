import type { Definition } from "./definition.js";

// (1 + tanh(u)) / 2 is sigmoid(2u), which takes one exponential. 2u is x * (LINEAR + CUBIC * x^2).
const LINEAR = 1.5957691216057308;
const CUBIC = 0.044715 * LINEAR;

/** GELU, and its approximation by tanh. */
export const gelu: Definition<"gelu"> = {
  operands: [1, 1],
  body([x], { isTanh }) {
    if (isTanh) return x.div(x.mul(x).mul(-CUBIC).sub(LINEAR).mul(x).exp().add(1));
    return x.mul(x.mul(Math.SQRT1_2).erf().add(1).mul(0.5));
  },
};
