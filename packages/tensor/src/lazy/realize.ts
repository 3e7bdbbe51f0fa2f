// Decides when lazy values are computed, and which of them are kept.
import type { Device } from "@weft/codegen";
import type { DType } from "@weft/dtype";
import { perDevice } from "../device/devices.js";
import type { Storage } from "../device/storage.js";
import { planOverwrite } from "./overwrite.js";
import { upstream, writeRecipe } from "./recipe.js";
import { routineFor } from "./routine.js";
import { takeUnread, watchIfUnread } from "./unread.js";
import { type Origin, Value } from "./value.js";

/** Holds a value that is to be computed with the next run, unless it holds another by then. */
export interface Holder {
  readonly value: Value | undefined;
}

const queueOf = /* @__PURE__ */ perDevice(() => ({ pending: new Set<Holder>(), epoch: 0 }));

// A graph starts by itself when it is this deep, or has been extended across this many runs without being part of one.
const MAX_DEPTH = 2048;
const MAX_AGE = 8;
const MAX_PENDING = 4096;

/** Has the holder's value computed with the device's next run, whether or not that needs it. */
export function markPending(device: Device, holder: Holder): void {
  const { pending } = queueOf(device);
  pending.add(holder);
  if (pending.size > MAX_PENDING) realize(device, []);
}

/** Whether the holder is waiting for the device's next run. */
export const isPending = (device: Device, holder: Holder): boolean => queueOf(device).pending.has(holder);

/** Values that an earlier run computed in passing and that are wanted again. Keeping them now saves a third time. */
function wantedAgain(values: readonly Value[]): Value[] {
  const wanted = new Set<Value>();
  for (const value of values.toReversed()) {
    if (value.seen && (value.worthKeeping || !wanted.has(value))) continue;
    for (const source of value.sources) if (source.seen) wanted.add(source);
  }
  return [...wanted].filter((value) => value.worthKeeping);
}

function move(value: Value): void {
  const [source] = value.sources;
  value.retain();
  realize(source.device, [source]);
  // The other device's pending updates may have needed it too.
  if (!value.storage) value.fulfil(storageOf(source).copyTo(value.device));
  value.release();
}

/** Computes the roots. `updates` are those of them that are new values for tensors, and may take the old ones' memory. */
function compute(device: Device, roots: readonly Value[], updates: readonly Value[] = []): void {
  const missing = roots.map(({ base }) => base).filter(({ storage }) => !storage);
  if (missing.length === 0) return;
  const needed = upstream(missing);
  const arriving = needed.filter((value) => value.isLazy("TRANSFER"));
  if (arriving.length > 0) {
    for (const value of arriving) if (!value.storage) move(value);
    compute(device, roots, updates);
    return;
  }

  const overwrites = [...new Set(updates.map(({ base }) => base))].flatMap((update) => planOverwrite(update) ?? []);
  const extra = [
    ...overwrites.flatMap(({ saved }) => saved),
    ...needed.flatMap(({ outputs = [] }) => outputs).filter(({ isHeld, storage }) => isHeld && !storage),
  ];
  const outputs = [...new Set([...extra, ...missing, ...wantedAgain(needed)])];
  const values = extra.length > 0 ? upstream(outputs) : needed;
  const { recipe, inputs } = writeRecipe(values, outputs);
  const donations = overwrites.map(({ base, update }) => ({
    input: inputs.indexOf(base),
    output: outputs.indexOf(update),
  }));
  const results = routineFor(device, recipe, donations)(inputs.map(storageOf));
  for (const value of values) value.seen = true;
  // One output may be all that holds another, so none is let go before all have their storage.
  for (const output of outputs) output.retain();
  for (const [i, output] of outputs.entries()) output.fulfil(results[i]);
  for (const overwrite of overwrites) overwrite.finish();
  for (const output of outputs) output.release();
}

/** The storage of a value that has been computed. */
export function storageOf(value: Value): Storage {
  const { storage } = value.base;
  if (!storage) throw new Error("weft bug: a value was used before it was computed");
  return storage;
}

/** Starts computing the values, which the caller holds, together with every pending update on their device. */
export function realize(device: Device, values: readonly Value[]): void {
  const queue = queueOf(device);
  queue.epoch++;
  if (queue.pending.size > 0) {
    const updates = [...queue.pending].flatMap(({ value }) => (value?.device === device ? [value] : []));
    queue.pending.clear();
    try {
      compute(device, [...updates, ...values], updates);
    } catch {
      // An update that cannot run stays lazy, and fails when it is read. It must not fail other reads.
    }
  }
  compute(device, values);
  // Whatever is still being built upon is from the last two runs.
  for (const value of takeUnread(device)) if (value.epoch < queue.epoch - 2) startUnasked(value);
}

function startUnasked(value: Value): void {
  try {
    realize(value.device, [value]);
  } catch {
    // Nobody asked for it, so the failure waits for a read. Until then the graph counts from here.
    value.depth = 0;
    value.age = 0;
  }
}

function measure(value: Value): void {
  value.depth = 0;
  value.age = 0;
  for (const source of value.sources) {
    if (source.storage) continue;
    value.depth = Math.max(value.depth, source.depth + 1);
    value.age = Math.max(value.age, source.age + (source.epoch === value.epoch ? 0 : 1));
  }
}

/** A new lazy value. */
export function derive(device: Device, dtype: DType, origin: Origin, sources: readonly Value[]): Value {
  const value = Value.lazy(device, dtype, origin, sources);
  value.epoch = queueOf(device).epoch;
  measure(value);
  watchIfUnread(value);
  return value;
}

/** Starts a value, which the caller holds, if its graph has grown too deep or too old to go on holding. */
export function startIfOverdue(value: Value): void {
  if ((value.depth < MAX_DEPTH && value.age < MAX_AGE) || !value.worthKeeping) return;
  upstream([value]).forEach(measure);
  // Half the limits, so that measuring, which walks the graph, is rare.
  if (value.depth >= MAX_DEPTH / 2 || value.age >= MAX_AGE / 2) startUnasked(value);
}
