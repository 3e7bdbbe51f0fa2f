export { canStore, decompose, decomposeIndices } from "./decompose.js";
export { lowerToWords, needsWords } from "./words.js";
