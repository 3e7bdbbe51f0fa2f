import type { Device } from "@weft/codegen";
import { ShapeError } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import { heldBy, wrap } from "../cell.js";
import { assertFits } from "../device/devices.js";
import { leastOf } from "../dim/arithmetic.js";
import { TraceError } from "../errors.js";
import { derive } from "../lazy/realize.js";
import { assertNoExtra, axisOf, readOptions } from "../ops/arguments.js";
import { composite, operation } from "../ops/scope.js";
import type { Tensor } from "../tensor.js";
import { evenSplit, type Layout, localShape } from "./layout.js";
import { meshOf } from "./mesh.js";

/** The options of `shard`. */
export interface ShardOptions {
  /** The dimension to split. If it does not divide evenly, the first devices get one more. */
  readonly dim?: number;
}

/** The layout that `dim` asks for. Throws, naming `caller`, if there is none or a device cannot hold its part. */
export function layoutFor(caller: string, x: Tensor, devices: readonly Device[], dim: number | undefined): Layout {
  const { dtype, sizes } = heldBy(x, caller);
  const shape = sizes.map((size) => Math.max(leastOf(size), 0));
  const isWhole = dim === undefined || dim === null;
  if (!isWhole && shape.length === 0) throw new ShapeError(`${caller}: a ${x} has no dim to split`);
  if (!isWhole && typeof sizes[axisOf(caller, x, dim)] !== "number") {
    throw new TraceError(`${caller}: dim ${dim} of a ${x} is a dynamic size; shard it before the jitted call`);
  }
  const layout = isWhole ? "whole" : evenSplit(shape, axisOf(caller, x, dim), devices.length);
  for (const [i, device] of devices.entries())
    assertFits(device, dtype, elementsOf(localShape(shape, layout, i)), caller);
  return layout;
}

/**
 * The tensor split along `dim` between the devices or, with no `dim`, copied to each. It keeps its shape, and works as
 * any other tensor with those that are on the same list of devices; its `device` stands for that list. The devices
 * run at the same time. As with `to`, gradients flow back to `x`.
 */
export function shard(x: Tensor, devices: readonly Device[], options?: ShardOptions): Tensor {
  assertNoExtra("shard", arguments, 3);
  const { dim } = readOptions("shard", options, ["dim"]);
  const mesh = meshOf("shard", devices);
  const layout = layoutFor("shard", x, devices, dim);
  const result = composite(() => {
    const moved = x.to(mesh);
    const forward = (): Tensor => {
      const source = heldBy(moved, "shard");
      const placed = derive(mesh, source.dtype, { op: "COMPOSITE", arg: { kind: "place", layout } }, [source]);
      placed.extremes = source.extremes;
      return wrap(placed);
    };
    return operation("shard", [moved], forward, (g) => [g]);
  });
  // It is used again and again, so its parts are sent once.
  result.cell.markPending();
  return result;
}
