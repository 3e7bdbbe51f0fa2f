export { type WgslCode, type WgslRendererOptions, wgslRenderer } from "./renderer.js";
