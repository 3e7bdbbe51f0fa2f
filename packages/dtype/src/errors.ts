/** A type was unknown, or wrong for the operation. */
export class DTypeError extends TypeError {
  override readonly name = "DTypeError";
}
