// Ops whose shape depends on the elements. The host has to see those, so these wait, and `jit` cannot trace them.

import { dtypes } from "@weft/dtype";
import { elementsOf } from "@weft/uop/internal";
import { shapeWith } from "../dim/shape.js";
import { scoped } from "../lifetime.js";
import { deviceOf, upload } from "../primitive.js";
import { read } from "../read.js";
import type { Tensor } from "../tensor.js";
import { assertKind, assertNoExtra, flag, readOptions } from "./arguments.js";
import { indexedSizes } from "./indexing.js";
import { upTo } from "./nodes.js";
import { broadcastShape } from "./promotion.js";
import { composite } from "./scope.js";

/** Resolves to what `finish` makes of the row-major positions of the nonzero elements. */
const find = <Result>(name: string, x: Tensor, finish: (found: number[]) => Result): Promise<Result> =>
  read(x, name, (data) => finish(upTo(data.length).filter((i) => Number(data[i]) !== 0)));

/** The options of `nonzero`. */
export interface NonzeroOptions {
  /** Gives a vector of coordinates for each dimension, in place of one matrix. */
  readonly asTuple?: boolean;
}

/** The int32 coordinates of the nonzero elements, a row for each, in row-major order. */
export function nonzero(x: Tensor, options?: { readonly asTuple?: false }): Promise<Tensor>;
export function nonzero(x: Tensor, options: { readonly asTuple: true }): Promise<Tensor[]>;
export function nonzero(x: Tensor, options?: NonzeroOptions): Promise<Tensor | Tensor[]>;
export function nonzero(x: Tensor, options?: NonzeroOptions): Promise<Tensor | Tensor[]> {
  assertNoExtra("nonzero", arguments, 2);
  const device = deviceOf("nonzero", [x]);
  const asTuple = flag("nonzero", "asTuple", readOptions("nonzero", options, ["asTuple"]).asTuple);
  const sizes = asTuple ? shapeWith(indexedSizes(x)) : x.shape;
  const strides = sizes.map((_, axis) => elementsOf(sizes.slice(axis + 1)));
  return find("nonzero", x, (found) => {
    const coordinates = found.flatMap((i) => sizes.map((size, axis) => Math.floor(i / strides[axis]) % size));
    const rows = upload(device, dtypes.int32, [found.length, sizes.length], Int32Array.from(coordinates), "nonzero");
    return asTuple ? sizes.map((_, axis) => rows.slice(null, axis)) : rows;
  });
}

/** A vector of the elements where the mask, which broadcasts with `x`, is true. Gradients flow through it. */
export function maskedSelect(x: Tensor, mask: Tensor): Promise<Tensor> {
  assertNoExtra("maskedSelect", arguments, 2);
  const device = deviceOf("maskedSelect", [x, mask]);
  assertKind("maskedSelect", "the mask", mask, "bool");
  const shape = broadcastShape("maskedSelect", [x.shape, mask.shape]);
  // Taken now, since `x` may be updated during the wait.
  const source = composite(() => x.expand(shape).flatten());
  return scoped(() =>
    find("maskedSelect", mask.expand(shape), (found) =>
      composite(() => {
        const picked = source.indexSelect(
          0,
          upload(device, dtypes.int32, [found.length], Int32Array.from(found), "maskedSelect"),
        );
        source.dispose();
        return picked;
      }),
    ),
  );
}
