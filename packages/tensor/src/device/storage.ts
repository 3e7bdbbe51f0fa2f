// Device memory: freed at once when weft knows that it is unused, and otherwise when the garbage collector does.
import { type Device, DeviceError, OutOfMemoryError } from "@weft/codegen";
import { arrayTypeOf, type DType, type HostArray } from "@weft/dtype";
import type { CompiledPlan } from "@weft/run/internal";
import type { Fault } from "../lazy/faults.js";
import { collectGarbage } from "./collector.js";
import { assertFits, bytesOf, countersOf } from "./devices.js";
import { Lease } from "./lease.js";
import { askAbout, fillInOrder, inOrder, isWaiting } from "./queue.js";

/** One buffer of a device. */
export interface Allocation {
  readonly device: Device;
  readonly dtype: DType;
  readonly length: number;
  /** The runtime's own handle. An empty allocation has none. */
  readonly buffer: unknown;
  /** Its elements, while they wait on the host. Getting `buffer` moves them, or throws if there is still no room. */
  waiting?: HostArray | undefined;
  /** Set if the call that was to fill it had to wait, and then threw. */
  error?: Error;
  /** Set if it is the user's, who may change its contents unseen. */
  readonly isBorrowed?: boolean;
  /** What has been made from it, oldest first. They last no longer than its contents. */
  copies?: readonly Copy[];
}

/**
 * It is a class, as the runtimes' buffers are, for the sake of V8's heap. Once an object literal has made a model's
 * weights, V8 expects all that it makes to last, and would put every temporary in its old space.
 */
class Allocated implements Allocation {
  constructor(
    readonly device: Device,
    readonly dtype: DType,
    readonly length: number,
    readonly buffer: unknown,
  ) {}
}

/** What a plan has made of some memory, and is kept for other runs. */
export interface Copy {
  readonly madeBy: CompiledPlan;
  readonly sources: readonly Allocation[];
  readonly outputs: readonly Allocation[];
}

/** A device's last refusal, until it gives as large a buffer. `hoped` is how much a collection could yet bring back. */
const shortages = /* @__PURE__ */ new WeakMap<Device, { readonly refused: number; readonly hoped: number }>();

/** Takes memory from a device, to be given back with `free`. */
export function allocate(device: Device, dtype: DType, length: number): Allocation {
  const counters = countersOf(device);
  const bytes = bytesOf(dtype, length);
  let buffer: unknown;
  try {
    if (length > 0) buffer = device.runtime.alloc(dtype, length);
  } catch (error) {
    if (error instanceof OutOfMemoryError) {
      shortages.set(device, { refused: bytes, hoped: counters.liveBytes });
      void collectGarbage();
    }
    throw error;
  }
  if (bytes >= (shortages.get(device)?.refused ?? Infinity)) shortages.delete(device);
  counters.liveBytes += bytes;
  counters.peakBytes = Math.max(counters.peakBytes, counters.liveBytes);
  return new Allocated(device, dtype, length, buffer);
}

/**
 * Memory for some elements. A program that was told of a shortage may have dropped tensors since, which no synchronous
 * call can find out. So if there is still no room, the elements wait on the host until they are first used. Those
 * that `mustWait` always do.
 */
function allocateFor(device: Device, dtype: DType, data: HostArray, mustWait: boolean): Allocation {
  const { length, byteLength } = data;
  const earlier = shortages.get(device);
  try {
    return allocate(device, dtype, length);
  } catch (error) {
    const isHopeful = error instanceof OutOfMemoryError && earlier && earlier.hoped >= byteLength;
    if (isHopeful) shortages.set(device, { ...earlier, hoped: earlier.hoped - byteLength });
    else if (!mustWait || !(error instanceof DeviceError)) throw error;
  }
  let buffer: unknown;
  const allocation: Allocation = {
    device,
    dtype,
    length,
    waiting: data.slice(),
    get buffer() {
      const { waiting } = allocation;
      if (waiting) {
        ({ buffer } = allocate(device, dtype, length));
        allocation.waiting = undefined;
        // Out of turn, since the call that wants the buffer may be next, and none before it knows the buffer.
        device.runtime.write(buffer, waiting);
      }
      return buffer;
    },
  };
  return allocation;
}

