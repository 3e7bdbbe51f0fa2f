// Small results that are kept and never read, such as a list of losses, each hold the large tensors that they are to be
// computed from. When memory grows, computing them lets those go.
import type { Device } from "@weft/codegen";
import { elementsOf } from "@weft/uop/internal";
import { countersOf, perDevice } from "../device/devices.js";
import type { Value } from "./value.js";

const GROWTH_BYTES = 2 ** 27;
// The elements that a watched reduction has at most, and its source more than. No more than this many are watched.
const SMALL = 2 ** 13;

const watchOf = /* @__PURE__ */ perDevice(() => ({ values: [] as WeakRef<Value>[], least: 0 }));

/** Keeps an eye on a new value, if it is a small reduction of something large. */
export function watchIfUnread(value: Value): void {
  if (!value.isLazy("REDUCE") || elementsOf(value.shape) > SMALL || elementsOf(value.sources[0].shape) <= SMALL) return;
  const { values } = watchOf(value.device);
  if (values.push(new WeakRef(value)) > SMALL) values.shift();
}

/** If the device's memory has grown enough since the last time, the watched values that no run has needed. */
export function takeUnread(device: Device): Value[] {
  const [watch, { liveBytes }] = [watchOf(device), countersOf(device)];
  const hasGrown = liveBytes > watch.least + GROWTH_BYTES;
  if (hasGrown || liveBytes < watch.least) watch.least = liveBytes;
  const values = hasGrown ? watch.values.splice(0).flatMap((each) => each.deref() ?? []) : [];
  return values.filter((value) => value.isHeld && value.worthKeeping && !value.seen);
}
