// Running sums and products.

import { isGradEnabled } from "../autograd/mode.js";
import type { Derivative } from "../autograd/tape.js";
import { mostOf, sizeCeilDiv, sizeMin, sizeMul, sizeSub } from "../dim/arithmetic.js";
import type { SizeLike } from "../dim/dim.js";
import { primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assertNoExtra, axisOf, type DTypeLike, dtypeArgument, readOptions } from "./arguments.js";
import { exactTotal, type TotalKind } from "./integers.js";
import { onAxis } from "./nodes.js";
import { cumprodGradient, dividingDerivative } from "./products.js";
import { totalType } from "./promotion.js";
import { computedIn } from "./reduce.js";
import { along, padded } from "./regions.js";
import { operation } from "./scope.js";

/** The options of ops that can cast their input. */
export interface CastOptions {
  /** The dtype that the input is cast to first, and that the result has. */
  readonly dtype?: DTypeLike;
}

const BLOCK = 128;

const extended = (x: Tensor, axis: number, before: SizeLike, after: SizeLike): Tensor =>
  padded(x, onAxis(x.sizes, axis, before), onAxis(x.sizes, axis, after));

/** Long runs of floats are summed in blocks, and then the blocks' totals, so that rounding errors do not pile up. */
function running(reducer: TotalKind, x: Tensor, axis: number): Tensor {
  const length = x.sizes[axis] ?? 1;
  if (mostOf(length) <= 1) return x;
  if (reducer === "prod" || x.dtype.kind !== "float" || mostOf(length) <= 2 * BLOCK) {
    return primitive("SCAN", x.dtype, [x], { reducer, axis });
  }
  const blocks = sizeCeilDiv(length, BLOCK);
  // A dynamic line that turns out shorter than a block pays only for its own length.
  const width = sizeMin(length, BLOCK);
  const whole = extended(x, axis, 0, sizeSub(sizeMul(blocks, width), length));
  const within = running(reducer, whole.reshape(x.sizes.toSpliced(axis, 1, blocks, width)), axis + 1);
  const totals = running(reducer, along(within, axis + 1, sizeSub(width, 1), 1), axis);
  const earlier = along(extended(totals, axis, 1, 0), axis, 0, blocks);
  // With the full width here, an element finds its block by a division by a constant.
  const offsets = earlier
    .expand(within.sizes.with(axis + 1, BLOCK))
    .reshape(x.sizes.with(axis, sizeMul(blocks, BLOCK)));
  return along(within.reshape(whole.sizes), axis, 0, length).add(along(offsets, axis, 0, length));
}

function differentiable(kind: TotalKind, x: Tensor, axis: number): Tensor {
  const spread = (g: Tensor): Tensor => g.flip([axis]).cumsum(axis).flip([axis]);
  const divided = dividingDerivative(
    (input) => input.cumprod(axis),
    (input) => input.cumsum(axis),
    spread,
  );
  const derivative: Derivative = (g, saved) => {
    if (kind === "sum") return [spread(g)];
    return isGradEnabled() ? [cumprodGradient(g, saved.inputs[0], saved.output, axis)] : divided(g, saved);
  };
  return operation(`cum${kind}`, [x], () => running(kind, x, axis), derivative);
}

function scan(kind: TotalKind, x: Tensor, dim: number, options: CastOptions | undefined): Tensor {
  const name = `cum${kind}`;
  const axis = axisOf(name, x, dim);
  const { dtype } = readOptions(name, options, ["dtype"]);
  const over = (each: TotalKind, input: Tensor): Tensor => differentiable(each, input, axis);
  // A dtype that is asked for wraps, as in PyTorch.
  return computedIn(dtypeArgument(name, dtype ?? totalType(x.dtype)), x, (input) =>
    dtype ? over(kind, input) : exactTotal(name, kind, input, x.sizes[axis] ?? 1, over),
  );
}

/** The running sum along a dimension. Bool and the integers narrower than 32 bits give int32, and the read rejects if that cannot hold it. */
export function cumsum(x: Tensor, dim: number, options?: CastOptions): Tensor {
  assertNoExtra("cumsum", arguments, 3);
  return scan("sum", x, dim, options);
}

/** The running product along a dimension. Bool and the integers narrower than 32 bits give int32, and the read rejects if that cannot hold it. */
export function cumprod(x: Tensor, dim: number, options?: CastOptions): Tensor {
  assertNoExtra("cumprod", arguments, 3);
  return scan("prod", x, dim, options);
}
