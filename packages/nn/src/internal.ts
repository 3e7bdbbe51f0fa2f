export { attend } from "./functional/attention.js";
export { convolve, convolveTransposed } from "./functional/convolve.js";
