export { type CCode, type CRendererOptions, cRenderer } from "./renderer.js";
