// Operations that have a property in common, and the values that they leave alone.
import { type DType, DTypeError } from "@weft/dtype";
import { isDefinedOn } from "./alu.js";
import { widestLimits } from "./limits.js";
import { type AluOp, aluOps, arityOf, isAlu, isCommutative, isComparison, isView, type Op, Ops } from "./ops.js";
import { UOp } from "./uop.js";

/** Lists of operations, for `UPat.op` and for a target's `ops`. */
export interface OpGroups {
  /** All that `execAlu` computes. */
  readonly alu: readonly AluOp[];
  /** Those of them with one source, CAST and BITCAST included. */
  readonly unary: readonly AluOp[];
  /** With two, the comparisons included. */
  readonly binary: readonly AluOp[];
  readonly ternary: readonly AluOp[];
  readonly comparison: readonly AluOp[];
  /** Those of two sources that may change places. */
  readonly commutative: readonly AluOp[];
  /** `(a op b) op c` is `a op (b op c)`. On floats, ADD and MUL are so only up to rounding. */
  readonly associative: readonly AluOp[];
  /** `a op a` is `a`. */
  readonly idempotent: readonly AluOp[];
  /** Those that only rearrange or repeat the elements of a tensor. PAD adds some, so it is not one. */
  readonly view: readonly Op[];
}

function allGroups(): OpGroups {
  const ofArity = (arity: number): AluOp[] => aluOps.filter((op) => arityOf(op) === arity);
  const idempotent: AluOp[] = ["MAX", "MIN", "AND", "OR"];
  const groups: OpGroups = {
    alu: [...aluOps],
    unary: ofArity(1),
    binary: ofArity(2),
    ternary: ofArity(3),
    comparison: aluOps.filter(isComparison),
    commutative: ofArity(2).filter(isCommutative),
    associative: ["ADD", "MUL", ...idempotent, "XOR"],
    idempotent,
    view: Object.values(Ops).filter(isView),
  };
  for (const ops of Object.values(groups)) Object.freeze(ops);
  return Object.freeze(groups);
}

/** The operations by their properties, as in `UPat.op(opGroups.comparison)`. */
export const opGroups: OpGroups = /* @__PURE__ */ allGroups();

/**
 * The constant `e` for which `x op e` and `e op x` are both exactly `x`, or undefined if the operation is not
 * associative. For ADD of floats it is -0, since `-0 + 0` is 0.
 */
export function identityOf(op: AluOp, dtype: DType): UOp<"CONST"> | undefined {
  if (!isAlu(op) || !isDefinedOn(op, dtype)) throw new DTypeError(`identityOf: ${op} is not defined on ${dtype}`);
  const { min, max } = widestLimits(dtype);
  const values: { readonly [O in AluOp]?: number | bigint } = {
    ADD: -0,
    MUL: 1,
    MAX: min,
    MIN: max,
    AND: -1,
    OR: 0,
    XOR: 0,
  };
  const value = values[op];
  return value === undefined ? undefined : UOp.const(dtype, value);
}
