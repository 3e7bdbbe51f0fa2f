export {
  type DType,
  type DTypeKind,
  type DTypeName,
  dtypes,
  type IndexDType,
  isInteger,
  pointerTo,
  vectorOf,
} from "./dtype.js";
export { DTypeError } from "./errors.js";
export { promote } from "./promote.js";
export { arrayTypeOf, fromStorage, type HostArray, type HostArrayType, toStorage } from "./storage.js";
export { convert, type Limits, limits, type Scalar } from "./value.js";
