export { type WebGpuDevice, type WebGpuOptions, webgpu } from "./device.js";
