// Only types. They follow `index` arithmetic, whose values are always numbers, so that results need no `Number(...)`.
// Any node may be assigned to an `IndexUOp`, so a program that ignores them is typed as if they were not there.
import type { IfIndex } from "@weft/dtype/internal";
import type { Operand } from "./arithmetic.js";
import type { Op } from "./ops.js";
import type { UOp } from "./uop.js";

/** A scalar of type `index`. `evaluate` and `bounds` give numbers for it. */
export interface IndexUOp<O extends Op = Op> extends UOp<O> {
  /** Only a type. */
  readonly isIndex?: true;
  neg(): IndexUOp;
  abs(): IndexUOp;
  add(other: Operand<UOp>): IndexUOp;
  sub(other: Operand<UOp>): IndexUOp;
  mul(other: Operand<UOp>): IndexUOp;
  idiv(other: Operand<UOp>): IndexUOp;
  mod(other: Operand<UOp>): IndexUOp;
  floorDiv(other: Operand<UOp>): IndexUOp;
  floorMod(other: Operand<UOp>): IndexUOp;
  maximum(other: Operand<UOp>): IndexUOp;
  minimum(other: Operand<UOp>): IndexUOp;
  and(other: Operand<UOp>): IndexUOp;
  or(other: Operand<UOp>): IndexUOp;
  mulAdd(factor: Operand<UOp>, addend: Operand<UOp>): IndexUOp;
  constLike(value: number | bigint | boolean): IndexUOp;
  substitute(...given: Parameters<UOp["substitute"]>): IndexUOp;
}

/** A node whose type is that of a dtype, or of another node. */
export type UOpLike<Like, O extends Op = Op> = IfIndex<Like, IndexUOp<O>, UOp<O>>;
