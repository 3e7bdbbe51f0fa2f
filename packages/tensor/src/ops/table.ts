// Most pointwise ops are a row of a table: a value and its derivatives. `Tensor` gets a method for each row.
import { DTypeError, dtypes } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import type { Tensor } from "../tensor.js";
import { compare } from "./comparison.js";
import { elementwise, type PartialDerivative, type Pointwise } from "./elementwise.js";
import { alu, zerosOf } from "./nodes.js";
import { categoryOf, floatType, type Operand, resultType } from "./promotion.js";

/** An op's value, as a primitive or a formula, and then the derivative for each operand. */
export type Row = readonly [value: AluOp | Pointwise["value"], ...partials: PartialDerivative[]];

/** Ops that take the same operands, and promote them alike. */
export interface Table extends Pick<Pointwise, "exact" | "wraps"> {
  readonly arity: number;
  /** The kinds of dtype that the operands may promote to. Left out, all. */
  readonly takes?: "float" | "integer" | "integer or float" | "bool or integer";
  /** What the operands are cast to, if not the dtype that they promote to. */
  readonly as?: "float" | "bool";
  /** Set for comparisons. */
  readonly compares?: boolean;
  readonly rows: Readonly<Record<string, Row>>;
}

/** Runs the op of one row. */
export function applyRow(name: string, table: Table, operands: readonly Operand[]): Tensor {
  const { takes, as, compares, exact, wraps, rows } = table;
  const [formula, ...partials] = rows[name];
  const common = as === "bool" ? dtypes.bool : resultType(name, operands);
  if (takes && !takes.includes(["bool", "integer", "float"][categoryOf(common)])) {
    throw new DTypeError(`${name}: the input must be ${takes}, but is ${operands.join(" and ")}`);
  }
  const value: Pointwise["value"] = typeof formula === "string" ? (x, ...rest) => alu(formula, x, ...rest) : formula;
  const apply = compares ? compare : elementwise;
  return apply(name, { value, partials, exact, wraps }, as === "float" ? floatType(common) : common, operands);
}

/** The derivative of an op that adds a constant to its operand. */
export function same(grad: Tensor): Tensor {
  return grad;
}

/** The derivative of an op that moves only in steps. */
export function flat(grad: Tensor): Tensor {
  return zerosOf(grad);
}
