export { formatBytes } from "./bytes.js";
export { cpuQuota } from "./cpu-quota.js";
export { DeviceError, OutOfMemoryError } from "./errors.js";
export type { Geometry } from "./formulas.js";
export type { Launch } from "./launch.js";
