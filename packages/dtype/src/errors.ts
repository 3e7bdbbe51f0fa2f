/** A type was unknown, or wrong for the operation. */
export class DTypeError extends TypeError {
  override readonly name = "DTypeError";
}

/** An `index` passed 2^53. To users it is a plain `RangeError`; the class lets a checker tell it from the others. */
export class IndexOverflow extends RangeError {}
