export { createWasmDevice } from "./device.js";
export { onOwnThread } from "./driver/driver.js";
export { formatBytes } from "./heap.js";
