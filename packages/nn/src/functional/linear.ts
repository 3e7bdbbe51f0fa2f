import { ShapeError, type Tensor } from "@weft/tensor";
import {
  assertBroadcastsTo,
  assertKind,
  assertNoExtra,
  assertSameType,
  composite,
  deviceOf,
  optionalBefore,
  readOptions,
  requireSizes,
  show,
  workingType,
} from "@weft/tensor/extend";

/** `x` times the transpose of a weight of shape [out, in], plus the bias. */
export function linear(x: Tensor, weight: Tensor, bias?: Tensor | null): Tensor {
  assertNoExtra("linear", arguments, 3);
  const [offset, options] = optionalBefore<Tensor, object>(bias, undefined);
  readOptions("linear", options, []);
  deviceOf("linear", [x, weight]);
  assertSameType("linear", x, weight, offset);
  assertKind("linear", "the input", x, "numeric");
  const rank = weight.shape.length;
  const refusal = (): Error =>
    new ShapeError(
      `linear: the input ${show(x.shape)} and the weight ${show(weight.shape)} are not [..., in] and [out, in]`,
    );
  if (rank < 1 || rank > 2 || x.shape.length === 0) throw refusal();
  requireSizes(x.size(-1), "==", weight.size(-1), refusal);
  if (offset)
    assertBroadcastsTo("linear", "the bias", offset, [...x.size().slice(0, -1), ...weight.size().slice(0, -1)]);
  const working = workingType(x.dtype);
  return composite(() => {
    const product = x.to(working).matmul(weight.to(working).transpose(0, -1));
    return (offset ? product.add(offset) : product).to(x.dtype);
  });
}
