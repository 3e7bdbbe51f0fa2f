// Device memory: freed at once when weft knows that it is unused, and otherwise when the garbage collector does.
import type { Device } from "@weft/codegen";
import { arrayTypeOf, type DType, type HostArray } from "@weft/dtype";
import { noteHeld } from "./collector.js";
import { assertFits, bytesOf, countersOf } from "./devices.js";

/** One buffer of a device. */
export interface Allocation {
  readonly device: Device;
  readonly dtype: DType;
  readonly length: number;
  /** The runtime's own handle. An empty allocation has none. */
  readonly buffer: unknown;
}

/** Takes memory from a device, to be given back with `free`. */
export function allocate(device: Device, dtype: DType, length: number): Allocation {
  const buffer = length > 0 ? device.runtime.alloc(dtype, length) : undefined;
  const counters = countersOf(device);
  counters.liveBytes += bytesOf(dtype, length);
  counters.peakBytes = Math.max(counters.peakBytes, counters.liveBytes);
  return { device, dtype, length, buffer };
}

/** Gives memory back. Work that was already started on it still finishes. */
export function free({ device, dtype, length, buffer }: Allocation): void {
  if (length > 0) device.runtime.free(buffer);
  countersOf(device).liveBytes -= bytesOf(dtype, length);
}

/** A copy of the elements as the work so far leaves them. */
export function download({ device, dtype, length, buffer }: Allocation): Promise<HostArray> {
  return length > 0 ? device.runtime.read(buffer) : Promise.resolve(new (arrayTypeOf(dtype))(0));
}

/** Resolves to the reason why some contents are not to be trusted, or to nothing. It never rejects. */
export type Fault = Promise<Error | undefined>;

function reclaim(allocation: Allocation): void {
  free(allocation);
  noteHeld(-bytesOf(allocation.dtype, allocation.length));
}

const dropped = /* @__PURE__ */ new FinalizationRegistry(reclaim);

/** Owns the memory of one computed value, whose contents never change. */
export class Storage {
  /** Set while a check that the contents depend on has failed or is still to be read. */
  fault: Fault | undefined;

  constructor(
    readonly allocation: Allocation,
    fault?: Fault,
  ) {
    noteHeld(bytesOf(allocation.dtype, allocation.length));
    dropped.register(this, allocation, this);
    this.fault = fault;
    fault?.then((error) => {
      if (!error) this.fault = undefined;
    });
  }

  /** Copies an array of `arrayTypeOf(dtype)` to a device. `caller` names the function in an error. */
  static upload(device: Device, dtype: DType, data: HostArray, caller: string): Storage {
    assertFits(device, dtype, data.length, caller);
    const storage = new Storage(allocate(device, dtype, data.length));
    if (data.length > 0) device.runtime.write(storage.allocation.buffer, data);
    return storage;
  }

  /** Frees the memory now. */
  release(): void {
    if (dropped.unregister(this)) reclaim(this.allocation);
  }
}
