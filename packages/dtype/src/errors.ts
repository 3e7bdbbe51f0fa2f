/** A type was unknown, or wrong for the operation. */
export class DTypeError extends TypeError {
  override readonly name = "DTypeError";
}

/** An `index` passed 2^53. To users it is a plain `RangeError`; the class lets a checker tell it from the others. */
export class IndexOverflow extends RangeError {}

/** Shapes or axes do not fit the operation. */
export class ShapeError extends Error {
  override readonly name = "ShapeError";
}

/** An index was outside its dimension. */
export class IndexError extends RangeError {
  override readonly name = "IndexError";
}
