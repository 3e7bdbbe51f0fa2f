import { convert, type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import { aluFunction } from "../alu.js";
import type { Reducer } from "../ops.js";

/** A reduction in progress. It starts at the reducer's identity. */
export class Accumulator {
  /** Where argmax or argmin found its value. With nothing found, it is a position that loses every tie. */
  position = 2 ** 31 - 1;
  private total: Scalar;

  constructor(
    private readonly reducer: Reducer,
    private readonly dtype: DType,
  ) {
    const { min, max } = dtype.kind === "float" ? { min: -Infinity, max: Infinity } : limits(dtype);
    this.total = convert(dtype, { sum: 0, prod: 1, max: min, argmax: min, min: max, argmin: max }[reducer]);
  }

  /** The result so far. Floats accumulate in double precision, and only this rounds them. */
  get value(): Scalar {
    return convert(this.dtype, this.total);
  }

  /** Takes in one more term. */
  add(term: Scalar, position = 0): void {
    const { reducer, total, dtype } = this;
    if (reducer !== "argmax" && reducer !== "argmin") {
      const op = ({ sum: "ADD", prod: "MUL", max: "MAX", min: "MIN" } as const)[reducer];
      this.total = aluFunction(op, dtype.kind === "float" ? dtypes.float64 : dtype)(total, term);
      return;
    }
    const beats = (a: Scalar, b: Scalar): boolean =>
      (Number.isNaN(a) && !Number.isNaN(b)) || (reducer === "argmax" ? a > b : a < b);
    if (beats(term, total) || (!beats(total, term) && position < this.position)) {
      this.total = term;
      this.position = position;
    }
  }
}
