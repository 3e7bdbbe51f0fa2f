// A program as one function: it reads its arguments, and then runs its body for a run of grid points.
import { type DType, dtypes, isInteger } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { CompileError } from "../errors.js";
import type { Expression, Program, Statement } from "../program.js";
import { ARGUMENTS, BR, BR_IF, END, FIRST_LOCAL, I32, IF, LAST, LOOP, POINT, SCRATCH, V128, VOID } from "./codes.js";
import { dot, dotAndAdd } from "./dot.js";
import { type Code, constant, flatten, get, i32, set, type Temporary, tee, valueType } from "./encoding.js";
import { buildVector, extractLane, uniform } from "./lanes.js";
import { load, loadAt, place, store } from "./memory.js";
import { encodeModule } from "./module.js";
import { pickBytes } from "./pick.js";
import { opcode, scalarAlu, scalarCast } from "./scalar.js";
import { unrolledTurns } from "./unroll.js";
import { vectorAlu } from "./vector.js";

// Adds to a counter, and leaves whether it is still below the limit.
const advance = (counter: number, dtype: DType, limit: Code, step = 1): Code => [
  [get(counter), constant(dtype, step), opcode("ADD", dtype), tee(counter)],
  [limit, opcode("LT", dtype)],
];

/** A shift whose counts are all alike, in the form that takes one instruction. */
function withCountFromLane(shift: Expression): Expression {
  const [value, counts] = shift.src;
  const count = counts.lane(0);
  return shift.withSources([value, UOp.vector([count, count, count, count])]);
}

class FunctionWriter {
  /** The type of each local that is no parameter. */
  readonly types: number[] = [];
  readonly #locals = new Map<string, number>();
  readonly #temporaries = new Map<number, number>();
  /** The local of each vector constant, by its code, and the code that sets them. */
  readonly #vectors = new Map<string, number>();
  /** The names of vectors that have one value in every lane. */
  readonly #splats = new Set<string>();
  readonly #prologue: Code[] = [];
  #slots = 0;

  constructor(
    private readonly program: Program,
    private readonly relaxedSimd: boolean,
  ) {}

  write(): number[] {
    if ((this.program.threads ?? 1) !== 1) this.#fail("it has no workgroups, and so one thread at a grid point");
    const code = [get(POINT), get(LAST), opcode("LT", dtypes.uint32), IF, VOID, this.#arguments(), this.#grid(), END];
    const body = flatten(code, (node) => this.#expression(node));
    return flatten(this.#prologue).concat(body);
  }

  #fail(problem: string): never {
    throw new CompileError(`wasm: cannot render ${this.program.name}: ${problem}`);
  }

  #declare(type: number, name?: string): number {
    const local = FIRST_LOCAL + this.types.push(type) - 1;
    if (name !== undefined) this.#locals.set(name, local);
    return local;
  }

  #local(name: string): number {
    return this.#locals.get(name) ?? this.#fail(`${name} is not declared`);
  }

