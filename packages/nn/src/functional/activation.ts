// The activations that `torch` itself does not have.
import type { Tensor } from "@weft/tensor";
import { assertKind, choice, elementwise, type Pointwise, readOptions } from "@weft/tensor/internal";

/** The options of `gelu`. */
export interface GeluOptions {
  /** "tanh" is the quicker approximation that GPT-2 uses. */
  readonly approximate?: "none" | "tanh";
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which takes one exponential. 2u is x * (LINEAR + CUBIC * x^2).
const LINEAR = 1.5957691216057308;
const CUBIC = 0.044715 * LINEAR;

const normalCdf = (x: Tensor): Tensor => x.mul(Math.SQRT1_2).erf().add(1).mul(0.5);
const normalDensity = (x: Tensor): Tensor =>
  x
    .square()
    .mul(-0.5)
    .exp()
    .mul(1 / Math.sqrt(2 * Math.PI));
const inverseGate = (x: Tensor): Tensor => x.square().mul(-CUBIC).sub(LINEAR).mul(x).exp().add(1);

function tanhSlope(x: Tensor): Tensor {
  const gate = inverseGate(x).reciprocal();
  const innerSlope = x
    .square()
    .mul(3 * CUBIC)
    .add(LINEAR);
  return gate.add(gate.mul(gate.neg().add(1)).mul(x).mul(innerSlope));
}

const gelus = {
  none: { value: (x) => x.mul(normalCdf(x)), partials: [(g, [x]) => g.mul(normalCdf(x).add(x.mul(normalDensity(x))))] },
  tanh: { value: (x) => x.div(inverseGate(x)), partials: [(g, [x]) => g.mul(tanhSlope(x))] },
} satisfies Record<string, Pointwise>;

/** `x` times the probability that a standard normal is below it. */
export function gelu(x: Tensor, options?: GeluOptions): Tensor {
  const { approximate = "none" } = readOptions("gelu", options, ["approximate"]);
  assertKind("gelu", "the input", x, "float");
  return elementwise("gelu", gelus[choice("gelu", "approximate", approximate, ["none", "tanh"])], x.dtype, [x]);
}
