export { isBigInt, resolveDType } from "./dtype.js";
export { decode, dtypeOfArray, encode } from "./storage.js";
