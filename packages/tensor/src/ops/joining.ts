// Ops that make one tensor of several.

import { ShapeError } from "@weft/uop";
import { sameArg } from "@weft/uop/internal";
import { requireShape } from "../dim/conditions.js";
import type { Sizes } from "../dim/dim.js";
import { deviceOf, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assertNoExtra, axisOf, readOptions, show } from "./arguments.js";
import { commonType } from "./promotion.js";
import { composite, operation } from "./scope.js";
import type { DimOptions } from "./slicing.js";

function assertList(name: string, tensors: readonly Tensor[]): void {
  if (!Array.isArray(tensors) || tensors.length === 0) {
    throw new TypeError(`${name}: expected an array of at least one tensor, but got ${show(tensors)}`);
  }
  deviceOf(name, tensors);
}

function join(name: string, parts: readonly Tensor[], axis: number): Tensor {
  const sizes = parts.map((part) => part.sizes[axis]);
  const forward = (): Tensor => {
    const sources = parts.filter((_, i) => sizes[i] !== 0);
    return sources.length > 1 ? primitive("CONCAT", parts[0].dtype, sources, { axis }) : (sources[0] ?? parts[0]);
  };
  return operation(name, parts, forward, (g) => g.split(sizes, { dim: axis }));
}

/** Joins tensors end to end along a dimension. Their other sizes must agree, except that one of shape [0] is skipped. */
export function cat(tensors: readonly Tensor[], options?: DimOptions): Tensor {
  assertNoExtra("cat", arguments, 2);
  const { dim = 0 } = readOptions("cat", options, ["dim"]);
  assertList("cat", tensors);
  const isSkipped = ({ sizes }: Tensor): boolean => sameArg(sizes, [0]);
  const first = tensors.find((tensor) => !isSkipped(tensor)) ?? tensors[0];
  if (first.shape.length === 0) throw new ShapeError(`cat: a ${first} has no dim to join along; use stack()`);
  const axis = axisOf("cat", first, dim);
  const sizesFor = (x: Tensor): Sizes => first.sizes.with(axis, isSkipped(x) ? 0 : (x.sizes[axis] ?? 0));
  for (const x of tensors.filter((tensor) => !isSkipped(tensor))) {
    const refusal = (): Error =>
      new ShapeError(`cat: cannot join ${show(first.shape)} and ${show(x.shape)} along dim ${axis}`);
    requireShape(x.sizes, sizesFor(x), refusal);
  }
  const dtype = commonType("cat", tensors);
  return composite(() => {
    const parts = tensors.map((x) => (sameArg(x.sizes, sizesFor(x)) ? x : x.reshape(sizesFor(x))).to(dtype));
    return join("cat", parts, axis);
  });
}

/** Joins tensors of one shape along a new dimension. */
export function stack(tensors: readonly Tensor[], options?: DimOptions): Tensor {
  assertNoExtra("stack", arguments, 2);
  const { dim = 0 } = readOptions("stack", options, ["dim"]);
  assertList("stack", tensors);
  const [first] = tensors;
  const axis = axisOf("stack", first, dim, first.shape.length + 1);
  for (const { sizes } of tensors) {
    requireShape(
      sizes,
      first.sizes,
      () => new ShapeError(`stack: the shapes ${show(first.shape)} and ${show(sizes)} differ`),
    );
  }
  const dtype = commonType("stack", tensors);
  return composite(() => {
    const parts = tensors.map((x) => x.to(dtype).reshape(first.sizes.toSpliced(axis, 0, 1)));
    return join("stack", parts, axis);
  });
}
