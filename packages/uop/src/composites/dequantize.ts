import { dtypes } from "@weft/dtype";
import { broadcast } from "../tensors.js";
import type { UOp } from "../uop.js";
import type { Definition } from "./definition.js";

/** The floats that integers stand for. */
export const dequantize: Definition<"dequantize"> = {
  operands: [2, 3],
  body([integers, scale, zero]) {
    const aligned = (operand: UOp): UOp => (operand.shape.length > 0 ? broadcast(operand, integers.shape) : operand);
    const whole = integers.cast(dtypes.int32);
    const centred = zero ? whole.sub(aligned(zero.cast(dtypes.int32))) : whole;
    return centred.cast(scale.dtype).mul(aligned(scale));
  },
};
