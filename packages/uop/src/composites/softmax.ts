import { broadcast, reduced } from "../tensors.js";
import { UOp } from "../uop.js";
import type { Definition } from "./definition.js";

/** Softmax and its logarithm. */
export const softmax: Definition<"softmax"> = {
  operands: [1, 1],
  body([x], { axes, isLog }) {
    const { dtype, shape } = x;
    // With the greatest element taken away, no exponential overflows. MIN changes nothing, and shows the compiler so.
    const shifted = x.sub(broadcast(reduced("max", x, axes), shape));
    const weights = UOp.of("EXP", dtype, [shifted.minimum(0)], "rough");
    const total = reduced("sum", weights, axes);
    if (isLog) return shifted.sub(broadcast(total.log(), shape));
    return weights.mul(broadcast(UOp.const(dtype, 1).div(total), shape));
  },
};