  #base({ src: [buffer] }: Expression): number {
    return buffer.is("BUFFER") ? this.#local(buffer.arg.name) : this.#fail(`a LOAD reads from a ${buffer.op}`);
  }

  readonly #temporary: Temporary = (type, slot) => {
    const key = 256 * slot + type;
    const local = this.#temporaries.get(key) ?? this.#declare(type);
    this.#temporaries.set(key, local);
    return local;
  };

  // V8 builds a vector constant from three instructions, even within a loop. So each is built once, at the start.
  #vector(value: Code): Code {
    let local = this.#vectors.get(`${value}`);
    if (!local) {
      local = this.#declare(V128);
      this.#vectors.set(`${value}`, local);
      this.#prologue.push(value, set(local));
    }
    return get(local);
  }

  #nextArgument(dtype: DType): Code {
    return [get(ARGUMENTS), loadAt(dtype, 8 * this.#slots++)];
  }

  #arguments(): Code {
    const { buffers, scalars, locals } = this.program;
    const { uint32, float64 } = dtypes;
    return [
      buffers.map(({ name }) => [this.#nextArgument(uint32), set(this.#declare(I32, name))]),
      scalars.map(({ name, dtype }) => [
        isInteger(dtype) && dtype.bits === 64
          ? this.#nextArgument(dtype)
          : [this.#nextArgument(float64), scalarCast(float64, dtype)],
        set(this.#declare(valueType(dtype), name)),
      ]),
      locals.map(({ name }) => [
        [get(SCRATCH), this.#nextArgument(uint32), opcode("ADD", uint32)],
        set(this.#declare(I32, name)),
      ]),
    ];
  }

  // Only the first point is decoded by division. From there the axes count like an odometer.
  #grid(): Code {
    const { uint32 } = dtypes;
    const axes = this.program.grid.map(({ name, dtype, extent }) => {
      const given = this.#nextArgument(uint32);
      return { dtype, counter: this.#declare(valueType(dtype), name), extent: extent ? i32(extent) : given };
    });
    const rest = this.#declare(I32);
    const decode: Code[] = [get(POINT), set(rest)];
    const step: Code[] = [];
    for (const { dtype, counter, extent } of axes.reverse()) {
      const widen = scalarCast(uint32, dtype);
      decode.push([get(rest), extent, opcode("MOD", uint32), widen, set(counter)]);
      decode.push([get(rest), extent, opcode("IDIV", uint32), set(rest)]);
      step.push([advance(counter, dtype, [extent, widen]), BR_IF, 1, constant(dtype, 0), set(counter)]);
    }
    const next = [advance(POINT, uint32, get(LAST)), IF, VOID, step, BR, 1, END];
    return [decode, LOOP, VOID, this.#block(this.program.body), next, END];
  }

  #block(statements: readonly Statement[]): Code {
    return statements.map((statement) => this.#statement(statement));
  }

  #statement(statement: Statement): Code {
    switch (statement.kind) {
      case "let": {
        const { name, value, mutable } = statement;
        if (!mutable && uniform(value)) this.#splats.add(name);
        return [value, set(this.#locals.get(name) ?? this.#declare(valueType(value.dtype), name))];
      }
      case "assign":
        return [statement.value, set(this.#local(statement.name))];
      case "store":
        return store(statement, this.#local(statement.buffer), this.#temporary);
      case "if":
        return [statement.condition, IF, VOID, this.#block(statement.body), END];
      case "while":
        return [LOOP, VOID, statement.condition, IF, VOID, this.#block(statement.body), BR, 1, END, END];
      case "for":
        return this.#loop(statement);
      default:
        return this.#fail(`it has no workgroups, and so no ${statement.kind}`);
    }
  }

  #loop(statement: Statement & { kind: "for" }): Code {
    const { name, extent, body } = statement;
    const { dtype } = extent;
    const counter = this.#declare(valueType(dtype), name);
    const zero = constant(dtype, 0);
    // Without fused multiply-add a tile waits for its arithmetic, and gains nothing.
    const turns = this.relaxedSimd ? unrolledTurns(statement) : [body];
    // Each copy has its exit even if the count divides: in straight code, V8 before 13 moves all loads to the top and spills.
    const exit = (turn: number): Code => [
      [extent, constant(dtype, turn), opcode("SUB", dtype)],
      [get(counter), opcode("LE", dtype), BR_IF, 1],
    ];
    const copies = turns.map((each, turn) => [turn > 0 ? exit(turn) : [], this.#block(each)]);
    const loop = [LOOP, VOID, copies, advance(counter, dtype, extent, turns.length), BR_IF, 0, END];
    return [zero, tee(counter), extent, opcode("LT", dtype), IF, VOID, loop, END];
  }

  #shiftsBySplat({ op, src: [, counts] }: Expression): boolean {
    return (op === "SHL" || op === "SHR") && counts.is("VARIABLE") && this.#splats.has(counts.arg.name);
  }

  #expression(expression: Expression): Code {
    const node = expression.cases;
    const { kind, bits, lanes } = node.dtype;
    const isWidened = (node.op === "LOAD" || node.op === "VARIABLE") && bits < 32 && kind !== "float";
    const fitsLanes = bits === 32 || kind === "bool" || isWidened;
    const fits = lanes === 1 ? bits >= (kind === "float" ? 32 : 8) : lanes === 4 && fitsLanes;
    if (!fits) this.#fail(`it has no type ${node.dtype}`);
    switch (node.op) {
      case "CONST": {
        const value = constant(node.dtype, node.arg);
        return lanes > 1 && node.arg ? this.#vector(value) : value;
      }
      case "VARIABLE":
        return get(this.#local(node.arg.name));
      case "LOAD":
        return load(node, this.#base(node), this.#temporary);
      case "LANE":
        return [node.src[0], extractLane(node.dtype, node.arg)];
      case "VECTOR":
        return buildVector(node, this.#temporary, (read) => place(this.#base(read), read.dtype, read.src[1]));
      case "ID":
        return this.#fail("it has no workgroups, and so no ID");
      default: {
        if (this.#shiftsBySplat(node)) return this.#expression(withCountFromLane(node));
        const code =
          dot(node, this.relaxedSimd) ??
          dotAndAdd(node, this.relaxedSimd) ??
          pickBytes(node, this.#temporary, (value) => this.#vector(value)) ??
          (lanes > 1 ? vectorAlu(node, this.#temporary, this.relaxedSimd) : scalarAlu(node, this.#temporary));
        return code ?? this.#fail(`it has no ${node.op} on ${node.dtype}`);
      }
    }
  }
}

/** The binary module of a program. */
export function encodeProgram(program: Program, relaxedSimd: boolean): Uint8Array<ArrayBuffer> {
  const writer = new FunctionWriter(program, relaxedSimd);
  const body = writer.write();
  return encodeModule(program.name, writer.types, body);
}
