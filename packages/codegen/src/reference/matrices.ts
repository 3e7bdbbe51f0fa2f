// Subgroup matrices, each held whole, row by row.
import { convert, type Scalar } from "@weft/dtype";
import { aluFunction } from "@weft/uop/internal";
import { elementwiseOps } from "../collectives/statements.js";
import type { MatrixStatement, MatrixType } from "../program.js";
import type { View } from "./memory.js";

interface Matrix extends MatrixType {
  readonly elements: Scalar[];
}

/** The matrices of one subgroup. */
export class Matrices {
  private readonly matrices: Record<string, Matrix> = Object.create(null);

  /** Runs a statement, given the value of its expression if it has one. */
  run(statement: MatrixStatement, operand: Scalar, viewOf: (name: string) => View): void {
    if (statement.op === "declare") {
      const { dtype, rows, columns } = statement.type;
      this.matrices[statement.name] = { ...statement.type, elements: Array(rows * columns).fill(convert(dtype, 0)) };
      return;
    }
    const matrix = this.matrices[statement.name];
    const { dtype, columns, elements } = matrix;
    switch (statement.op) {
      case "fill":
        elements.fill(operand);
        break;
      case "multiply":
        multiply(matrix, this.matrices[statement.left], this.matrices[statement.right]);
        break;
      case "load":
      case "store": {
        const { stride, columnMajor } = statement;
        const view = viewOf(statement.buffer);
        for (const i of elements.keys()) {
          const [row, column] = [Math.floor(i / columns), i % columns];
          const index = Number(operand) + (columnMajor ? column * stride + row : row * stride + column);
          if (statement.op === "load") elements[i] = view.load(index);
          else view.store(index, elements[i]);
        }
        break;
      }
      default: {
        const apply = aluFunction(elementwiseOps[statement.op], dtype, dtype);
        for (const [i, element] of elements.entries()) elements[i] = apply(element, operand, operand);
      }
    }
  }
}

function multiply({ dtype, columns, elements }: Matrix, left: Matrix, right: Matrix): void {
  const [add, times] = [aluFunction("ADD", dtype, dtype), aluFunction("MUL", dtype, dtype)];
  const widen = aluFunction("CAST", dtype, left.dtype);
  const [a, b] = [left, right].map((matrix) => matrix.elements.map((element) => widen(element, 0, 0)));
  for (const i of elements.keys()) {
    const [row, column] = [Math.floor(i / columns), i % columns];
    for (let k = 0; k < left.columns; k++) {
      elements[i] = add(elements[i], times(a[row * left.columns + k], b[k * columns + column], 0), 0);
    }
  }
}
