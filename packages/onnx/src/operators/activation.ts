// Activations. Recurrent layers and fused operators name them too, so they are a table of their own.
import { elu, gelu, hardswish, leakyRelu, mish, softplus } from "@weft/nn/functional";
import { type Tensor, where } from "@weft/tensor";
import { OnnxError } from "../errors.js";
import type { Implementation, Table } from "../run/call.js";

interface Activation {
  /** The names of its coefficients, in order, with their defaults. */
  readonly defaults: Readonly<Record<string, number>>;
  apply(x: Tensor, ...coefficients: number[]): Tensor;
}

const plain = (apply: (x: Tensor) => Tensor): Activation => ({ defaults: {}, apply: (x) => apply(x) });

const activations: Readonly<Record<string, Activation>> = {
  Affine: { defaults: { alpha: 1, beta: 0 }, apply: (x, alpha, beta) => x.mul(alpha).add(beta) },
  Celu: { defaults: { alpha: 1 }, apply: (x, alpha) => elu(x.div(alpha)).mul(alpha) },
  Elu: { defaults: { alpha: 1 }, apply: (x, alpha) => elu(x, { alpha }) },
  HardSigmoid: { defaults: { alpha: 0.2, beta: 0.5 }, apply: (x, alpha, beta) => x.mul(alpha).add(beta).clamp(0, 1) },
  HardSwish: plain(hardswish),
  LeakyRelu: { defaults: { alpha: 0.01 }, apply: (x, negativeSlope) => leakyRelu(x, { negativeSlope }) },
  Mish: plain(mish),
  Relu: plain((x) => x.relu()),
  ScaledTanh: { defaults: { alpha: 1, beta: 1 }, apply: (x, alpha, beta) => x.mul(beta).tanh().mul(alpha) },
  Selu: {
    defaults: { alpha: 1.6732632423543772, gamma: 1.0507009873554805 },
    apply: (x, alpha, gamma) => elu(x, { alpha }).mul(gamma),
  },
  Shrink: {
    defaults: { bias: 0, lambd: 0.5 },
    apply: (x, bias, lambda) => where(x.abs().gt(lambda), x.sub(x.sign().mul(bias)), 0),
  },
  Sigmoid: plain((x) => x.sigmoid()),
  Softplus: plain(softplus),
  Softsign: plain((x) => x.div(x.abs().add(1))),
  Swish: { defaults: { alpha: 1 }, apply: (x, alpha) => x.mul(x.mul(alpha).sigmoid()) },
  Tanh: plain((x) => x.tanh()),
  ThresholdedRelu: { defaults: { alpha: 1 }, apply: (x, alpha) => where(x.gt(alpha), x, 0) },
};

/** The activation of some name. `coefficient` is asked for each of its coefficients in turn, and may leave the default. */
export function activationNamed(
  name: string,
  coefficient: (name: string, position: number) => number | undefined,
): (x: Tensor) => Tensor {
  const key = Object.keys(activations).find((each) => each.toLowerCase() === name.toLowerCase());
  if (!key)
    throw new OnnxError(`the activation ${JSON.stringify(name)} is not one of ${Object.keys(activations).join(", ")}`);
  const { defaults, apply } = activations[key];
  const coefficients = Object.entries(defaults).map(([each, fallback], i) => coefficient(each, i) ?? fallback);
  return (x) => apply(x, ...coefficients).to(x.dtype);
}

const named: Implementation = (n) =>
  activationNamed(n.node.operator, (name) => (n.has(name) ? n.number(name) : undefined))(n.input(0));

/** The activations that are operators. */
export const activationOperators: Table = {
  Celu: named,
  Elu: named,
  HardSigmoid: named,
  HardSwish: named,
  LeakyRelu: named,
  Mish: named,
  Relu: named,
  Selu: named,
  Shrink: named,
  Sigmoid: named,
  Softplus: named,
  Softsign: named,
  Swish: named,
  Tanh: named,
  ThresholdedRelu: named,
  Gelu: (n) =>
    gelu(n.input(0), { approximate: n.choose("approximate", "none", { none: "none", tanh: "tanh" } as const) }),
  SwiGLU: (n) => activationNamed("Swish", () => n.number("alpha", 1))(n.input(0)).mul(n.input(1)),
  PRelu(n) {
    const [x, slope] = [n.input(0), n.input(1)];
    // Before opset 7 a vector of slopes has one for each channel.
    const isPerChannel = n.opset < 7 && slope.shape.length === 1 && x.shape.length > 2;
    return where(x.lt(0), x.mul(isPerChannel ? slope.reshape([-1, ...x.size().slice(2).fill(1)]) : slope), x);
  },
};
