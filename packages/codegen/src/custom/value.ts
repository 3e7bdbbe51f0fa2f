// The values that a kernel's definition computes with.
import { convert, type DType, DTypeError, type DTypeName, dtypes, isInteger } from "@weft/dtype";
import { resolveDType } from "@weft/dtype/internal";
import { type AluOp, execAlu, UOp } from "@weft/uop";
import { arityOf, isComparison, isDefinedOn } from "@weft/uop/internal";
import { apply, type Lanes, Mutable, slice } from "./lanes.js";
import type { Tracer } from "./tracer.js";

/** A kernel's value, or a constant that takes the type of the value beside it. */
export type KernelOperand<T extends DTypeName = DTypeName> = KernelValue<T> | number | bigint | boolean;

/** The type that a kernel is given, checked. */
export function elementType(tracer: Tracer, given: DType | DTypeName): DType {
  const dtype = resolveDType(given, tracer.name);
  if (dtype.bits === 0 || dtype.lanes > 1) tracer.fail(`no tensor holds ${dtype}`, DTypeError);
  if (dtype === dtypes.float64 && !tracer.target.dtypes.includes(dtype)) tracer.fail("this device has no float64");
  return dtype;
}

/** The lanes of an operand that must have a type. `user` says what needs it. */
export function lanesOf(tracer: Tracer, operand: KernelOperand, dtype: DType, user: string): Lanes {
  if (operand instanceof KernelValue) {
    if (operand.tracer !== tracer) tracer.fail(`${user} is given a value from another kernel, or from another call`);
    if (operand.dtype !== dtype) tracer.fail(`${user} needs ${dtype}, but got ${operand.dtype}; cast it`, DTypeError);
    return operand.read();
  }
  if (!/number|bigint|boolean/.test(typeof operand)) {
    tracer.fail(`${user} needs a value of the kernel or a number, but got ${String(operand)}`, TypeError);
  }
  const isWhole = typeof operand !== "number" || Number.isInteger(operand);
  if (dtype.kind !== "float" && !(isWhole && BigInt(convert(dtype, operand)) === BigInt(operand))) {
    tracer.fail(`${user} needs ${dtype}, which cannot hold ${operand}`, DTypeError);
  }
  const [value, held] = [convert(dtype, operand), tracer.held(dtype)];
  return [UOp.const(held, held === dtype ? value : execAlu("BITCAST", held, [value], dtype))];
}

/** The same, for an operand that must be a scalar. */
export function scalarOf(tracer: Tracer, operand: KernelOperand, dtype: DType, user: string): UOp {
  const lanes = lanesOf(tracer, operand, dtype, user);
  return lanes.length === 1
    ? lanes[0]
    : tracer.fail(`${user} needs a scalar, but got ${lanes.length} lanes`, TypeError);
}

/** Throws unless something of so many lanes can serve for `count`. */
export function assertLanes(tracer: Tracer, { length }: Lanes, count: number, user: string): void {
  if (length > 1 && length !== count) tracer.fail(`${user} needs 1 lane or ${count}, but got ${length}`, TypeError);
}

/** A value with the given lanes. */
export const fromLanes = <T extends DTypeName>(tracer: Tracer, dtype: DType, lanes: Lanes): KernelValue<T> =>
  new KernelValue<T>(tracer, dtype, lanes.length, () => {
    for (const lane of lanes) tracer.assertVisible(lane);
    return lanes;
  });

/** The type of the first operand that has one, or else the type that a tensor of them would have. */
export function typeAmong(operands: readonly KernelOperand[]): DType {
  const plain = typeof operands[0] === "boolean" ? "bool" : typeof operands[0] === "bigint" ? "int64" : "float32";
  return operands.find((operand) => operand instanceof KernelValue)?.dtype ?? dtypes[plain];
}

/**
 * A scalar or a vector that a kernel computes. Its arithmetic is that of `execAlu`, lane by lane, and a scalar serves
 * every lane of a vector. Operands have one type: nothing is promoted.
 */
