// The gradients of `prod` and `cumprod`. Dividing by each element is quick, but its special case for zeros cannot be
// differentiated again. So a pass that records its work takes a form that only multiplies and adds.

import { dtypes } from "@weft/dtype";
import type { Derivative } from "../autograd/tape.js";
import { mostOf, sizeProduct } from "../dim/arithmetic.js";
import type { Tensor } from "../tensor.js";
import { onAxis, upTo } from "./nodes.js";
import { bordered } from "./regions.js";
import { where } from "./where.js";

type Step = (x: Tensor) => Tensor;

/**
 * The first derivative of `product`, whose results multiply the elements that those of `total` add. `spread` takes a
 * gradient back through `total`.
 */
export const dividingDerivative =
  (product: Step, total: Step, spread: Step): Derivative =>
  (g, { inputs: [input], output }) => {
    // The product of the others is found by dividing. That fails for a zero, whose product is taken without it.
    const isZero = input.eq(0);
    const isOnly = isZero.logicalAnd(total(isZero.to(dtypes.int32)).eq(1));
    const divided = spread(g.mul(output)).div(where(isZero, 1, input));
    return [where(isOnly, spread(g.mul(product(where(isOnly, 1, input)))), divided)];
  };

/** The elements moved along an axis, towards its end if `distance` is positive, with `fill` where they leave a gap. */
const shifted = (x: Tensor, axis: number, distance: number, fill: number): Tensor =>
  x.sizes.includes(0) ? x : bordered(x, onAxis(x.sizes, axis, distance), onAxis(x.sizes, axis, -distance), fill);

/** For each element, the product of the others along the axes: those before it times those after it. */
export function productOfOthers(x: Tensor, axes: readonly number[]): Tensor {
  const kept = upTo(x.shape.length).filter((axis) => !axes.includes(axis));
  const order = [...kept, ...axes];
  const turned = x.permute(order);
  const lines = turned.reshape([turned.sizes.slice(0, kept.length), turned.sizes.slice(kept.length)].map(sizeProduct));
  const earlier = (input: Tensor): Tensor => shifted(input, 1, 1, 1).cumprod(1);
  return earlier(lines)
    .mul(earlier(lines.flip([1])).flip([1]))
    .reshape(turned.sizes)
    .permute(order.map((_, axis) => order.indexOf(axis)));
}

/**
 * The gradient of `x`, given that of its running product: the product before each element, times `later`, where
 * `later[i] = g[i] + x[i + 1] * later[i + 1]`. Each step doubles the reach of that recurrence.
 */
export function cumprodGradient(g: Tensor, x: Tensor, products: Tensor, axis: number): Tensor {
  if (x.shape.length === 0) return g;
  let later = g;
  let factors = shifted(x, axis, -1, 0);
  for (let reach = 1; reach < mostOf(x.sizes[axis]); reach *= 2) {
    later = later.add(factors.mul(shifted(later, axis, -reach, 0)));
    factors = factors.mul(shifted(factors, axis, -reach, 0));
  }
  return shifted(products, axis, 1, 1).mul(later);
}
