/** Bytes that are not a GGUF file that weft can read. */
export class GgufError extends Error {
  override readonly name = "GgufError";
}
