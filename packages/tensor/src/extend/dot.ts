// Dot products of small integers that are packed in int32 words, on which quantised products stand.
import { DTypeError, dtypes } from "@weft/dtype";
import type { DotOp } from "@weft/uop/internal";
import { axesOf, choice } from "../ops/arguments.js";
import { alu, broadcast, reduced } from "../ops/nodes.js";
import { broadcastShape } from "../ops/promotion.js";
import { operation } from "../ops/scope.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";

const OPS: readonly DotOp[] = ["DOT_I16", "DOT_I8", "DOT_U8", "DOT_U7"];

/**
 * Applies one of the dot products that `Ops` defines to int32 words that broadcast together, and sums over `dims`, which
 * keep size 1. Sums wrap. Every device computes each, and those in its `renderer.target.ops` take one instruction.
 */
export function packedDot(op: DotOp, a: Tensor, b: Tensor, dims: readonly number[]): Tensor {
  const name = "packedDot";
  choice(name, "the op", op, OPS);
  deviceOf(name, [a, b]);
  const odd = [a, b].find(({ dtype }) => dtype !== dtypes.int32);
  if (odd) throw new DTypeError(`${name}: the words must be int32, but one operand is a ${odd}`);
  const shape = broadcastShape(name, [a.sizes, b.sizes]);
  const forward = (): Tensor => {
    const products = alu(op, broadcast(a, shape), broadcast(b, shape));
    return reduced("sum", products, axesOf(name, products, dims));
  };
  return operation(name, [a, b], forward, () => []);
}
