import { type DType, dtypes } from "./dtype.js";
import { DTypeError } from "./errors.js";

/**
 * The type in which values of two scalar types meet, by PyTorch's rules: a float beats any integer, and an integer
 * beats bool. A signed and an unsigned integer meet in a signed type that holds both, so uint64 meets none.
 */
export function promote(a: DType, b: DType): DType {
  if (a === b) return a;
  if (a.element === a && b.element === b && a.bits > 0 && b.bits > 0) {
    if (a.kind === "bool" || b.kind === "bool") return a.kind === "bool" ? b : a;
    // The only two types of one kind and width are the 16-bit floats, and neither holds the other.
    if (a.kind === b.kind) return a.bits === b.bits ? dtypes.float32 : a.bits > b.bits ? a : b;
    if (a.kind === "float" || b.kind === "float") return a.kind === "float" ? a : b;
    const [signed, unsigned] = a.kind === "signed" ? [a, b] : [b, a];
    const wider = [signed, dtypes.int16, dtypes.int32, dtypes.int64].find(({ bits }) => bits > unsigned.bits);
    if (wider) return wider;
  }
  throw new DTypeError(`promote: no type holds both ${a} and ${b}; cast one of them`);
}
