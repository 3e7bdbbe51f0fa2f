// Makes the function of a pointwise op that has no options, from its value and its derivatives.
import { DTypeError, dtypes } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import type { Tensor } from "../tensor.js";
import { assertNoExtra } from "./arguments.js";
import { compare } from "./comparison.js";
import { elementwise, type PartialDerivative, type Pointwise } from "./elementwise.js";
import { alu, zerosOf } from "./nodes.js";
import { categoryOf, floatType, type Operand, resultType } from "./promotion.js";

/** Which dtypes an op takes, and in which one it computes. */
export interface Promotion extends Pick<Pointwise, "exact" | "wraps"> {
  /** The kinds of dtype that the operands may promote to. Left out, all. */
  readonly takes?: "float" | "integer" | "integer or float" | "bool or integer";
  /** What the operands are cast to, if not the dtype that they promote to. */
  readonly as?: "float" | "bool";
  /** Set for comparisons. */
  readonly compares?: boolean;
}

/** An op's value is a primitive or a formula. The derivative for each operand follows it. */
type Definition = [
  name: string,
  promotion: Promotion,
  value: AluOp | Pointwise["value"],
  ...partials: PartialDerivative[],
];

function apply([name, promotion, formula, ...partials]: Definition, operands: readonly Operand[]): Tensor {
  const { takes, as, compares, exact, wraps } = promotion;
  const common = as === "bool" ? dtypes.bool : resultType(name, operands);
  if (takes && !takes.includes(["bool", "integer", "float"][categoryOf(common)])) {
    throw new DTypeError(`${name}: the input must be ${takes}, but is ${operands.join(" and ")}`);
  }
  const value: Pointwise["value"] = typeof formula === "string" ? (x, ...rest) => alu(formula, x, ...rest) : formula;
  const run = compares ? compare : elementwise;
  return run(name, { value, partials, exact, wraps }, as === "float" ? floatType(common) : common, operands);
}

const named = <Op>(name: string, op: Op): Op => Object.defineProperty(op, "name", { value: name });

/** An op of one tensor. */
export function unary(...definition: Definition): (x: Tensor) => Tensor {
  const [name] = definition;
  return named(name, function (x) {
    assertNoExtra(name, arguments, 1);
    return apply(definition, [x]);
  });
}

/** An op of two operands that broadcast together. */
export function binary(...definition: Definition): (a: Operand, b: Operand) => Tensor {
  const [name] = definition;
  return named(name, function (a, b) {
    assertNoExtra(name, arguments, 2);
    return apply(definition, [a, b]);
  });
}

/** An op of three operands that broadcast together. */
export function ternary(...definition: Definition): (a: Operand, b: Operand, c: Operand) => Tensor {
  const [name] = definition;
  return named(name, function (a, b, c) {
    assertNoExtra(name, arguments, 3);
    return apply(definition, [a, b, c]);
  });
}

/** The derivative of an op that adds a constant to its operand. */
export const same = (grad: Tensor): Tensor => grad;

/** The derivative of an op that moves only in steps. */
export const flat = (grad: Tensor): Tensor => zerosOf(grad);
