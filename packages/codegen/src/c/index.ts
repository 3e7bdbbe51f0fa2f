export { type CCode, CPrinter } from "./function.js";
export { type CRendererOptions, cRenderer } from "./renderer.js";
