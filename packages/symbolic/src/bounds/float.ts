// Bounds of float arithmetic. Rounding keeps order, so an operation that is monotonic is extreme at the corners.
import type { DType } from "@weft/dtype";
import { type AluOp, execAlu } from "@weft/uop";
import { type Bounds, everything, includesZero, span } from "./interval.js";

/** The bounds of an operation on floats, given those of its sources. */
export function floatBounds(op: AluOp, dtype: DType, [a, b]: readonly Bounds[]): Bounds {
  const { element } = dtype;
  const { min, max, mayBeNaN } = a;
  switch (op) {
    case "NEG":
    case "FLOOR":
    case "TRUNC":
    case "ROUND":
      return span([execAlu(op, element, [min]), execAlu(op, element, [max])], mayBeNaN);
    case "ABS":
      return span([Math.abs(Number(min)), Math.abs(Number(max)), ...(includesZero(a) ? [0] : [])], mayBeNaN);
    case "SQRT":
      return span(
        [min, max].map((end) => execAlu(op, element, [Math.max(Number(end), 0)])),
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
    case "ADD":
    case "SUB":
    case "MUL":
    case "DIV":
    case "MAX":
    case "MIN": {
      const corners = [min, max].flatMap((end) => [b.min, b.max].map((other) => execAlu(op, element, [end, other])));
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
