// The same elements in another dtype, on another device, or under another handle.
import type { Device } from "@weft/codegen";
import { cellOf } from "../cell.js";
import { resolveDevice } from "../device/devices.js";
import { asAlias, detached, deviceOf, transferred } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { type DTypeLike, dtypeArgument } from "./arguments.js";
import { cast } from "./nodes.js";
import { operation } from "./scope.js";

/** The elements in another dtype or on another device. As in PyTorch it is `x` itself if that has the dtype, or is on the device, already. */
export function to(x: Tensor, target: DTypeLike | Device): Tensor {
  const device = deviceOf("to", [x]);
  if (typeof target === "object" && target !== null && !("lanes" in target)) {
    const other = resolveDevice(target, "to");
    if (other === device) return x;
    return operation(
      "to",
      [x],
      () => transferred(x, other),
      (g) => [g.to(device)],
    );
  }
  const dtype = dtypeArgument("to", target);
  if (dtype === x.dtype) return x;
  return operation(
    "to",
    [x],
    () => cast(x, dtype),
    (g, { inputs }) => [g.to(inputs[0].dtype)],
  );
}

/** A copy, which can be updated in place and passes its gradient on. It takes no memory until one of the two changes. */
export const clone = (x: Tensor): Tensor =>
  operation(
    "clone",
    [x],
    () => x,
    (g) => [g],
  );

/** The same elements, through which no gradient flows. */
export const detach = (x: Tensor): Tensor => asAlias(detached(x, "detach"));

/** Whether the tensor is not computed from others that require a gradient, so that an optimizer can update it. */
export const isLeaf = (x: Tensor, caller: string): boolean => cellOf(x, caller).node?.kind !== "operation";
