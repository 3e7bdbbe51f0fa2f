// Ops that give a tensor a new value. They change that tensor alone: one made from it earlier keeps the earlier value.

import { DTypeError } from "@weft/dtype";
import { sameArg } from "@weft/uop/internal";
import { constant, deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assign } from "../update.js";
import { sizesOf } from "./arguments.js";
import { zerosOf } from "./nodes.js";
import { assertBroadcastsTo, categoryOf, elementFor, isScalar, type Operand } from "./promotion.js";
import { composite, operation } from "./scope.js";
import { fillValue } from "./where.js";

/** Updates `target` to the result of an op on it and `other`, which must keep its shape and its kind of dtype. */
export function update(name: string, target: Tensor, other: Operand, compute: (name: string) => Tensor): Tensor {
  const shape = sizesOf(name, target);
  if (!isScalar(other)) assertBroadcastsTo(name, "the operand", other, shape);
  const updated = (): Tensor => {
    const result = compute(name);
    if (categoryOf(result.dtype) > categoryOf(target.dtype)) {
      throw new DTypeError(`${name}: the result is ${result.dtype}, which a ${target} cannot hold`);
    }
    // A dynamic size may have taken the form that it has in `other`.
    return (sameArg(result.sizes, shape) ? result : result.reshape(shape)).to(target.dtype);
  };
  return composite(() => assign(name, target, updated));
}

/** Overwrites `target` with `source`, which is cast and broadcast to fit. */
export function overwrite(name: string, target: Tensor, source: Operand): Tensor {
  const device = deviceOf(name, [target]);
  const { dtype, sizes: shape } = target;
  return composite(() => {
    const given = isScalar(source) ? constant(device, dtype, elementFor(name, dtype, source)) : source;
    assertBroadcastsTo(name, "the source", given, shape);
    const fitted = given.to(dtype).expand(shape);
    const result = operation(
      name,
      [target, fitted],
      () => fitted,
      (g) => [zerosOf(g), g],
    );
    return assign(name, target, () => result, true);
  });
}

/** Sets every element of `target` to a scalar, or to a tensor of no dimensions. */
export const fill = (target: Tensor, value: Operand): Tensor =>
  overwrite("fill_", target, fillValue("fill_", target, value));
