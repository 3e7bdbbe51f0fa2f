export { type GlslCode, type GlslRendererOptions, glslRenderer } from "./renderer.js";
