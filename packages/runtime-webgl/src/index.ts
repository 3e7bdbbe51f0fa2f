export { type WebGlDevice, type WebGlOptions, webgl } from "./device.js";
