// What goes wrong with a model, as opposed to with a tensor.

/** An operator or a type that weft lacks, and where the model uses it. */
export interface Unsupported {
  /** Such as "operator StringConcat" or "type string". */
  readonly what: string;
  /** The names of the nodes, or of the tensors. */
  readonly where: readonly string[];
}

/** A model is malformed, past a limit, or needs something that weft lacks. */
export class OnnxError extends Error {
  override readonly name = "OnnxError";

  constructor(
    message: string,
    /** Everything that the model needs and weft lacks. It is empty if that is not the cause. */
    readonly unsupported: readonly Unsupported[] = [],
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

const PLACES_SHOWN = 5;

/** A line of text for an entry. */
export function describeUnsupported({ what, where }: Unsupported): string {
  const shown = where.slice(0, PLACES_SHOWN).map((name) => JSON.stringify(name));
  const more = where.length - shown.length;
  return `${what}, at ${shown.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
