export { type GlslRendererOptions, glslRenderer } from "./renderer.js";
export { type GlslCode, GlslPrinter } from "./shader.js";
