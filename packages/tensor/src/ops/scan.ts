// Running totals.
import { primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { axisOf, type DTypeLike, dtypeArgument, readOptions } from "./arguments.js";
import { totalType, workingType } from "./promotion.js";
import { along, bordered } from "./regions.js";
import { composite, operation } from "./scope.js";

/** The options of ops that can cast their input. */
export interface CastOptions {
  /** The dtype that the input is cast to first, and that the result has. */
  readonly dtype?: DTypeLike;
}

const BLOCK = 128;

function extended(x: Tensor, axis: number, before: number, after: number): Tensor {
  const only = (width: number): number[] => x.shape.map((_, other) => (other === axis ? width : 0));
  return bordered(x, only(before), only(after));
}

/** Long runs of floats are summed in blocks, and then the blocks' totals, so that rounding errors do not pile up. */
function runningSum(x: Tensor, axis: number): Tensor {
  const length = x.shape[axis] ?? 1;
  if (length <= 1) return x;
  if (x.dtype.kind !== "float" || length <= 2 * BLOCK) return primitive("SCAN", x.dtype, [x], { reducer: "sum", axis });
  const blocks = Math.ceil(length / BLOCK);
  const whole = extended(x, axis, 0, blocks * BLOCK - length);
  const within = runningSum(whole.reshape(x.shape.toSpliced(axis, 1, blocks, BLOCK)), axis + 1);
  const earlier = extended(runningSum(along(within, axis + 1, BLOCK - 1, 1), axis), axis, 1, -1);
  return along(within.add(earlier).reshape(whole.shape), axis, 0, length);
}

/** The running sum along a dimension. Bool and the integers narrower than 32 bits give int32. */
export function cumsum(x: Tensor, dim: number, options?: CastOptions): Tensor {
  const axis = axisOf("cumsum", x, dim);
  const dtype = dtypeArgument("cumsum", readOptions("cumsum", options, ["dtype"]).dtype ?? totalType(x.dtype));
  return composite(() => {
    const input = x.to(dtype).to(workingType(dtype));
    const forward = (): Tensor => runningSum(input, axis);
    return operation("cumsum", [input], forward, (g) => [cumsum(g.flip([axis]), axis).flip([axis])]).to(dtype);
  });
}
