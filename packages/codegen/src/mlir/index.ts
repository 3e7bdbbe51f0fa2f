export { type MlirCode, type MlirRenderer, type MlirRendererOptions, mlirRenderer } from "./renderer.js";
