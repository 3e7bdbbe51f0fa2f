export { type WasmCode, type WasmRendererOptions, wasmRenderer } from "./renderer.js";
