export { type WgslCode, WgslPrinter } from "./module.js";
export { type WgslRendererOptions, wgslRenderer } from "./renderer.js";
