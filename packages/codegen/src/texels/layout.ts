// How a buffer lies in texels: by flat index, four words to each.
import type { DType } from "@weft/dtype";
import type { Range, Size, UOp } from "@weft/uop";
import { extentOf } from "../kernel.js";

/** How many 32-bit words a texel has. */
export const TEXEL = 4;

/** How many words an element takes. A narrow one has a word to itself, so that a grid point writes only four. */
export const wordsOf = ({ bits }: DType): number => (bits === 64 ? 2 : 1);

/** How many groups of `factor` it takes to cover a size. */
export const countOf = (size: Size, factor: number): Size =>
  typeof size === "number" ? Math.ceil(size / factor) : size.add(factor - 1).floorDiv(factor);

/** The value of each range, by name, at a row-major position. The first takes whatever is past the end. */
export function coordinatesOf(position: UOp, ranges: readonly Range[]): Map<string, UOp> {
  const coordinates = new Map<string, UOp>();
  let rest = position;
  for (const range of ranges.toReversed()) {
    coordinates.set(range.arg.name, range === ranges[0] ? rest : rest.floorMod(extentOf(range)));
    rest = rest.floorDiv(extentOf(range));
  }
  return coordinates;
}
