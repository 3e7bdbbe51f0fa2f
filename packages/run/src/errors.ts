import { convert, DTypeError, dtypes, type Scalar } from "@weft/dtype";
import { IndexError, ShapeError } from "@weft/dtype/internal";
import type { StoredError } from "./file/format.js";

const TYPES: Readonly<Record<string, new (message: string) => Error>> = {
  DTypeError,
  IndexError,
  RangeError,
  ShapeError,
  TypeError,
};

/** The error that the function itself would throw. One of a class that only its package has keeps its name. */
export function errorFor({ type, message, shows }: StoredError, found: Scalar = 0): Error {
  const text = shows ? `${message}; found ${convert(dtypes[shows], found)}` : message;
  return Object.assign(new (TYPES[type] ?? Error)(text), { name: type });
}
