// One node as text, given the text of its sources. `print` and `toString` are both built on it.
import type { DType, Scalar } from "@weft/dtype";
import type { Op } from "./ops.js";
import { isRecord } from "./structure.js";
import type { UOp } from "./uop.js";

/** Some text, and how tightly its outermost operator binds. */
export interface Text {
  readonly text: string;
  readonly binding: number;
}

const LOOSE = 0;
const COMPARISON = 1;
const PREFIX = 4;
const ATOM = 5;

// The operators, from the loosest to the tightest. An operator's binding is the number of its row.
const operators: readonly { readonly [O in Op]?: string }[] = [
  { AND: "&", OR: "|", XOR: "^", SHL: "<<", SHR: ">>" },
  { LT: "<", LE: "<=", EQ: "==", NE: "!=" },
  { ADD: "+", SUB: "-" },
  { MUL: "*", DIV: "/", FLOOR_DIV: "//", FLOOR_MOD: "%" },
];

/** Text that never needs parentheses. */
export const atom = (text: string): Text => ({ text, binding: ATOM });

const within = ({ text, binding }: Text, least: number): string => (binding < least ? `(${text})` : text);

/** A value as a literal. That of a float never looks like an integer. */
export function formatConstant(dtype: DType, value: Scalar): string {
  if (dtype.kind === "bool") return String(Boolean(value));
  const text = Object.is(value, -0) ? "-0" : String(value);
  return dtype.kind === "float" && /^-?\d+$/.test(text) ? `${text}.0` : text;
}

/** An argument as text. */
export function formatArg(arg: unknown): string {
  if (Array.isArray(arg)) return `[${arg.map(formatArg).join(", ")}]`;
  if (!isRecord(arg) || "hash" in arg) return String(arg);
  if ("combine" in arg) return String(arg.name);
  return `{${Object.entries(arg)
    .map(([key, value]) => `${key}: ${formatArg(value)}`)
    .join(", ")}}`;
}

/** Text with a tag after it. */
export const tagged = (text: Text, tag: string): Text => atom(`${within(text, ATOM)}#${tag}`);

/** A node as text. `//` and `%` floor; the operations that truncate are written `idiv` and `mod`. */
export function formatNode(node: UOp, src: readonly Text[]): Text {
  const text = formatOperation(node, src);
  return node.tag === undefined ? text : tagged(text, node.tag);
}

/** The same without the tag. `format` writes the argument. */
export function formatOperation(node: UOp, src: readonly Text[], format = formatArg): Text {
  const { op, arg } = node.cases;
  const binding = operators.findIndex((row) => op in row);
  if (binding >= 0 && src.length === 2) {
    const symbol = operators[binding][op];
    // Few readers know how the bitwise operators bind, so any other operator beneath one is in parentheses.
    const right = binding === LOOSE ? PREFIX : binding + 1;
    const chains = binding > COMPARISON || (binding === LOOSE && node.src[0].op === op);
    return { text: `${within(src[0], chains ? binding : right)} ${symbol} ${within(src[1], right)}`, binding };
  }
  if ((op === "NEG" || op === "NOT") && src.length === 1) {
    const symbol = op === "NEG" ? "-" : node.dtype.kind === "bool" ? "!" : "~";
    return { text: symbol + (node.src[0].op === "CONST" ? `(${src[0].text})` : within(src[0], ATOM)), binding: PREFIX };
  }
  if (op === "CONST") return atom(formatConstant(node.dtype, arg));
  if (op === "VARIABLE" || op === "RANGE" || op === "BUFFER" || op === "INPUT") return atom(arg?.name);
  const parts = src.map(({ text }) => text);
  if ((op === "LOAD" && src.length > 1) || (op === "STORE" && src.length > 2)) {
    const [value, mask] = op === "LOAD" ? [undefined, parts[2]] : parts.slice(2);
    const { lanes } = (value ? node.src[2] : node).dtype;
    const place = `${parts[0]}[${parts[1]}${lanes > 1 ? ` :${lanes}` : ""}${mask ? ` if ${mask}` : ""}]`;
    return atom(value ? `${place} = ${value}` : place);
  }
  if (op === "CAST") return atom(`${node.dtype}(${parts.join(", ")})`);
  if (op === "COMPOSITE") {
    const { kind, ...attributes } = arg;
    return atom(`${kind}(${[...parts, format(attributes).slice(1, -1)].filter(Boolean).join(", ")})`);
  }
  if (op === "INTRINSIC") return atom(`@${arg.name}(${parts.join(", ")})`);
  if (op === "REPEAT") return atom(`repeat(${parts.join(", ")})`);
  if (op === "BITCAST") parts.push(node.dtype.name);
  if (arg !== undefined) parts.push(format(arg).replace(/^\{|\}$/g, ""));
  return atom(`${op.toLowerCase()}(${parts.join(", ")})`);
}

/** A node as one short line, with `...` for what is too deep or too long to show. */
export function describe(root: UOp): string {
  let budget = 40;
  const visit = (node: UOp, depth: number): Text => {
    if (node.src.length > 0 && node.op !== "RANGE" && (depth > 8 || budget-- <= 0)) return atom("...");
    return formatNode(node, node.op === "RANGE" ? [] : node.src.map((source) => visit(source, depth + 1)));
  };
  const { text } = visit(root, 0);
  return text.length > 200 ? `${text.slice(0, 197)}...` : text;
}
