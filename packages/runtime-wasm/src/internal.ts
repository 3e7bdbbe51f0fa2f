export { createWasmRuntime } from "./create.js";
export { onOwnThread } from "./driver/driver.js";
