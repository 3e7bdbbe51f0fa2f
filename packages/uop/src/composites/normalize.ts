import { dtypes } from "@weft/dtype";
import { elementsOf } from "../sizes.js";
import { broadcast, reduced } from "../tensors.js";
import { UOp } from "../uop.js";
import type { Definition } from "./definition.js";

function meanOf(x: UOp, axes: readonly number[]): UOp {
  const count = elementsOf(axes.map((axis) => x.shape[axis]));
  return reduced("sum", x, axes).div(typeof count === "number" ? count : count.cast(dtypes.int32).cast(x.dtype));
}

/** The mean that a norm takes away. */
export const centre: Definition<"centre"> = {
  operands: [1, 1],
  body([x], { axes }) {
    if (x.shape.includes(0)) return meanOf(x, axes);
    // A plain sum of equal elements rounds, and a norm would magnify what is left. Their offsets from one of them are 0.
    const shape = x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
    const first = x.shrink(
      shape.map(() => 0),
      shape,
    );
    return meanOf(x.sub(broadcast(first, x.shape)), axes).add(first);
  },
};

/** What layer, group, instance and RMS norms do before their weights, and a batch norm in training. */
export const normalize: Definition<"normalize"> = {
  operands: [2, 2],
  body([x, eps], { axes, isCentred }) {
    const { dtype, shape } = x;
    const deviation = isCentred
      ? x.sub(broadcast(UOp.of("COMPOSITE", dtype, [x], { kind: "centre", axes }), shape))
      : x;
    const variance = meanOf(deviation.mul(deviation), axes);
    return deviation.mul(broadcast(UOp.const(dtype, 1).div(variance.add(eps).sqrt()), shape));
  },
};
