// How the elements of a sharded tensor lie on the devices of its mesh.
import type { UOp } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";

/** Consecutive parts of one axis, one for each device. A device whose size is 0 holds nothing. */
export interface Split {
  readonly axis: number;
  readonly sizes: readonly number[];
}

/** Split between the devices, or whole on each. A tensor with no elements is always whole. */
export type Layout = Split | "whole";

/** A node's shape. A function is partitioned for sizes that are all numbers. */
export const sizesOf = ({ shape }: UOp): number[] => shape.map(Number);

/** Equal for two layouts just when they are the same. */
export const keyOf = (layout: Layout): string => (layout === "whole" ? layout : `${layout.axis}:${layout.sizes}`);

/** Parts that differ by at most one, the larger first. */
export function evenSplit(shape: readonly number[], axis: number, devices: number): Split {
  const size = shape[axis];
  return { axis, sizes: Array.from({ length: devices }, (_, i) => Math.ceil((size - i) / devices) || 0) };
}

/** Where a device's part begins. */
export const startOf = ({ sizes }: Split, device: number): number => sizes.slice(0, device).reduce((a, b) => a + b, 0);

/** Whether the device has a part. */
export const holds = (layout: Layout, device: number): boolean => layout === "whole" || layout.sizes[device] > 0;

/** Whether no device before this one has a part. */
export const isFirst = ({ sizes }: Split, device: number): boolean => sizes.findIndex(Boolean) === device;

/** Whether no device after this one has a part. */
export const isLast = ({ sizes }: Split, device: number): boolean => sizes.findLastIndex(Boolean) === device;

/** The shape of a device's part. */
export const localShape = (shape: readonly number[], layout: Layout, device: number): readonly number[] =>
  layout === "whole" ? shape : shape.with(layout.axis, layout.sizes[device]);

/** A split as memory sees it, whatever the shape: the elements are `rows` rows, and each device has some columns. */
export interface Columns {
  readonly rows: number;
  readonly widths: readonly number[];
}

/** A split of the given shape, without the shape. */
export function columnsOf(shape: readonly number[], { axis, sizes }: Split): Columns {
  const inner = elementsOf(shape.slice(axis + 1));
  return { rows: elementsOf(shape.slice(0, axis)), widths: sizes.map((size) => size * inner) };
}

/** The last axis of a shape that has at most so many rows before it, or -1 if it has no axis. */
export const axisAfter = (shape: readonly number[], rows: number): number =>
  shape.findLastIndex((_, axis) => elementsOf(shape.slice(0, axis)) <= rows);

/** The split of a shape that gives each device those columns, if there is one. */
export function splitOf(shape: readonly number[], { rows, widths }: Columns): Split | undefined {
  const axis = axisAfter(shape, rows);
  const inner = elementsOf(shape.slice(axis + 1));
  const fits = axis >= 0 && elementsOf(shape.slice(0, axis)) === rows && widths.every((width) => width % inner === 0);
  return fits ? { axis, sizes: widths.map((width) => width / inner) } : undefined;
}
