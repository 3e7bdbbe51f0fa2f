export { createWasmDevice } from "./device.js";
