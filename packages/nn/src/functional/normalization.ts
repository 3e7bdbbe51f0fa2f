import { ShapeError, type Tensor } from "@weft/tensor";
import {
  assertKind,
  composite,
  deviceOf,
  operation,
  readOptions,
  realNumber,
  sameArg,
  show,
  wholeNumbers,
  workingType,
} from "@weft/tensor/internal";

/** The options of `layerNorm`. */
export interface LayerNormOptions {
  /** The scale and the shift that follow, each of the normalised shape. */
  readonly weight?: Tensor | null;
  readonly bias?: Tensor | null;
  /** What is added to the variance: 1e-5 unless given. */
  readonly eps?: number;
}

/** Shifts and scales `x` to mean 0 and variance 1 over the axes. */
function standardise(name: string, x: Tensor, axes: readonly number[], eps: number): Tensor {
  const average = (of: Tensor): Tensor => of.mean(axes, { keepdim: true });
  const centred = (input: Tensor): Tensor => input.sub(average(input));
  const scaleOf = (deviation: Tensor): Tensor => average(deviation.square()).add(eps).rsqrt();
  const forward = (): Tensor => {
    const deviation = centred(x);
    return deviation.mul(scaleOf(deviation));
  };
  return operation(name, [x], forward, (g, { inputs: [input], output }) => [
    centred(g)
      .sub(output.mul(average(g.mul(output))))
      .mul(scaleOf(centred(input))),
  ]);
}

/** Shifts and scales `x` to mean 0 and variance 1 over its last dimensions, whose sizes are `normalizedShape`. */
export function layerNorm(x: Tensor, normalizedShape: readonly number[], options?: LayerNormOptions): Tensor {
  const { weight, bias, eps = 1e-5 } = readOptions("layerNorm", options, ["weight", "bias", "eps"]);
  assertKind("layerNorm", "the input", x, "float");
  realNumber("layerNorm", "eps", eps, 0);
  const shape = wholeNumbers("layerNorm", "the normalised shape", normalizedShape);
  if (shape.length === 0 || !sameArg(x.shape.slice(-shape.length), shape)) {
    throw new ShapeError(`layerNorm: ${show(shape)} is not the last sizes of the input ${show(x.shape)}`);
  }
  for (const [label, given] of Object.entries({ weight, bias })) {
    if (given === undefined) continue;
    deviceOf("layerNorm", [x, given]);
    assertKind("layerNorm", `the ${label}`, given, "float");
    if (!sameArg(given.shape, shape)) {
      throw new ShapeError(`layerNorm: the ${label} must have shape ${show(shape)}, but has ${show(given.shape)}`);
    }
  }
  const axes = shape.map((_, i) => i - shape.length);
  return composite(() => {
    const normal = standardise("layerNorm", x.to(workingType(x.dtype)), axes, eps);
    const scaled = weight ? normal.mul(weight) : normal;
    return (bias ? scaled.add(bias) : scaled).to(x.dtype);
  });
}
