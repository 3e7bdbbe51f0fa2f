// The activations that `torch` itself does not have.
import { ShapeError, type Tensor, where } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  choice,
  composite,
  compositeOp,
  elementwise,
  type Pointwise,
  readOptions,
  realNumber,
  requireSizes,
  show,
  sizeFloorDiv,
  sizeMul,
} from "@weft/tensor/extend";

function activate(
  name: string,
  x: Tensor,
  value: (x: Tensor) => Tensor,
  slope: (g: Tensor, x: Tensor) => Tensor,
): Tensor {
  assertKind(name, "the input", x, "float");
  return elementwise(name, { value, partials: [(g, [input]) => slope(g, input)] }, x.dtype, [x]);
}

const oneMinus = (x: Tensor): Tensor => x.neg().add(1);

/** The options of `gelu`. */
export interface GeluOptions {
  /** "tanh" is the quicker approximation that GPT-2 uses. */
  readonly approximate?: "none" | "tanh";
}

// The derivatives have the same nodes as the body of the composite, so that those are computed once.
// (1 + tanh(u)) / 2 is sigmoid(2u), and 2u is x * (LINEAR + CUBIC * x^2).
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
  none: {
    value: (x) => compositeOp({ kind: "gelu", isTanh: false }, [x]),
    partials: [(g, [x]) => g.mul(normalCdf(x).add(x.mul(normalDensity(x))))],
  },
  tanh: { value: (x) => compositeOp({ kind: "gelu", isTanh: true }, [x]), partials: [(g, [x]) => g.mul(tanhSlope(x))] },
} satisfies Record<string, Pointwise>;

/** `x` times the probability that a standard normal is below it. */
export function gelu(x: Tensor, options?: GeluOptions): Tensor {
  assertNoExtra("gelu", arguments, 2);
  const { approximate = "none" } = readOptions("gelu", options, ["approximate"]);
  assertKind("gelu", "the input", x, "float");
  return elementwise("gelu", gelus[choice("gelu", "approximate", approximate, ["none", "tanh"])], x.dtype, [x]);
}

/** `x * sigmoid(x)`, also known as swish. */
export function silu(x: Tensor): Tensor {
  assertNoExtra("silu", arguments, 1);
  return activate(
    "silu",
    x,
    (v) => v.div(v.neg().exp().add(1)),
    (g, v) => {
      const gate = v.sigmoid();
      return g.mul(gate).mul(v.mul(oneMinus(gate)).add(1));
    },
  );
}

/** `x` where it is positive, and else `alpha * (exp(x) - 1)`. `alpha` is 1 unless given. */
export function elu(x: Tensor, options?: { readonly alpha?: number }): Tensor {
  assertNoExtra("elu", arguments, 2);
  const alpha = realNumber("elu", "alpha", readOptions("elu", options, ["alpha"]).alpha ?? 1);
  return activate(
    "elu",
    x,
    (v) => where(v.le(0), v.expm1().mul(alpha), v),
    // The unused arm is kept finite, or its own gradient would be 0 times infinity.
    (g, v) => where(v.le(0), g.mul(where(v.le(0), v, 0).exp().mul(alpha)), g),
  );
}

/** `x` where it is positive, and else `negativeSlope * x`. The slope is 0.01 unless given. */
export function leakyRelu(x: Tensor, options?: { readonly negativeSlope?: number }): Tensor {
  assertNoExtra("leakyRelu", arguments, 2);
  const { negativeSlope = 0.01 } = readOptions("leakyRelu", options, ["negativeSlope"]);
  realNumber("leakyRelu", "negativeSlope", negativeSlope);
  const leak = (of: Tensor, v: Tensor): Tensor => where(v.gt(0), of, of.mul(negativeSlope));
  return activate("leakyRelu", x, (v) => leak(v, v), leak);
}

/** The options of `softplus`. */
export interface SoftplusOptions {
  /** How sharp the bend is: 1 unless given. */
  readonly beta?: number;
  /** Where `beta * x` is above this, the result is `x`. It is 20 unless given. */
  readonly threshold?: number;
}

