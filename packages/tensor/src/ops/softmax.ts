// softmax and its logarithm.
import { primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assertNoExtra, axesOf, readOptions, wholeNumber } from "./arguments.js";
import { computedIn, floatOption } from "./reduce.js";
import type { CastOptions } from "./scan.js";
import { operation } from "./scope.js";
import { sumOver } from "./sums.js";

function normalise(name: "softmax" | "logSoftmax", x: Tensor, dim: number, options: CastOptions | undefined): Tensor {
  const axes = axesOf(name, x, wholeNumber(name, "dim", dim));
  const isLog = name === "logSoftmax";
  return computedIn(floatOption(name, x, readOptions(name, options, ["dtype"]).dtype), x, (input) => {
    const forward = (): Tensor => primitive("COMPOSITE", input.dtype, [input], { kind: "softmax", axes, isLog });
    return operation(name, [input], forward, (g, { output: y }) => [
      isLog ? g.sub(y.exp().mul(sumOver(g, axes))) : y.mul(g.sub(sumOver(g.mul(y), axes))),
    ]);
  });
}

/** `exp(x)`, scaled to sum to 1 along a dimension. */
export function softmax(x: Tensor, dim: number, options?: CastOptions): Tensor {
  assertNoExtra("softmax", arguments, 3);
  return normalise("softmax", x, dim, options);
}

/** The logarithm of `softmax`, which stays accurate where that is tiny. */
export function logSoftmax(x: Tensor, dim: number, options?: CastOptions): Tensor {
  assertNoExtra("logSoftmax", arguments, 3);
  return normalise("logSoftmax", x, dim, options);
}