export class KernelValue<T extends DTypeName = DTypeName> {
  /** The name of its type, for TypeScript alone. */
  declare readonly type?: T;
  /** @internal */
  readonly tracer: Tracer;
  readonly dtype: DType;
  /** 1 for a scalar. */
  readonly lanes: number;
  /** @internal */
  readonly read: () => Lanes;

  /** @internal */
  constructor(tracer: Tracer, dtype: DType, lanes: number, read: () => Lanes) {
    [this.tracer, this.dtype, this.lanes, this.read] = [tracer, dtype, lanes, read];
  }

  /** Any operation of `Ops` that keeps the type, such as "LOG1P". */
  alu(op: AluOp, ...others: KernelOperand<T>[]): KernelValue<T> {
    if (isComparison(op) || /CAST|WHERE/.test(op)) this.tracer.fail(`${op} has a method of its own`, TypeError);
    return this.#apply(op, this.dtype, others);
  }

  // biome-ignore-start format: a table
  neg(): KernelValue<T> {
    return this.alu("NEG");
  }
  abs(): KernelValue<T> {
    return this.alu("ABS");
  }
  not(): KernelValue<T> {
    return this.alu("NOT");
  }
  sqrt(): KernelValue<T> {
    return this.alu("SQRT");
  }
  exp(): KernelValue<T> {
    return this.alu("EXP");
  }
  exp2(): KernelValue<T> {
    return this.alu("EXP2");
  }
  log(): KernelValue<T> {
    return this.alu("LOG");
  }
  log2(): KernelValue<T> {
    return this.alu("LOG2");
  }
  sin(): KernelValue<T> {
    return this.alu("SIN");
  }
  cos(): KernelValue<T> {
    return this.alu("COS");
  }
  tanh(): KernelValue<T> {
    return this.alu("TANH");
  }
  erf(): KernelValue<T> {
    return this.alu("ERF");
  }
  floor(): KernelValue<T> {
    return this.alu("FLOOR");
  }
  trunc(): KernelValue<T> {
    return this.alu("TRUNC");
  }
  round(): KernelValue<T> {
    return this.alu("ROUND");
  }
  add(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("ADD", other);
  }
  sub(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("SUB", other);
  }
  mul(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("MUL", other);
  }
  div(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("DIV", other);
  }
  pow(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("POW", other);
  }
  idiv(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("IDIV", other);
  }
  mod(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("MOD", other);
  }
  floorDiv(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("FLOOR_DIV", other);
  }
  floorMod(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("FLOOR_MOD", other);
  }
  maximum(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("MAX", other);
  }
  minimum(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("MIN", other);
  }
  and(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("AND", other);
  }
  or(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("OR", other);
  }
  xor(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("XOR", other);
  }
  shl(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("SHL", other);
  }
  shr(other: KernelOperand<T>): KernelValue<T> {
    return this.alu("SHR", other);
  }
  lt(other: KernelOperand<T>): KernelValue<"bool"> {
    return this.#apply("LT", dtypes.bool, [other]);
  }
  le(other: KernelOperand<T>): KernelValue<"bool"> {
    return this.#apply("LE", dtypes.bool, [other]);
  }
  gt(other: KernelOperand<T>): KernelValue<"bool"> {
    return this.#apply("LT", dtypes.bool, [other], true);
  }
  ge(other: KernelOperand<T>): KernelValue<"bool"> {
    return this.#apply("LE", dtypes.bool, [other], true);
  }
  eq(other: KernelOperand<T>): KernelValue<"bool"> {
    return this.#apply("EQ", dtypes.bool, [other]);
  }
  ne(other: KernelOperand<T>): KernelValue<"bool"> {
    return this.#apply("NE", dtypes.bool, [other]);
  }
  // biome-ignore-end format: a table

