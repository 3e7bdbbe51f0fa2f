export { type IfIndex, isBigInt, nameOf, resolveDType } from "./dtype.js";
export { IndexError, IndexOverflow, ShapeError } from "./errors.js";
export { decode, dtypeOfArray, encode } from "./storage.js";
