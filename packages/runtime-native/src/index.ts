export { type NativeOptions, native } from "./device.js";
