import type { DType, Scalar } from "@weft/dtype";
import type { AluOp } from "./ops.js";

/** A node or pattern, or a number that becomes a constant of the type beside it. */
export type Operand<T> = T | Scalar | boolean;

/** The arithmetic methods of a node. */
export abstract class Arithmetic<T> {
  /** Applies an operation to this and further operands. */
  abstract alu(op: AluOp, ...others: Operand<T>[]): T;
  /** Converts the value to another type. */
  abstract cast(dtype: DType): T;
  /** Reads the bits as another type of the same width. */
  abstract bitcast(dtype: DType): T;
  /** LT, with the operands exchanged. */
  abstract gt(other: Operand<T>): T;
  /** LE, with the operands exchanged. */
  abstract ge(other: Operand<T>): T;

  neg(): T {
    return this.alu("NEG");
  }
  abs(): T {
    return this.alu("ABS");
  }
  not(): T {
    return this.alu("NOT");
  }
  sqrt(): T {
    return this.alu("SQRT");
  }
  exp(): T {
    return this.alu("EXP");
  }
  log(): T {
    return this.alu("LOG");
  }
  exp2(): T {
    return this.alu("EXP2");
  }
  log2(): T {
    return this.alu("LOG2");
  }
  log10(): T {
    return this.alu("LOG10");
  }
  log1p(): T {
    return this.alu("LOG1P");
  }
  sin(): T {
    return this.alu("SIN");
  }
  cos(): T {
    return this.alu("COS");
  }
  tanh(): T {
    return this.alu("TANH");
  }
  erf(): T {
    return this.alu("ERF");
  }
  floor(): T {
    return this.alu("FLOOR");
  }
  trunc(): T {
    return this.alu("TRUNC");
  }
  round(): T {
    return this.alu("ROUND");
  }
  add(other: Operand<T>): T {
    return this.alu("ADD", other);
  }
  sub(other: Operand<T>): T {
    return this.alu("SUB", other);
  }
  mul(other: Operand<T>): T {
    return this.alu("MUL", other);
  }
  div(other: Operand<T>): T {
    return this.alu("DIV", other);
  }
  pow(other: Operand<T>): T {
    return this.alu("POW", other);
  }
  idiv(other: Operand<T>): T {
    return this.alu("IDIV", other);
  }
  mod(other: Operand<T>): T {
    return this.alu("MOD", other);
  }
  floorDiv(other: Operand<T>): T {
    return this.alu("FLOOR_DIV", other);
  }
  floorMod(other: Operand<T>): T {
    return this.alu("FLOOR_MOD", other);
  }
  maximum(other: Operand<T>): T {
    return this.alu("MAX", other);
  }
  minimum(other: Operand<T>): T {
    return this.alu("MIN", other);
  }
  and(other: Operand<T>): T {
    return this.alu("AND", other);
  }
  or(other: Operand<T>): T {
    return this.alu("OR", other);
  }
  xor(other: Operand<T>): T {
    return this.alu("XOR", other);
  }
  shl(other: Operand<T>): T {
    return this.alu("SHL", other);
  }
  shr(other: Operand<T>): T {
    return this.alu("SHR", other);
  }
  lt(other: Operand<T>): T {
    return this.alu("LT", other);
  }
  le(other: Operand<T>): T {
    return this.alu("LE", other);
  }
  eq(other: Operand<T>): T {
    return this.alu("EQ", other);
  }
  ne(other: Operand<T>): T {
    return this.alu("NE", other);
  }
  /** The receiver is the condition. */
  where(then: Operand<T>, otherwise: Operand<T>): T {
    return this.alu("WHERE", then, otherwise);
  }
  mulAdd(factor: Operand<T>, addend: Operand<T>): T {
    return this.alu("MUL_ADD", factor, addend);
  }
}
