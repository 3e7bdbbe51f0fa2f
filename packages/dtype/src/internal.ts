export { isBigInt, nameOf, resolveDType } from "./dtype.js";
export { IndexOverflow } from "./errors.js";
export { decode, dtypeOfArray, encode } from "./storage.js";
