export { decompose, decomposeIndices } from "./decompose.js";
