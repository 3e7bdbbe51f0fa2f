import { double, expanding } from "./right.js";

export { context } from "./right.js";
export default [double, ...expanding];
