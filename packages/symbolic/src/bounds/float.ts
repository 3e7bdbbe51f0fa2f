// Bounds of float arithmetic. Rounding keeps order, so an operation that is monotonic is extreme at the corners.
import type { DType } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import { aluFunction } from "@weft/uop/internal";
import { type Bounds, everything, includesZero, span } from "./interval.js";

/** The bounds of an operation on floats, given those of its sources. */
export function floatBounds(op: AluOp, dtype: DType, [a, b = a]: readonly Bounds[]): Bounds {
  const { min, max, mayBeNaN } = a;
  switch (op) {
    case "ABS":
      return span(
        [min, max, includesZero(a) ? 0 : min].map((end) => Math.abs(Number(end))),
        mayBeNaN,
      );
    case "SQRT":
      return span(
        [min, max].map((end) => aluFunction(op, dtype)(Math.max(Number(end), 0))),
        mayBeNaN || min < 0,
      );
    // Targets approximate these, so only what every approximation keeps is promised.
    case "EXP":
      return span([0, Infinity], mayBeNaN);
    case "LOG":
      return span([-Infinity, Infinity], mayBeNaN || min < 0);
    case "TANH":
    case "ERF":
      return span([-1, 1], mayBeNaN);
    case "NEG":
    case "FLOOR":
    case "TRUNC":
    case "ROUND":
    case "ADD":
    case "SUB":
    case "MUL":
    case "DIV":
    case "MAX":
    case "MIN": {
      const apply = aluFunction(op, dtype);
      const corners = [apply(min, b.min), apply(min, b.max), apply(max, b.min), apply(max, b.max)];
      const singular = op === "DIV" ? includesZero(b) : op === "MUL" && (makesNaN(a, b) || makesNaN(b, a));
      if (singular || corners.some(Number.isNaN)) return everything(dtype);
      return span(corners, mayBeNaN || b.mayBeNaN);
    }
    default:
      return everything(dtype);
  }
}

/** Whether a product may be of 0 and an infinity. */
const makesNaN = (a: Bounds, b: Bounds): boolean => includesZero(a) && (b.min === -Infinity || b.max === Infinity);