  /** `this * factor + addend`, which a device may round once instead of twice. */
  mulAdd(factor: KernelOperand<T>, addend: KernelOperand<T>): KernelValue<T> {
    return this.alu("MUL_ADD", factor, addend);
  }

  /** `then` where this is true, and else `otherwise`. Both are computed. */
  where<U extends DTypeName = "float32">(
    this: KernelValue<"bool">,
    then: KernelOperand<U>,
    otherwise: KernelOperand<U>,
  ): KernelValue<U> {
    const dtype = typeAmong([then, otherwise]);
    return this.#combine("WHERE", dtype, [dtypes.bool, dtype, dtype], [this, then, otherwise]);
  }

  /** The value in another type. */
  cast<U extends DTypeName>(dtype: U | DType): KernelValue<U> {
    return this.#convert("CAST", elementType(this.tracer, dtype));
  }

  /** The bits as another type of the same width. */
  bitcast<U extends DTypeName>(dtype: U | DType): KernelValue<U> {
    const to = elementType(this.tracer, dtype);
    if (to.bits === this.dtype.bits && to !== dtypes.bool) return this.#convert("BITCAST", to);
    return this.tracer.fail(`cannot bitcast ${this.dtype} to ${to}`, DTypeError);
  }

  /** One lane of a vector. */
  at(lane: number): KernelValue<T> {
    const found = this.read()[lane] ?? this.tracer.fail(`${this.lanes} lanes have no lane ${lane}`, RangeError);
    return fromLanes(this.tracer, this.dtype, [found]);
  }

  /** Throws, since JavaScript's operators cannot work on a value that is known only when the kernel runs. */
  valueOf(): never {
    return this.tracer.fail("a kernel's value is no JavaScript number; use its methods, such as add and lt", TypeError);
  }

  #convert<U extends DTypeName>(op: AluOp, to: DType): KernelValue<U> {
    return to === this.dtype ? fromLanes(this.tracer, to, this.read()) : this.#combine(op, to, [this.dtype], [this]);
  }

  #apply<U extends DTypeName>(op: AluOp, result: DType, others: KernelOperand[], isSwapped = false): KernelValue<U> {
    const { dtype } = this;
    if (!isDefinedOn(op, dtype)) {
      const hint = op === "DIV" && isInteger(dtype) ? "use idiv" : "cast it";
      this.tracer.fail(`${op} is not defined on ${dtype}; ${hint}`, DTypeError);
    }
    if (others.length !== arityOf(op) - 1) this.tracer.fail(`${op} takes ${arityOf(op)} operands`, TypeError);
    const operands = isSwapped ? [...others, this] : [this, ...others];
    return this.#combine(op, result, Array<DType>(operands.length).fill(dtype), operands);
  }

  #combine<U extends DTypeName>(op: AluOp, result: DType, types: DType[], given: KernelOperand[]): KernelValue<U> {
    const { tracer } = this;
    const operands = given.map((operand, i) => lanesOf(tracer, operand, types[i], op));
    for (const lanes of operands) assertLanes(tracer, lanes, Math.max(...operands.map(({ length }) => length)), op);
    return fromLanes(tracer, result, apply(tracer, op, result, types, operands));
  }
}

/** A value that can change. Each use takes what it holds at that point of the kernel. */
export class KernelVariable<T extends DTypeName = DTypeName> extends KernelValue<T> {
  readonly #state: Mutable;

  /** @internal */
  constructor(tracer: Tracer, dtype: DType, initial: Lanes) {
    const state = new Mutable(tracer, initial);
    super(tracer, dtype, initial.length, () => state.read());
    this.#state = state;
  }

  /** What it holds now, which no later `set` changes. */
  get(): KernelValue<T> {
    return fromLanes(this.tracer, this.dtype, this.read());
  }

  set(value: KernelOperand<T>): void {
    const lanes = lanesOf(this.tracer, value, this.dtype, "set");
    assertLanes(this.tracer, lanes, this.lanes, "set");
    this.#state.write(slice(lanes, 0, this.lanes));
  }
}
