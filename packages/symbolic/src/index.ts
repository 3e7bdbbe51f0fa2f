export { bounds } from "./bounds/bounds.js";
export type { Bounds } from "./bounds/interval.js";
export { simplify, symbolic } from "./simplify.js";
