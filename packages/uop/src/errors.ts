/** Shapes or axes do not fit the operation. */
export class ShapeError extends Error {
  override readonly name = "ShapeError";
}
