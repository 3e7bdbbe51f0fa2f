// An index expression as the page takes it: what `parse` reads, within what a kernel can write out, and then its sizes.
import { dtypes } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { ParseError, parse, UOp } from "@weft/uop";
import { canTabulate, type Expression } from "./tabulate.js";

const DEFAULT_SIZE = 16;
const MAX_LENGTH = 500;
// A kernel counts in int32, and writes an element for each choice of the names' values.
const MAX_VALUE = 2 ** 31 - 1;
const MAX_POINTS = 2 ** 24;

function refuse(fault: string, start: number, end: number): never {
  throw new ParseError(fault, 1, start + 1, start, end);
}

/** Adds a name, and gives the fault if that makes too many points. */
function declare(sizes: Map<string, number>, name: string, size: number): string | undefined {
  sizes.set(name, size);
  const points = [...sizes.values()].reduce((product, each) => product * each);
  return points > MAX_POINTS
    ? `with this name, the sizes multiply to more than ${MAX_POINTS.toLocaleString("en")}`
    : undefined;
}

/** The sizes in the rest of a text, which are written as `row < 4, col < 8`. */
function sizesFrom(source: string, from: number): Map<string, number> {
  const sizes = new Map<string, number>();
  let at = from;
  for (const item of from > source.length ? [] : source.slice(from).split(",")) {
    const start = at + item.length - item.trimStart().length;
    const end = start + item.trim().length;
    const [, name, size] = /^\s*([a-z_]\w*)\s*<\s*0*([1-9]\d*)\s*$/i.exec(item) ?? [];
    if (!name) refuse("expected a name and a size of 1 or more, as in i < 8", start, end);
    const fault = sizes.has(name) ? `${name} has a size already` : declare(sizes, name, Number(size));
    if (fault) refuse(fault, start, end);
    at += item.length + 1;
  }
  return sizes;
}

function faultOf(node: UOp): string | undefined {
  const { op, dtype, src } = node;
  if (op === "VARIABLE") return "give a name its size at the end, as in: for i < 8";
  if (!canTabulate(node)) return `an index expression has no ${op} of ${(src[0] ?? node).dtype}`;
  if (/DIV|MOD/.test(op) && bounds(src[1]).min === 0 && bounds(src[1]).max === 0) return "this divides by zero";
  const isTooLarge = dtype === dtypes.index && (bounds(node).min < -MAX_VALUE || bounds(node).max > MAX_VALUE);
  return isTooLarge ? "this may not fit the 32 bits of an index" : undefined;
}

/** The graph of an index expression. Throws a `ParseError`, which says where the mistake is. */
export function readExpression(source: string): Expression {
  if (source.length > MAX_LENGTH)
    refuse(`an expression has at most ${MAX_LENGTH} characters`, MAX_LENGTH, MAX_LENGTH + 1);
  const [text] = source.split(/\bfor\b/);
  const sizes = sizesFrom(source, text.length + "for".length);
  // The first reading only finds the names that have no size.
  const sizeByDefault = (node: UOp): string | undefined =>
    node.is("VARIABLE") && !sizes.has(node.arg.name) ? declare(sizes, node.arg.name, DEFAULT_SIZE) : undefined;
  parse(text, { checks: [sizeByDefault] });
  const scope = [...sizes].map(([name, size]) => UOp.variable(name, 0, size - 1));
  return { node: parse(text, { scope, checks: [faultOf] }), sizes };
}