/** Frees a copy, unless that has been done. */
export function discard(copy: Copy): void {
  if (!copy.sources[0].copies?.includes(copy)) return;
  for (const source of copy.sources) source.copies = source.copies?.filter((other) => other !== copy) ?? [];
  for (const output of copy.outputs) free(output);
}

function freeCopies({ copies }: Allocation): void {
  if (copies) for (const copy of copies) discard(copy);
}

/** Gives memory back. Work that was already started on it still finishes. */
export function free(allocation: Allocation): void {
  freeCopies(allocation);
  if (allocation.waiting) return;
  const { device, dtype, length, buffer } = allocation;
  if (length > 0) inOrder(device, (runtime) => runtime.free(buffer));
  countersOf(device).liveBytes -= bytesOf(dtype, length);
}

/** A copy of the elements as the work so far leaves them. */
export function download(allocation: Allocation): Promise<HostArray> {
  if (allocation.waiting) return Promise.resolve(allocation.waiting.slice());
  const { dtype, length, buffer } = allocation;
  if (length === 0) return Promise.resolve(new (arrayTypeOf(dtype))(0));
  return askAbout(allocation, (runtime) => runtime.read(buffer));
}

const freeing = (allocation: Allocation) => (): void => free(allocation);

/** Owns the memory of one computed value, whose contents do not change while it does. */
export class Storage {
  #fault: Fault | undefined;
  #lease: Lease | undefined;
  /** Whether only weft knows of the memory, and so may write an update over it. */
  isPrivate = true;
  /** Whether an update has taken the memory. */
  isSurrendered = false;

  constructor(
    readonly allocation: Allocation,
    fault?: Fault,
    isOwned = true,
  ) {
    if (isOwned && allocation.length > 0)
      this.#lease = new Lease(bytesOf(allocation.dtype, allocation.length), freeing(allocation));
    this.#fault = fault;
  }

  /** Set while a check that the contents depend on has failed or is still to be read. */
  get fault(): Fault | undefined {
    if (this.#fault?.isCleared) this.#fault = undefined;
    return this.#fault;
  }

  /** Whether an update may run in its memory now. Not if that would have to wait, and so could fail halfway unseen. */
  get mayBeOverwritten(): boolean {
    const { device } = this.allocation;
    return this.isPrivate && (!isWaiting(device) || !!device.runtime.confirm);
  }

  /**
   * Copies an array of `arrayTypeOf(dtype)` to a device. `caller` names the function in an error. With `mustWait`, a
   * want of memory fails whatever uses it, and not this call.
   */
  static upload(device: Device, dtype: DType, data: HostArray, caller: string, mustWait = false): Storage {
    assertFits(device, dtype, data.length, caller);
    // A Node Buffer is a Uint8Array whose `slice` is a view, and whoever must keep the elements copies them with that.
    const plain = data instanceof Uint8Array ? new Uint8Array(data.buffer, data.byteOffset, data.length) : data;
    const storage = new Storage(allocateFor(device, dtype, plain, mustWait));
    if (storage.allocation.waiting) return storage;
    const kept = isWaiting(device) ? plain.slice() : plain;
    const { allocation } = storage;
    if (data.length > 0) fillInOrder(device, [], [allocation], (runtime) => runtime.write(allocation.buffer, kept));
    return storage;
  }

  /** Memory that is the user's, and is never freed. */
  static borrow(allocation: Allocation): Storage {
    return Object.assign(new Storage({ ...allocation, isBorrowed: true }, undefined, false), { isPrivate: false });
  }

  /** Gives up the memory, which an update has been written over, to a new storage. */
  surrender(fault: Fault | undefined): Storage {
    const heir = new Storage(this.allocation, fault, false);
    heir.#lease = this.#lease;
    this.#lease = undefined;
    this.isSurrendered = true;
    freeCopies(this.allocation);
    return heir;
  }

  /** Frees the memory now. */
  release(): void {
    this.#lease?.end();
    this.#lease = undefined;
  }
}
