// What `print` and `parse` agree on: how names are spelt, and which types go without saying.
//
// A literal has no type of its own, and nor has arithmetic on literals alone. Such an expression is open: it takes the
// type of the operand beside it, or else that of its spelling. Where neither is right, `as` follows it with its type.
import { type DType, dtypes, pointerTo, vectorOf } from "@weft/dtype";
import { isAlu, isComparison, type Op } from "../ops.js";
import type { Operation } from "../shape.js";
import type { UOp } from "../uop.js";

/** Whether a word has a meaning of its own where a name could stand. */
export const isKeyword = (word: string): boolean =>
  /^(for|if|as|loop|fold|next|part|combiner|intrinsic|true|false|NaN|Infinity)$/.test(word);

/** A name or a tag, in quotes if it is not plain. */
export const spell = (name: string): string =>
  /^[a-z_][\w$]*$/i.test(name) && !isKeyword(name) ? name : JSON.stringify(name);

/** The type that has a name, such as `int32`, `float32x4` or `float32*`. */
export function dtypeNamed(name: string): DType | undefined {
  const [, stem, lanes, star] = /^(\w+?)(?:x([1-9]\d{0,8})|(\*))?$/.exec(name) ?? [];
  const element = Object.values(dtypes).find((dtype) => dtype.name === stem);
  if (!element || element === dtypes.void) return name === "void" ? element : undefined;
  return star ? pointerTo(element) : vectorOf(element, Number(lanes ?? 1));
}

/** The type that a literal has if nothing else gives it one. */
export const typeOfLiteral = (text: string): DType =>
  /^(true|false)$/.test(text) ? dtypes.bool : /^-?\d+$/.test(text) ? dtypes.index : dtypes.float32;

const isConversion = (op: Op): boolean => op === "CAST" || op === "BITCAST";

/** The position from which an operation's sources all have one type. */
export function firstPeerOf(op: Op): number {
  if (op === "WHERE") return 1;
  return (isAlu(op) && !isConversion(op)) || op === "VECTOR" || op === "CONCAT" || op === "PAD" ? 0 : Infinity;
}

/** Whether an operation is open when those sources are. */
export const staysOpen = (op: Op): boolean => isAlu(op) && !isComparison(op) && !isConversion(op);

function typeFromSources({ op, arg }: Operation, src: readonly UOp[]): DType | undefined {
  const first: DType | undefined = src[0]?.dtype;
  if (isComparison(op)) return vectorOf(dtypes.bool, first?.lanes ?? 1);
  switch (op) {
    case "WHERE":
      return src[1]?.dtype;
    case "VECTOR":
      return first?.kind === "void" ? first : first && vectorOf(first.element, src.length);
    case "LANE":
    case "ATOMIC":
      return first?.element;
    case "INTRINSIC":
      return vectorOf(arg.result.dtype, first?.lanes ?? 1);
    case "REDUCE":
      return arg.reducer.startsWith("arg") ? dtypes.int32 : first;
    case "OUTPUT":
      return (src[0]?.is("REPEAT") ? src[0].arg.body.outputs[arg] : src[1])?.dtype;
    case "CALL":
    case "REPEAT":
    case "SINK":
    case "STORE":
      return dtypes.void;
    default:
      return first;
  }
}

/** The type that an operation has unless the text gives it another. One with no sources is int32. */
export const usualType = (operation: Operation, src: readonly UOp[]): DType =>
  typeFromSources(operation, src) ?? dtypes.int32;
