// softmax and its logarithm.
import { DTypeError } from "@weft/dtype";
import type { Tensor } from "../tensor.js";
import { axesOf, dtypeArgument, readOptions, wholeNumber } from "./arguments.js";
import { reduced } from "./nodes.js";
import { workingType } from "./promotion.js";
import { sumOver } from "./reduce.js";
import type { CastOptions } from "./scan.js";
import { composite, operation } from "./scope.js";

interface Normaliser {
  /** Its input has had its greatest element taken away, so that no exponential overflows. */
  value(shifted: Tensor, axes: readonly number[]): Tensor;
  derivative(grad: Tensor, result: Tensor, axes: readonly number[]): Tensor;
}

const rules = {
  softmax: {
    value(shifted, axes) {
      const weights = shifted.exp();
      return weights.mul(sumOver(weights, axes).reciprocal());
    },
    derivative: (g, y, axes) => y.mul(g.sub(sumOver(g.mul(y), axes))),
  },
  logSoftmax: {
    value: (shifted, axes) => shifted.sub(sumOver(shifted.exp(), axes).log()),
    derivative: (g, y, axes) => g.sub(y.exp().mul(sumOver(g, axes))),
  },
} satisfies Record<string, Normaliser>;

function normalise(name: keyof typeof rules, x: Tensor, dim: number, options: CastOptions | undefined): Tensor {
  const axes = axesOf(name, x, wholeNumber(name, "dim", dim));
  const dtype = dtypeArgument(name, readOptions(name, options, ["dtype"]).dtype ?? x.dtype);
  if (dtype.kind !== "float") throw new DTypeError(`${name}: cannot compute in ${dtype}, for a ${x}; it needs a float`);
  const { value, derivative } = rules[name];
  return composite(() => {
    const input = x.to(dtype).to(workingType(dtype));
    const forward = (): Tensor => value(input.sub(reduced("max", input, axes)), axes);
    return operation(name, [input], forward, (g, { output }) => [derivative(g, output, axes)]).to(dtype);
  });
}

/** `exp(x)`, scaled to sum to 1 along a dimension. */
export const softmax = (x: Tensor, dim: number, options?: CastOptions): Tensor => normalise("softmax", x, dim, options);

/** The logarithm of `softmax`, which stays accurate where that is tiny. */
export const logSoftmax = (x: Tensor, dim: number, options?: CastOptions): Tensor =>
  normalise("logSoftmax", x, dim, options);
