// Subgroups made of neighbouring threads, which talk through workgroup memory and keep their matrices there.
import { buffer, load, UOp } from "@weft/uop";
import type { ArgOf, PlainReducer } from "@weft/uop/internal";
import { CompileError } from "../errors.js";
import type { Expression, MatrixStatement, MatrixType } from "../program.js";
import { elementwiseOps, reducerOp } from "./statements.js";
import { int, type Memory, type Writer } from "./writer.js";

interface Matrix extends MatrixType {
  /** The matrices of all subgroups, one after another and row by row. */
  readonly memory: Memory;
}

/** Writes subgroup operations for subgroups of a fixed size, of which the last may be short. */
export class EmulatedSubgroups {
  private readonly matrices = new Map<string, Matrix>();
  private readonly count: number;

  constructor(
    private readonly writer: Writer,
    private readonly lanes: number,
  ) {
    this.count = Math.ceil(writer.threads / lanes);
  }

  id(kind: "lane" | "lanes" | "subgroup" | "subgroups"): Expression {
    const { writer, lanes, count } = this;
    if (kind === "lanes" || kind === "subgroups") return int(kind === "lanes" ? lanes : count);
    const { thread } = writer;
    return writer.once(`own_${kind}`, () => (kind === "lane" ? thread.and(lanes - 1) : thread.shr(Math.log2(lanes))));
  }

  shuffle(mode: ArgOf<"SHUFFLE">, value: Expression, n: Expression): Expression {
    const lane = this.id("lane");
    const from = { xor: lane.xor(n), up: lane.sub(n), down: lane.add(n), index: n }[mode];
    const thread = this.first.add(from.and(this.lanes - 1)).minimum(this.writer.threads - 1);
    return this.exchange(value, (memory) => this.writer.let("shuffled", load(memory, thread)));
  }

  reduce(reducer: PlainReducer, value: Expression): Expression {
    const op = reducerOp(reducer, value.dtype);
    return this.exchange(value, (memory) => this.writer.fold(op, memory, this.first, this.members));
  }

  matrix(statement: MatrixStatement): void {
    const { writer } = this;
    const { name } = statement;
    if (statement.op === "declare") {
      const { dtype, rows, columns } = statement.type;
      const memory = writer.local(`${name}_elements`, dtype, this.count * rows * columns);
      this.matrices.set(name, { ...statement.type, memory });
    }
    const matrix = this.lookUp(name);
    const { memory, dtype } = matrix;
    this.eachElement(matrix, (row, column) => {
      const place = this.place(matrix, row, column);
      switch (statement.op) {
        case "declare":
          return writer.store(memory, place, UOp.const(dtype, 0));
        case "fill":
          return writer.store(memory, place, statement.value);
        case "multiply": {
          const [left, right] = [this.lookUp(statement.left), this.lookUp(statement.right)];
          const total = writer.let("total", load(memory, place), true);
          writer.for(int(left.columns), (k) => {
            const a = load(left.memory, this.place(left, row, k)).cast(dtype);
            const b = load(right.memory, this.place(right, k, column)).cast(dtype);
            writer.assign(total, total.add(a.mul(b)));
          });
          return writer.store(memory, place, total);
        }
        case "load":
        case "store": {
          const [major, minor] = statement.columnMajor ? [column, row] : [row, column];
          const [other, index] = [
            buffer(statement.buffer, dtype),
            statement.index.add(major.mul(statement.stride)).add(minor),
          ];
          if (statement.op === "load") return writer.store(memory, place, load(other, index));
          const write = (): void => writer.store(other, index, load(memory, place));
          return statement.mask ? writer.if(statement.mask, write) : write();
        }
        default:
          return writer.store(memory, place, load(memory, place).alu(elementwiseOps[statement.op], statement.value));
      }
    });
    // A subgroup acts as one, so whatever it does next sees what each of its threads has done here.
    writer.barrier();
  }

  /** The subgroup's first thread. */
  private get first(): Expression {
    const { thread } = this.writer;
    return this.writer.once("first", () => thread.and(-this.lanes));
  }

  /** How many threads the subgroup has. */
  private get members(): Expression {
    const { writer, lanes } = this;
    if (writer.threads % lanes === 0) return int(lanes);
    return writer.once("members", () => int(writer.threads).sub(this.first).minimum(lanes));
  }

  private exchange(value: Expression, read: (memory: Memory) => Expression): Expression {
    const { writer } = this;
    const memory = writer.exchange(value.dtype);
    writer.store(memory, writer.thread, value);
    writer.barrier();
    const result = read(memory);
    writer.barrier();
    return result;
  }

  private lookUp(name: string): Matrix {
    const matrix = this.matrices.get(name);
    if (!matrix) throw new CompileError(`lowerCollectives: ${name} is not a matrix`);
    return matrix;
  }

  private place({ rows, columns }: Matrix, row: Expression, column: Expression): Expression {
    return this.id("subgroup").mul(rows).add(row).mul(columns).add(column);
  }

  private eachElement({ rows, columns }: Matrix, write: (row: Expression, column: Expression) => void): void {
    const { writer, members } = this;
    const lane = this.id("lane");
    writer.for(
      members
        .add(rows * columns - 1)
        .sub(lane)
        .idiv(members),
      (turn) => {
        const element = writer.let("element", turn.mul(members).add(lane));
        write(element.idiv(columns), element.mod(columns));
      },
    );
  }
}
