// Checks on devices, with the op's name first as in every other check on an argument.
import type { Device } from "@weft/codegen";
import type { DType } from "@weft/dtype";
import { assertFits as assertBufferFits, resolveDevice } from "../device/devices.js";

/** The value, which must be a device. Left out, it is the default one. */
export const deviceArgument = (name: string, device?: Device): Device => resolveDevice(device, name);

/** Throws unless the device has the dtype, and one of its buffers can hold so many elements of it. */
export const assertFits = (name: string, device: Device, dtype: DType, length: number): void =>
  assertBufferFits(device, dtype, length, name);
