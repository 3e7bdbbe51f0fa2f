// Sizes and conditions as a file stores them.
import { FormulaWriter } from "@weft/codegen/internal";
import type { StoredSize } from "@weft/run/internal";
import type { SizeLike } from "@weft/tensor";
import { type Condition, graphSize, nodeOfRelation } from "@weft/tensor/internal";
import type { Size } from "@weft/uop";

function storedNode(node: Size, text: string): StoredSize {
  const writer = new FormulaWriter();
  const formula = writer.add(node);
  return { text, formulas: writer.formulas, formula };
}

/** A size, with its formula if it is dynamic. */
export const storedSize = (size: SizeLike): StoredSize =>
  typeof size === "number" ? size : storedNode(graphSize(size), String(size));

/** A size of a result, given what it is in each case. Where they differ, it is "?". */
export const storedCommonSize = (sizes: readonly (SizeLike | undefined)[]): StoredSize =>
  sizes[0] !== undefined && sizes.every((size) => size === sizes[0]) ? storedSize(sizes[0]) : storedNode(0, "?");

/** A condition in words. */
export const textOf = ({ a, relation, b }: Condition): string => `${a} ${relation} ${b}`;

/** A formula that is 1 where a condition comes out as it `held`, and else 0. */
export function storedCondition(condition: Condition & { readonly held?: boolean }): StoredSize {
  const { a, relation, b, held = true } = condition;
  const node = nodeOfRelation(a, relation, b);
  return held ? storedNode(node, textOf(condition)) : storedNode(node.not(), `not ${textOf(condition)}`);
}
