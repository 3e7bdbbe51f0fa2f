// One node as text that `parse` can read: infix notation, with the types that it could not work out.
import type { DType } from "@weft/dtype";
import { atom, formatOperation, type Text, tagged } from "../infix.js";
import { isRecord } from "../structure.js";
import { UOp } from "../uop.js";
import { firstPeerOf, spell, staysOpen, typeOfLiteral, usualType } from "./notation.js";

/** The text of a node. */
export interface Written extends Text {
  /** If the text does not fix its type: the type that it has where nothing gives it one. */
  readonly guess?: DType;
  /** Whether it would take the type of an operand beside it. */
  readonly isOpen?: boolean;
}

/** Text with `as` and its type, which binds more loosely than any operator. */
export const typed = ({ text }: Text, dtype: DType): Text => ({ text: `${text} as ${dtype}`, binding: -1 });

/** The text with its type fixed. `context` is the type that its place gives to an open expression. */
export function settled(written: Written, { dtype }: UOp, context?: DType): Text {
  const { text, binding, guess, isOpen } = written;
  return guess && ((isOpen && context) || guess) !== dtype ? typed(written, dtype) : { text, binding };
}

/** The tag of a node, as it follows a keyword. */
export const tagOf = ({ tag }: UOp): string => (tag === undefined ? "" : `#${spell(tag)}`);

/** The text of a node, with the node's tag. */
export const withTag = (written: Written, node: UOp): Written =>
  node.tag === undefined ? written : { ...written, ...tagged(written, spell(node.tag)) };

/** An argument as text. `textOf` gives that of a size or a combiner. */
export function writeArg(arg: unknown, textOf: (part: object) => string): string {
  if (typeof arg === "string")
    return /^(?!(true|false|NaN|Infinity)\b)[a-z][\w-]*$/i.test(arg) ? arg : JSON.stringify(arg);
  if (Array.isArray(arg)) return `[${arg.map((item) => writeArg(item, textOf)).join(", ")}]`;
  if (!isRecord(arg)) return Object.is(arg, -0) ? "-0" : String(arg);
  if (arg instanceof UOp || "combine" in arg) return textOf(arg);
  const fields = Object.entries(arg).filter(([, value]) => value !== undefined);
  return `{${fields.map(([key, value]) => `${key}: ${writeArg(value, textOf)}`).join(", ")}}`;
}

/** The sources' texts, with types where they are needed. If the node is open, they all stay so. */
function settledSources({ op, src }: UOp, given: readonly Written[]): { texts: Text[]; guess: DType | undefined } {
  const first = firstPeerOf(op);
  const arePeersOpen = given.length > first && given.slice(first).every(({ isOpen }) => isOpen);
  const isOpen = arePeersOpen && staysOpen(op);
  const texts = given.map((text, i) => {
    const hasContext = i > first || (i === first && (isOpen || !arePeersOpen));
    return settled(text, src[i], hasContext ? src[i].dtype : undefined);
  });
  return { texts, guess: isOpen ? given[first].guess : undefined };
}

/** A store as a statement, given its sources' texts. */
export function writeStore(node: UOp, given: readonly Written[]): string {
  const { dtype } = node.src[2];
  return formatOperation(
    node,
    given.map((text, i) => settled(text, node.src[i], i === 2 ? dtype : undefined)),
  ).text;
}

/** A node that has no name and binds nothing, given its sources' texts. `callee` is written in place of its operation. */
export function writeOperation(
  node: UOp,
  given: readonly Written[],
  format: (arg: unknown) => string,
  callee = node.op === "STORE" ? "store" : undefined,
): Written {
  const { texts, guess } = settledSources(node, given);
  const text = callee
    ? atom(`${callee}(${texts.map((each) => each.text).join(", ")})`)
    : formatOperation(node, texts, format);
  if (guess || node.op === "CONST")
    return withTag({ ...text, guess: guess ?? typeOfLiteral(text.text), isOpen: true }, node);
  const statesType = node.op === "CAST" || node.op === "BITCAST" || node.op === "LOAD";
  return withTag(statesType ? text : { ...text, guess: usualType(node.cases, node.src) }, node);
}
