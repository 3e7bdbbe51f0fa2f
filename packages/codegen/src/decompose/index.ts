export { canStore, decompose, decomposeIndices } from "./decompose.js";
export { lowerToWords } from "./words.js";