/** `log(1 + exp(beta * x)) / beta`, a smooth `relu`. */
export function softplus(x: Tensor, options?: SoftplusOptions): Tensor {
  assertNoExtra("softplus", arguments, 2);
  const { beta = 1, threshold = 20 } = readOptions("softplus", options, ["beta", "threshold"]);
  realNumber("softplus", "beta", beta);
  if (threshold !== Infinity) realNumber("softplus", "threshold", threshold);
  return activate(
    "softplus",
    x,
    (v) => where(v.mul(beta).gt(threshold), v, softRelu(v.mul(beta)).div(beta)),
    (g, v) => where(v.mul(beta).gt(threshold), g, g.mul(v.mul(beta).sigmoid())),
  );
}

/** `log(1 + exp(x))`, in a form that cannot overflow. */
const softRelu = (x: Tensor): Tensor => x.relu().add(x.abs().neg().exp().log1p());

/** `log(sigmoid(x))`, which stays accurate at both ends. */
export function logsigmoid(x: Tensor): Tensor {
  assertNoExtra("logsigmoid", arguments, 1);
  return activate(
    "logsigmoid",
    x,
    (v) => softRelu(v.neg()).neg(),
    (g, v) => g.mul(v.neg().sigmoid()),
  );
}

/** `x * tanh(softplus(x))`. */
export function mish(x: Tensor): Tensor {
  assertNoExtra("mish", arguments, 1);
  return activate(
    "mish",
    x,
    (v) => v.mul(softplus(v).tanh()),
    (g, v) => {
      const gate = softplus(v).tanh();
      return g.mul(gate.add(v.mul(v.sigmoid()).mul(oneMinus(gate.square()))));
    },
  );
}

/** `clamp(x + 3, 0, 6) / 6`. */
export function hardsigmoid(x: Tensor): Tensor {
  assertNoExtra("hardsigmoid", arguments, 1);
  return activate(
    "hardsigmoid",
    x,
    (v) => v.add(3).clamp(0, 6).div(6),
    (g, v) => where(v.abs().lt(3), g.div(6), 0),
  );
}

/** `x * hardsigmoid(x)`. */
export function hardswish(x: Tensor): Tensor {
  assertNoExtra("hardswish", arguments, 1);
  return activate(
    "hardswish",
    x,
    (v) => v.mul(v.add(3).clamp(0, 6)).div(6),
    (g, v) => where(v.le(-3), 0, where(v.lt(3), g.mul(v.div(3).add(0.5)), g)),
  );
}

const clamped = (name: string, x: Tensor, min: number, max: number): Tensor =>
  activate(
    name,
    x,
    (v) => v.clamp(min, max),
    (g, v) => where(v.le(min).logicalOr(v.ge(max)), 0, g),
  );

/** `x` clamped to `minVal` and `maxVal`, which are -1 and 1 unless given. Unlike `clamp`'s, its gradient at them is 0. */
export function hardtanh(x: Tensor, options?: { readonly minVal?: number; readonly maxVal?: number }): Tensor {
  assertNoExtra("hardtanh", arguments, 2);
  const { minVal = -1, maxVal = 1 } = readOptions("hardtanh", options, ["minVal", "maxVal"]);
  realNumber("hardtanh", "maxVal", maxVal, realNumber("hardtanh", "minVal", minVal));
  return clamped("hardtanh", x, minVal, maxVal);
}

/** `hardtanh` from 0 to 6. */
export function relu6(x: Tensor): Tensor {
  assertNoExtra("relu6", arguments, 1);
  return clamped("relu6", x, 0, 6);
}

/** The first half of a dimension times the sigmoid of its second half. It is the last dimension unless given. */
export function glu(x: Tensor, options?: { readonly dim?: number }): Tensor {
  assertNoExtra("glu", arguments, 2);
  const { dim = -1 } = readOptions("glu", options, ["dim"]);
  assertKind("glu", "the input", x, "float");
  const size = x.size().at(dim) ?? 1;
  const half = sizeFloorDiv(size, 2);
  requireSizes(sizeMul(half, 2), "==", size, () => new ShapeError(`glu: a ${x} has no dim ${show(dim)} of even size`));
  return composite(() => x.narrow(dim, 0, half).mul(x.narrow(dim, half, half).sigmoid()));
}
