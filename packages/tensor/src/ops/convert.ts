// The same elements in another dtype, on another device, or under another handle.
import type { Device } from "@weft/codegen";
import { DTypeError } from "@weft/dtype";
import { cellOf, heldBy } from "../cell.js";
import { resolveDevice } from "../device/devices.js";
import { asAlias, detached, deviceOf, primitive, transferred } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assertNoExtra, type DTypeLike, dtypeArgument } from "./arguments.js";
import { cast } from "./nodes.js";
import { operation } from "./scope.js";

/** The elements in another dtype or on another device. As in PyTorch it is `x` itself if that has the dtype, or is on the device, already. */
export function to(x: Tensor, target: DTypeLike | Device): Tensor {
  const device = deviceOf("to", [x]);
  const moves = typeof target === "object" && target !== null && !("lanes" in target);
  const [from, into] = moves ? [device, resolveDevice(target, "to")] : [x.dtype, dtypeArgument("to", target)];
  if (from === into) return x;
  const forward = (): Tensor => ("lanes" in into ? cast(x, into) : transferred(x, into));
  return operation("to", [x], forward, (g) => [g.to(from)]);
}

/** The same bits as another dtype of the same width. No gradient flows through it. */
export function bitcast(x: Tensor, target: DTypeLike): Tensor {
  assertNoExtra("bitcast", arguments, 2);
  const [from, dtype] = [heldBy(x, "bitcast").dtype, dtypeArgument("bitcast", target)];
  if (dtype.bits !== from.bits || dtype.kind === "bool" || from.kind === "bool") {
    throw new DTypeError(`bitcast: cannot read a ${x} as ${dtype}`);
  }
  return asAlias(primitive("BITCAST", dtype, [x]));
}

/** `x` itself, or a `clone` if it is a view, so that it can be updated in place. weft chooses every layout itself. */
export const contiguous = (x: Tensor): Tensor => (cellOf(x, "contiguous").isAlias ? clone(x) : x);

/** A copy, which can be updated in place and passes its gradient on. It takes no memory until one of the two changes. */
export function clone(x: Tensor): Tensor {
  assertNoExtra("clone", arguments, 1);
  return operation(
    "clone",
    [x],
    () => x,
    (g) => [g],
  );
}

/** The same elements, through which no gradient flows. */
export function detach(x: Tensor): Tensor {
  assertNoExtra("detach", arguments, 1);
  return asAlias(detached(x, "detach"));
}
