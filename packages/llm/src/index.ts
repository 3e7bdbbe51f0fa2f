export { GgufError } from "./errors.js";
