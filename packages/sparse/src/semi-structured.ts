// 2:4 sparsity: of every four neighbours in a row, two are stored.
import { cat, onesLike, ShapeError, type Tensor, where } from "@weft/tensor";
import { composite, show } from "@weft/tensor/extend";
import { unless } from "./checks.js";
import { toDense } from "./convert.js";
import { Indices } from "./indices.js";
import { type Stored, stored } from "./layout.js";
import { summingType } from "./products.js";
import { upTo } from "./shapes.js";

/** Throws unless the rows of a shape divide into fours. */
export function assertFours(name: string, shape: readonly number[]): void {
  if (shape[1] % 4 !== 0) throw new ShapeError(`${name}: the columns of ${show(shape)} are not a multiple of 4`);
}

/** For groups of four, the positions of the two of greatest magnitude, in order. The earlier wins a tie, and NaN all. */
function strongest(groups: Tensor): Tensor {
  const sizes = groups.to(summingType(groups.dtype)).abs();
  const first = sizes.argmax(1, { keepdim: true });
  const rest = upTo(3).map((i) => where(first.gt(i), sizes.narrow(1, i, 1), sizes.narrow(1, i + 1, 1)));
  const among = cat(rest, { dim: 1 }).argmax(1, { keepdim: true });
  const second = among.add(among.ge(first).to("int32"));
  return cat([first.minimum(second), first.maximum(second)], { dim: 1 });
}

const groupsOf = (dense: Tensor): Tensor => dense.reshape([dense.numel() / 4, 4]);

/** The elements of a dense matrix at the positions that `choose` gives for its groups of four. */
function keeping(dense: Tensor, choose: (groups: Tensor) => Tensor): Stored {
  const [height, width] = dense.shape;
  const kept = [height, width / 2];
  const positions = Indices.now(() => choose(groupsOf(dense.detach())));
  const values = composite(() => groupsOf(dense).gather(1, positions.get()).reshape(kept));
  return stored("semiStructured", [height, width], [() => positions.get().reshape(kept)], values);
}

/** Keeps the two greatest magnitudes of every four. */
export function pruned(name: string, dense: Tensor): Stored {
  assertFours(name, dense.shape);
  return keeping(dense, strongest);
}

/** Keeps every nonzero, and it is an error if they do not fit. Spare room goes first to where `isStored` is true. */
export function fitted(name: string, dense: Tensor, isStored?: Tensor): Stored {
  assertFours(name, dense.shape);
  const width = dense.shape[1];
  return keeping(dense, (groups) => {
    const isNonzero = groups.ne(0).to("int32");
    const positions = strongest(isStored ? isNonzero.add(groupsOf(isStored)) : isNonzero);
    const nonzeros = isNonzero.sum(1);
    return unless(positions, nonzeros.gt(2), nonzeros, (group, many) => {
      const [row, column] = [Math.floor((4 * group) / width), (4 * group) % width];
      return `${name}: row ${row} has ${many} nonzeros in columns ${column} to ${column + 3}, where 2 fit; use prune()`;
    });
  });
}

/** A matrix of any format as 2:4, by way of its dense form, which is only twice the size. Stored zeros stay if they fit. */
export function toSemiStructured(name: string, matrix: Stored): Stored {
  assertFours(name, matrix.layout.shape);
  const dense = toDense(name, matrix);
  const isStored = composite(() =>
    toDense(name, { ...matrix, values: onesLike(matrix.values, { dtype: "int32" }) }).gt(0),
  );
  return fitted(name, dense, isStored);
}
