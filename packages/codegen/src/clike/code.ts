// Pieces of expressions that know when they need parentheses. They leave them out only where C, GLSL and WGSL agree
// and a reader needs no table: in sums of products, in comparisons of those, and in chains of one bitwise operator.

/** The text of an expression. */
export interface Code {
  readonly text: string;
  /** Its outermost binary operator, "prefix" or "?:". A name, a call, an element or an unsigned literal has none. */
  readonly operator?: string;
}

const RANKS: Readonly<Record<string, number>> = {
  "*": 3,
  "/": 3,
  "%": 3,
  "+": 2,
  "-": 2,
  "<": 1,
  "<=": 1,
  "==": 1,
  "!=": 1,
};

function bindsWithin({ operator: inner }: Code, outer: string, isLeft: boolean): boolean {
  if (inner === undefined || inner === "prefix") return true;
  if (!(inner in RANKS && outer in RANKS)) return isLeft && inner === outer && "&|^".includes(outer);
  return RANKS[inner] > RANKS[outer] || (isLeft && RANKS[inner] === RANKS[outer] && RANKS[outer] > 1);
}

/** The code, in parentheses unless it has no operator. */
export const enclosed = ({ text, operator }: Code): string => (operator ? `(${text})` : text);

/** `left operator right`. */
export function infix(left: Code, operator: string, right: Code): Code {
  const side = (code: Code, isLeft: boolean): string =>
    bindsWithin(code, operator, isLeft) ? code.text : enclosed(code);
  return { text: `${side(left, true)} ${operator} ${side(right, false)}`, operator };
}

/** `operator operand`, such as a negation. */
export const prefix = (operator: string, operand: Code): Code => ({
  text: operator + enclosed(operand),
  operator: "prefix",
});

/** `name(operands)`. */
export const call = (name: string, ...operands: readonly Code[]): Code => ({
  text: `${name}(${operands.map(({ text }) => text).join(", ")})`,
});
