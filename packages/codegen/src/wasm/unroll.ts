// Repeats the body of a register tile's loop. The copies read at constant offsets from the first one's addresses, so
// one turn's address arithmetic and the engine's stack check serve several.
import type { Expression, Statement } from "../program.js";

const COPIES = 4;

type Loop = Statement & { kind: "for" };
type Definition = Statement & { kind: "let" | "assign" };

const isDefinition = (statement: Statement): statement is Definition =>
  statement.kind === "let" || statement.kind === "assign";

const addsProduct = ({ op, dtype, src }: Expression): boolean =>
  dtype.lanes > 1 && (op === "MUL_ADD" || (op === "ADD" && src[1].op.startsWith("DOT_")));

/** The statements of some turns in a row, all in terms of the first one's counter. Most loops give just their body. */
export function unrolledTurns({ name, extent, body }: Loop): (readonly Statement[])[] {
  const isLong = extent.dtype.kind === "signed" && !(Number(extent.value) < 2 * COPIES);
  const isTile = body.every(isDefinition) && body.some(({ value }) => addsProduct(value));
  if (!isLong || !isTile) return [body];

  // What each name gains in a turn, or NaN if that is no constant.
  const strides = new Map([[name, 1]]);
  for (const statement of body) if (statement.kind === "assign") strides.set(statement.name, Number.NaN);
  const strideOf = (node: Expression): number => {
    if (node.is("VARIABLE")) return strides.get(node.arg.name) ?? 0;
    const parts = node.src.map(strideOf);
    if (parts.every((part) => part === 0)) return 0;
    const factor = node.op === "MUL" ? Number(node.src[1].value) : Number.NaN;
    const stride = node.op === "ADD" ? parts[0] + parts[1] : parts[0] * factor;
    return Math.abs(stride) < 2 ** 31 ? stride : Number.NaN;
  };
  const repeated = body.filter(({ name: defined, value }) => {
    if (!strides.has(defined)) strides.set(defined, strideOf(value));
    return Number.isNaN(strides.get(defined));
  });

  const later = (node: Expression, turns: number): Expression => {
    const gain = turns * strideOf(node);
    if (Number.isNaN(gain)) return node.withSources(node.src.map((source) => later(source, turns)));
    if (gain === 0) return node;
    // One constant at the end, where a load can take it as its offset.
    const [start, offset] = node.src;
    return node.op === "ADD" && offset.dtype.bits === 32 && offset.is("CONST")
      ? start.add(Number(offset.arg) + gain)
      : node.add(gain);
  };
  return Array.from({ length: COPIES }, (_, turn) =>
    turn === 0 ? body : repeated.map((statement) => ({ ...statement, value: later(statement.value, turn) })),
  );
}
