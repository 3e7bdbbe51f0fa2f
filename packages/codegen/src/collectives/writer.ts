// What the lowerings add to a program: names, locals, and values that are computed once at its start.
import { type DType, dtypes } from "@weft/dtype";
import { type AluOp, buffer, load, UOp } from "@weft/uop";
import type { ArgOf } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { decompose } from "../decompose/index.js";
import type { Expression, Program, Statement } from "../program.js";
import { allStatements } from "./statements.js";

/** An int32 constant. */
export const int = (value: number): Expression => UOp.const(dtypes.int32, value);

/** An ID as the renderer gives it. */
export const nativeId = (kind: ArgOf<"ID">): Expression => UOp.of("ID", dtypes.int32, [], kind);

/** A local. */
export type Memory = UOp<"BUFFER">;

/** Writes a program's new body. */
export class Writer {
  readonly threads: number;
  readonly locals: Program["locals"][number][];
  /** The statements that go before all others, where every thread is sure to reach them. */
  readonly prologue: Statement[] = [];
  private block = this.prologue;
  private readonly names: Set<string>;
  private readonly known = new Map<string, Expression>();

  constructor(
    { buffers, scalars, locals, grid, threads = 1, body }: Program,
    readonly target: Target,
  ) {
    this.threads = threads;
    this.locals = [...locals];
    const all = [...buffers, ...scalars, ...locals, ...grid, ...allStatements(body)];
    this.names = new Set(all.flatMap((each) => ("name" in each ? each.name : [])));
  }

  /** The running thread. */
  get thread(): Expression {
    return this.once("thread", () => nativeId("thread"));
  }

  emit(statement: Statement): void {
    this.block.push(statement);
  }

  /** The statements that `write` emits. */
  collect(write: () => void, into: Statement[] = []): Statement[] {
    const outer = this.block;
    this.block = into;
    write();
    this.block = outer;
    return into;
  }

  /** A name for a value, which is computed in the prologue when it is first asked for. */
  once(stem: string, compute: () => Expression): Expression {
    if (!this.known.has(stem)) this.collect(() => this.known.set(stem, this.let(stem, compute())), this.prologue);
    // A cast, since it was set just above.
    return this.known.get(stem) as Expression;
  }

  let(stem: string, value: Expression, mutable = false): UOp<"VARIABLE"> {
    const variable = UOp.variable(this.fresh(stem), value.dtype);
    this.emit({ kind: "let", name: variable.arg.name, value: this.native(value), mutable });
    return variable;
  }

  assign({ arg }: UOp<"VARIABLE">, value: Expression): void {
    this.emit({ kind: "assign", name: arg.name, value: this.native(value) });
  }

  store({ arg }: Memory, index: Expression, value: Expression): void {
    this.emit({ kind: "store", buffer: arg.name, index: this.native(index), value: this.native(value) });
  }

  barrier(): void {
    this.emit({ kind: "barrier" });
  }

  if(condition: Expression, write: () => void): void {
    this.emit({ kind: "if", condition: this.native(condition), body: this.collect(write) });
  }

  while(flag: UOp<"VARIABLE">, write: () => void): void {
    this.emit({ kind: "while", condition: flag, body: this.collect(write) });
  }

  for(count: Expression, write: (counter: Expression) => void): void {
    const extent = count.src.length === 0 && count.op !== "ID" ? count : this.let("turns", count);
    const counter = UOp.variable(this.fresh("turn"), dtypes.int32);
    this.emit({ kind: "for", name: counter.arg.name, extent, body: this.collect(() => write(counter)) });
  }

  /** Combines the `count` elements from `start` on, of which there is at least one. */
  fold(op: AluOp, memory: Memory, start: Expression, count: Expression): Expression {
    const total = this.let("total", load(memory, start), true);
    this.for(count.sub(1), (turn) => this.assign(total, total.alu(op, load(memory, start.add(turn).add(1)))));
    return total;
  }

  local(stem: string, dtype: DType, length: number, atomic = false): Memory {
    const name = this.fresh(stem);
    this.locals.push({ name, dtype, length, ...(atomic && { atomic }) });
    return buffer(name, dtype);
  }

  /**
   * The one local through which values of a type pass between threads: an element for each thread, which every use
   * leaves free for the next, and after them one for a result, which may be written again only after a barrier.
   */
  exchange(dtype: DType): Memory {
    const stem = `exchange_${dtype}`;
    const known = this.known.get(stem);
    if (known?.is("BUFFER")) return known;
    const memory = this.local(stem, dtype, this.threads + 1);
    this.known.set(stem, memory);
    return memory;
  }

  private native(expression: Expression): Expression {
    return decompose(expression, this.target);
  }

  private fresh(stem: string): string {
    let name = stem;
    for (let count = 1; this.names.has(name); count++) name = `${stem}_${count}`;
    this.names.add(name);
    return name;
  }
}
