// Which device a tensor goes to, and the counters of each.
import { type Device, DeviceError, verifyTarget } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { type DType, dtypes } from "@weft/dtype";
import { resolveDType } from "@weft/dtype/internal";
import { formatBytes } from "@weft/runtime";
import { createWasmRuntime } from "@weft/runtime-wasm/internal";

/** What a device holds and has done. */
export interface Stats {
  /** The bytes of its buffers, counting those of dropped tensors until the garbage collector finds them. */
  readonly liveBytes: number;
  readonly peakBytes: number;
  readonly kernelsCompiled: number;
  readonly kernelsLaunched: number;
}

/** Gives each device its own value, made on first use and dropped with the device. */
export function perDevice<T>(make: (device: Device) => T): (device: Device) => T {
  const values = new WeakMap<Device, T>();
  return (device) => {
    let value = values.get(device);
    if (value === undefined) {
      value = make(device);
      values.set(device, value);
    }
    return value;
  };
}

/** A device's runtime with a queue of its own. What it holds and does counts as the original's. */
export interface Twin extends Device {
  readonly original: Device;
}

/** The device that a user knows: a mesh works on twins of its devices. */
export const originalOf = (device: Device & Partial<Twin>): Device => device.original ?? device;

type Counters = { -readonly [Key in keyof Stats]: number };

/** The live counters behind `stats`. */
export const countersOf: (device: Device) => Counters = /* @__PURE__ */ perDevice(({ original }: Partial<Twin>) =>
  original ? countersOf(original) : { liveBytes: 0, peakBytes: 0, kernelsCompiled: 0, kernelsLaunched: 0 },
);

let defaultDevice: Device | undefined;

/** The given device, checked, or else the default one. `caller` names the function in the error. */
export function resolveDevice(device: Device | undefined, caller: string): Device {
  if (device === undefined) {
    defaultDevice ??= { name: "wasm", renderer: wasmRenderer(), runtime: createWasmRuntime() };
    return defaultDevice;
  }
  if (!device?.renderer?.target || !device.runtime) {
    const hint = device instanceof Promise ? "await it first" : "make one with a factory such as `await wasm()`";
    throw new DeviceError(`${caller}: ${String(device)} is not a device; ${hint}`);
  }
  // A device from a second copy of weft shows in its types.
  resolveDType(device.renderer.target.dtypes?.[0] ?? dtypes.bool, `${caller}: device ${device.name}`);
  verifyTarget(device.renderer.target, `${caller}: device ${device.name}`);
  return device;
}

/** Makes tensors go to `device` when they name none. Until this is called they go to a Wasm device. */
export function setDefaultDevice(device: Device): void {
  defaultDevice = resolveDevice(device, "setDefaultDevice");
}

/** What a device, or else the default one, holds and has done so far. */
export function stats(device?: Device): Stats {
  return { ...countersOf(resolveDevice(device, "stats")) };
}

/** The bytes that `length` elements take. */
export const bytesOf = (dtype: DType, length: number): number => (length * dtype.bits) / 8;

/** Throws unless one buffer of the device can hold so many elements. `caller` names the function in the error. */
export function assertFits(device: Device, dtype: DType, length: number, caller: string): void {
  if (dtype === dtypes.float64 && !device.renderer.target.dtypes.includes(dtype)) {
    throw new DeviceError(`${caller}: the ${device.name} device has no float64; use float32, or another device`);
  }
  const [bytes, limit] = [bytesOf(dtype, length), device.runtime.maxBufferBytes];
  if (bytes <= limit) return;
  throw new DeviceError(
    `${caller}: a ${formatBytes(bytes)} tensor (${length} × ${dtype}) exceeds ` +
      `the ${device.name} device's limit of ${formatBytes(limit)} a buffer`,
  );
}
