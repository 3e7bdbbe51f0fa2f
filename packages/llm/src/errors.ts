/** Bytes that are not a GGUF file that weft can read. */
export class GgufError extends Error {
  override readonly name = "GgufError";
}

/** A model or an adapter whose settings and tensors do not agree, or whose architecture weft lacks. */
export class ModelError extends Error {
  override readonly name = "ModelError";
}

/** A vocabulary that is missing or broken, or of a kind that weft lacks. */
export class TokenizerError extends Error {
  override readonly name = "TokenizerError";
}

/** A chat template that is missing or broken, or that refuses the messages. */
export class ChatTemplateError extends Error {
  override readonly name = "ChatTemplateError";
}

/** A JSON schema that is malformed, that no value meets, or that has a keyword which weft cannot enforce. */
export class SchemaError extends Error {
  override readonly name = "SchemaError";
}

/** A value from a file as a message shows it, which is briefly. */
export function quote(value: unknown): string {
  const text = typeof value === "bigint" ? String(value) : (JSON.stringify(value) ?? "undefined");
  return text.length > 200 ? `${text.slice(0, 200)}...` : text;
}
