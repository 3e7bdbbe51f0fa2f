export { DeviceError } from "@weft/runtime";
