// Small results that are kept and never read, such as a list of predictions, each hold the large tensors that they are
// to be computed from. Once a collection has shown which of them are really kept, computing them lets those go.
import type { Device } from "@weft/codegen";
import { collections } from "../device/collector.js";
import { countersOf, perDevice } from "../device/devices.js";
import type { Holder } from "./realize.js";
import type { Value } from "./value.js";

// A value that holds less than this is not worth watching.
const LEAST_BULK = 2 ** 14;
const GROWTH_BYTES = 2 ** 26;

interface Watched {
  readonly holder: WeakRef<Holder>;
  /** How many collections had begun when it was made. */
  readonly after: number;
}

const watchOf = /* @__PURE__ */ perDevice(() => ({ list: [] as Watched[], checked: 0, least: 0, pruned: 0 }));

const isBurden = (value: Value | undefined): value is Value =>
  !!value && value.bulk >= LEAST_BULK && value.bulk >= 2 * value.bytes && !value.traced && !value.base.storage;

/** Keeps an eye on a tensor that the user has been given, if it is much smaller than what it is to be computed from. */
export function watchIfUnread(holder: Holder): void {
  if (!isBurden(holder.value)) return;
  const watch = watchOf(holder.value.device);
  if (watch.list.push({ holder: new WeakRef(holder), after: collections.begun }) < 2 * watch.pruned + 4096) return;
  watch.list = watch.list.filter((each) => isBurden(each.holder.deref()?.value));
  watch.pruned = watch.list.length;
}

/**
 * The watched values that are older than `epoch`, have outlived a collection, and are still not computed. Unless the
 * device `isFull`, there are none until its memory has grown.
 */
export function takeUnread(device: Device, epoch: number, isFull: boolean): Value[] {
  const [watch, { liveBytes }] = [watchOf(device), countersOf(device)];
  watch.least = Math.min(watch.least, liveBytes);
  if (!isFull && (watch.checked === collections.ended || liveBytes < watch.least + GROWTH_BYTES)) return [];
  watch.checked = collections.ended;
  watch.least = liveBytes;
  const taken: Value[] = [];
  watch.list = watch.list.filter(({ holder, after }) => {
    const value = holder.deref()?.value;
    if (!isBurden(value)) return false;
    const isOld = after < collections.ended && value.epoch < epoch;
    if (isOld) taken.push(value);
    return !isOld;
  });
  return taken;
}
