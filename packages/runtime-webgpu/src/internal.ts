export { createWebGpuRuntime } from "./request.js";
