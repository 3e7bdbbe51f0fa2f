import { dtypes } from "@weft/dtype";
import { ShapeError, type Sizes, type Tensor } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  centreOf,
  composite,
  compositeOp,
  deviceOf,
  operation,
  readOptions,
  realNumber,
  requireShape,
  show,
  sizeArguments,
  sizeProduct,
  wholeNumber,
  workingType,
} from "@weft/tensor/extend";

/** The options of `layerNorm` and `groupNorm`. */
export interface NormOptions {
  /** The scale and the shift that follow, each of the normalised shape or with an element for each channel. */
  readonly weight?: Tensor | null;
  readonly bias?: Tensor | null;
  /** What is added to the variance: 1e-5 unless given. */
  readonly eps?: number;
}

/** Scales `x` to a mean square of 1 over the axes, which count from 0, after shifting it to mean 0 if `isCentred`. */
export function standardise(name: string, x: Tensor, axes: readonly number[], eps: number, isCentred = true): Tensor {
  const average = (of: Tensor): Tensor => of.mean(axes, { keepdim: true });
  const centred = (input: Tensor): Tensor => (isCentred ? input.sub(centreOf(input, axes)) : input);
  const scaleOf = (deviation: Tensor): Tensor => average(deviation.square()).add(eps).rsqrt();
  const forward = (): Tensor => compositeOp({ kind: "normalize", axes, isCentred }, [x, eps]);
  return operation(name, [x], forward, (g, { inputs: [input], output }) => [
    (isCentred ? g.sub(average(g)) : g).sub(output.mul(average(g.mul(output)))).mul(scaleOf(centred(input))),
  ]);
}

/** Throws unless each of the tensors that is given is a float one of the shape, on the input's device. */
export function assertShapes(
  name: string,
  x: Tensor,
  shape: Sizes,
  tensors: Record<string, Tensor | null | undefined>,
): void {
  for (const [label, given] of Object.entries(tensors)) {
    if (given === undefined || given === null) continue;
    deviceOf(name, [x, given]);
    assertKind(name, `the ${label}`, given, "float");
    const refusal = (): Error =>
      new ShapeError(`${name}: the ${label} must have shape ${show(shape)}, but has ${show(given.shape)}`);
    requireShape(given.size(), shape, refusal);
  }
}

/** Scales and shifts by tensors that are first given the shape. */
export function affine(normal: Tensor, shape: Sizes, { weight, bias }: NormOptions): Tensor {
  const scaled = weight ? normal.mul(weight.reshape(shape)) : normal;
  return bias ? scaled.add(bias.reshape(shape)) : scaled;
}

/** The shape in which a vector lines up with the channels. Throws unless `x` is a batch of floats. */
export function channelShape(name: string, x: Tensor): number[] {
  assertKind(name, "the input", x, "float");
  if (x.shape.length < 2) throw new ShapeError(`${name}: the input must be [batch, channels, ...], but is a ${x}`);
  return [x.shape[1], ...Array<number>(x.shape.length - 2).fill(1)];
}

function overLastDimensions(name: "layerNorm" | "rmsNorm", x: Tensor, sizes: Sizes, options: NormOptions): Tensor {
  const { weight, bias } = options;
  assertKind(name, "the input", x, "float");
  const working = workingType(x.dtype);
  const ulp = working === dtypes.float64 ? 2 ** -52 : 2 ** -23;
  const eps = realNumber(name, "eps", options.eps ?? (name === "rmsNorm" ? ulp : 1e-5), 0);
  const shape = sizeArguments(name, "the normalised shape", sizes);
  const refusal = (): Error =>
    new ShapeError(`${name}: ${show(shape)} is not the last sizes of the input ${show(x.shape)}`);
  if (shape.length === 0) throw refusal();
  requireShape(x.size().slice(-shape.length), shape, refusal);
  assertShapes(name, x, shape, { weight, bias });
  const axes = shape.map((_, i) => x.shape.length - shape.length + i);
  return composite(() =>
    affine(standardise(name, x.to(working), axes, eps, name === "layerNorm"), shape, options).to(x.dtype),
  );
}

/** Shifts and scales `x` to mean 0 and variance 1 over its last dimensions, whose sizes are `normalizedShape`. */
export function layerNorm(x: Tensor, normalizedShape: Sizes, options?: NormOptions): Tensor {
  assertNoExtra("layerNorm", arguments, 3);
  return overLastDimensions(
    "layerNorm",
    x,
    normalizedShape,
    readOptions("layerNorm", options, ["weight", "bias", "eps"]),
  );
}

/** Scales `x` to a mean square of 1 over its last dimensions. Unless given, `eps` is the gap from 1 to the next float. */
export function rmsNorm(x: Tensor, normalizedShape: Sizes, options?: Omit<NormOptions, "bias">): Tensor {
  assertNoExtra("rmsNorm", arguments, 3);
  return overLastDimensions("rmsNorm", x, normalizedShape, readOptions("rmsNorm", options, ["weight", "eps"]));
}

/** Shifts and scales each sample of [batch, channels, ...] to mean 0 and variance 1 within each group of channels. */
export function groupNorm(x: Tensor, numGroups: number, options?: NormOptions): Tensor {
  assertNoExtra("groupNorm", arguments, 3);
  const name = "groupNorm";
  const { weight, bias, eps = 1e-5 } = readOptions(name, options, ["weight", "bias", "eps"]);
  const shape = channelShape(name, x);
  const [batch, , ...rest] = x.size();
  const [channels] = shape;
  realNumber(name, "eps", eps, 0);
  if (channels % wholeNumber(name, "numGroups", numGroups, 1) !== 0) {
    throw new ShapeError(`${name}: the ${channels} channels of a ${x} do not divide into ${numGroups} groups`);
  }
  assertShapes(name, x, [channels], { weight, bias });
  return composite(() => {
    const grouped = x
      .to(workingType(x.dtype))
      .reshape([batch, numGroups, sizeProduct([...rest, channels / numGroups])]);
    return affine(standardise(name, grouped, [2], eps).reshape(x.shape), shape, { weight, bias }).to(x.dtype);
  });
}

/** The options of `normalize`. */
export interface NormalizeOptions {
  /** The order of the norm: 2 unless given. */
  readonly p?: number;
  /** 1 unless given. */
  readonly dim?: number | readonly number[];
  /** The least divisor: 1e-12 unless given. */
  readonly eps?: number;
}

/** Divides `x` by its norm along a dimension. */
export function normalize(x: Tensor, options?: NormalizeOptions): Tensor {
  assertNoExtra("normalize", arguments, 2);
  const { p = 2, dim = 1, eps = 1e-12 } = readOptions("normalize", options, ["p", "dim", "eps"]);
  assertKind("normalize", "the input", x, "float");
  realNumber("normalize", "eps", eps, 0);
  return composite(() => {
    const input = x.to(workingType(x.dtype));
    return input.div(input.norm(dim, { p, keepdim: true }).clamp(eps)).to(x.dtype);
  });
}
