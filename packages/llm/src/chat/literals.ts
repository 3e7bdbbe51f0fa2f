// Finds the strings in a parsed Jinja template: those in quotes, and the text between its tags.

export interface Literal {
  readonly literal: { value: string };
  /** Whether the template looks for it in another string, as in `"<" in text` or `text.split("<")`. */
  readonly isPattern: boolean;
}

const COMPARISONS = ["==", "!=", "in", "not in"];

/** The nodes of the syntax tree are walked by their fields, since the library exports no types for them. */
export function* literalsOf(node: unknown, isPattern = false): Generator<Literal> {
  if (typeof node !== "object" || node === null) return;
  const { type, operator } = Object(node);
  if (type === "StringLiteral") yield { literal: Object(node), isPattern };
  else if (Array.isArray(node) || node instanceof Map) for (const child of node) yield* literalsOf(child, isPattern);
  else {
    const compares = type === "CallExpression" || (type === "BinaryExpression" && COMPARISONS.includes(operator.value));
    const isInPattern = isPattern && (type === "ArrayLiteral" || type === "TupleLiteral");
    for (const child of Object.values(node)) yield* literalsOf(child, compares || isInPattern);
  }
}
