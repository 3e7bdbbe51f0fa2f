// Waiting for tensors, and bringing their elements to the host.

import { type Device, OutOfMemoryError } from "@weft/codegen";
import { dtypes, fromStorage, type HostArray, type Scalar } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import { cellOf, heldBy } from "./cell.js";
import { collectGarbage, yieldToCollector } from "./device/collector.js";
import { askAbout } from "./device/queue.js";
import { download, type Storage } from "./device/storage.js";
import { TraceError } from "./errors.js";
import { currentTrace } from "./jit/current.js";
import { storageOf } from "./lazy/compute.js";
import { realize, startUnread } from "./lazy/realize.js";
import { reporting } from "./lazy/report.js";
import type { Value } from "./lazy/value.js";
import { deviceOf } from "./primitive.js";
import type { Tensor } from "./tensor.js";

/** One element as a JavaScript value: a boolean for bool, a bigint for the 64-bit integers, and else a number. */
export type Element = Scalar | boolean;

/** Elements in arrays, nested once for each dimension. */
export type Nested = Element | Nested[];

/** The devices that have reported a want of memory late, and so could not wait for a collection and try again. */
const wereFull = /* @__PURE__ */ new WeakSet<Device>();

/** Starts computing a value, and says so, unless its device may be full of tensors that have been dropped. */
function tryToStart(value: Value): boolean {
  if (wereFull.delete(value.device)) return false;
  try {
    realize(value.device, [value], true);
    return true;
  } catch (error) {
    if (!(error instanceof OutOfMemoryError)) throw error;
    return false;
  }
}

/** What `fetch` makes of a value's memory. If there is no room to compute it, dropped tensors are collected first. */
async function fetchValue<Fetched>(
  value: Value,
  fetch: (storage: Storage) => Promise<Fetched> | Fetched,
): Promise<Fetched> {
  const { device } = value;
  let fetching: Promise<Fetched> | Fetched;
  let fault: Storage["fault"];
  value.retain();
  try {
    if (!tryToStart(value)) {
      await collectGarbage();
      if (startUnread(device, true)) await collectGarbage();
      realize(device, [value]);
    }
    ({ fault } = storageOf(value));
    fetching = fetch(storageOf(value));
  } finally {
    value.release();
  }
  try {
    const fetched = await fetching;
    const error = fault && (await fault.settled);
    if (error) throw error;
    return fetched;
  } catch (error) {
    if (error instanceof OutOfMemoryError) wereFull.add(device);
    throw error;
  } finally {
    const yielded = yieldToCollector();
    if (yielded) await yielded;
    if (yielded && startUnread(device)) await collectGarbage();
  }
}

/** Starts the tensor's work, and `fetch`, before it returns; so the result is as of the call. */
function wait<Fetched, Result>(
  tensor: Tensor,
  caller: string,
  fetch: (storage: Storage) => Promise<Fetched> | Fetched,
  finish: (fetched: Fetched) => Result,
): Promise<Result> {
  const cell = cellOf(tensor, caller);
  const trace = currentTrace();
  if (trace)
    throw new TraceError(`${caller}: ${trace.subject} is traced without values; return the tensor and read it there`);
  const value = cell.settledValue ?? cell.value;
  const result = reporting(value.device, value.notice, () => fetchValue(value, fetch)).then(finish);
  // Work that nobody awaits must not end the process.
  result.catch(() => {});
  return result;
}

/** Resolves to what `finish` makes of the elements. `caller` names the function in an error. */
export function read<Result>(tensor: Tensor, caller: string, finish: (data: HostArray) => Result): Promise<Result> {
  const { dtype } = heldBy(tensor, caller);
  return wait(
    tensor,
    caller,
    ({ allocation }) => download(allocation),
    (data) => finish(fromStorage(dtype, data)),
  );
}

const elementOf = (tensor: Tensor, stored: Scalar): Element => (tensor.dtype === dtypes.bool ? stored !== 0 : stored);

const finished = ({ allocation }: Storage): Promise<void> =>
  askAbout(allocation, (runtime) => runtime.finish?.(allocation.buffer));

/** Resolves to the tensor when its device has computed it. */
export const whenRealized = (tensor: Tensor): Promise<Tensor> => wait(tensor, "realize", finished, () => tensor);

/** Computes tensors of one device in one plan, so that what they share is computed once, and waits for them. */
export async function realizeTogether(tensors: readonly Tensor[]): Promise<void> {
  const values = tensors.map((tensor) => heldBy(tensor, "realizeTogether"));
  if (values.length > 1 && !currentTrace()) realize(deviceOf("realizeTogether", tensors), values);
  await Promise.all(tensors.map(whenRealized));
}

/** Resolves to the memory of the tensor as it is now, when its device has computed it. Nothing will overwrite that. */
export const lendStorage = (tensor: Tensor, caller: string): Promise<Storage> =>
  wait(
    tensor,
    caller,
    async (storage) => {
      storage.isPrivate = false;
      await finished(storage);
      return storage;
    },
    (storage) => storage,
  );

/** A copy of the elements as they are stored: 16-bit floats are their bits. */
export const readStored = (tensor: Tensor, caller: string): Promise<HostArray> =>
  wait(
    tensor,
    caller,
    ({ allocation }) => download(allocation),
    (data) => data,
  );

/** A flat copy of the elements. */
export const readData = (tensor: Tensor): Promise<HostArray> => read(tensor, "data", (data) => data);

/** The one element. */
export function readItem(tensor: Tensor): Promise<Element> {
  const count = elementsOf(tensor.shape);
  if (count !== 1) throw new ShapeError(`item: the ${tensor} has ${count} elements, not 1; use data() or toArray()`);
  return read(tensor, "item", ([stored]) => elementOf(tensor, stored));
}

/** The elements in nested arrays. */
export function readNested(tensor: Tensor): Promise<Nested> {
  const { shape } = tensor;
  return read(tensor, "toArray", (data) => {
    let next = 0;
    const nest = (axis: number): Nested =>
      axis === shape.length
        ? elementOf(tensor, data[next++])
        : Array.from({ length: shape[axis] }, () => nest(axis + 1));
    return nest(0);
  });
}
