// Decides when lazy values are computed, and what runs with them.
import { CompileError, type Device, DeviceError, OutOfMemoryError } from "@weft/codegen";
import type { DType } from "@weft/dtype";
import { perDevice } from "../device/devices.js";
import { compute, storageOf } from "./compute.js";
import { upstream } from "./recipe.js";
import { deliver } from "./report.js";
import { run, runApart, start } from "./run-steps.js";
import type { Step } from "./step.js";
import { copyTo } from "./transfer.js";
import { takeUnread } from "./unread.js";
import { type Origin, Value } from "./value.js";

/** Holds a value that is to be computed with the next run, unless it holds another by then. */
export interface Holder {
  readonly value: Value | undefined;
}

const queueOf = /* @__PURE__ */ perDevice(() => ({ steps: [] as Step[], holders: new Set<Holder>(), epoch: 0 }));

// A graph starts by itself when it is this deep, or has been extended across this many runs without being part of one.
const MAX_DEPTH = 2048;
const MAX_AGE = 8;
const MAX_PENDING = 4096;

/** Whether an error says that a device cannot do some work. Any other is a bug, and must not wait for a read. */
export const isRefusal = (error: unknown): error is Error =>
  error instanceof DeviceError || error instanceof CompileError;

function startIfCrowded(device: Device): void {
  const { steps, holders } = queueOf(device);
  if (steps.length + holders.size > MAX_PENDING) realize(device, []);
}

/** Has the holder's value computed with the device's next run, whether or not that needs it. */
export function markPending(device: Device, holder: Holder): void {
  queueOf(device).holders.add(holder);
  startIfCrowded(device);
}

const isComputed = ({ writes, verdicts }: Step): boolean =>
  writes.every(({ value }) => value.base.storage) && verdicts.every(({ base }) => base.storage);

/** Has some steps run with the next run of any of their devices, unless they have nothing left to compute. */
export function enqueue(steps: readonly Step[]): void {
  if (steps.every(isComputed)) {
    start(steps);
    return;
  }
  const devices = new Set(steps.flatMap((step) => [...step.devices]));
  for (const device of devices) for (const step of steps) queueOf(device).steps.push(step);
  devices.forEach(startIfCrowded);
}

function move(value: Value): void {
  const [source] = value.sources;
  value.retain();
  try {
    realize(source.device, [source]);
    // The other device's pending updates may have needed it too.
    if (!value.storage) value.fulfil(copyTo(value.device, storageOf(source)));
  } finally {
    value.release();
  }
}

/** Computes values that nobody has asked for. If the device refuses, they stay lazy, and fail when they are read. */
function computeUnasked(device: Device, values: readonly Value[]): void {
  try {
    compute(device, values, move);
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
}

/** Runs a device's pending work, with the values if it can. If any steps fail, it gives what `runApart` does. */
function runPending(device: Device, values: readonly Value[], willRetry: boolean): Map<Value, Error> | undefined {
  const queue = queueOf(device);
  const steps = queue.steps.splice(0).filter(({ isTaken }) => !isTaken);
  const holders = [...queue.holders];
  const kept = (): Value[] => holders.flatMap(({ value }) => (value?.device === device ? [value] : []));
  queue.holders.clear();
  for (const step of steps) step.isTaken = true;
  try {
    run(steps, [...kept(), ...values], move);
    return undefined;
  } catch (error) {
    if (willRetry && error instanceof OutOfMemoryError) {
      for (const step of steps) step.isTaken = false;
      queue.steps.unshift(...steps);
      for (const holder of holders) queue.holders.add(holder);
      throw error;
    }
    const errors = runApart(steps, move);
    if (!isRefusal(error)) {
      for (const each of new Set(errors.values())) if (!isRefusal(each)) deliver(each);
      throw error;
    }
    computeUnasked(device, kept());
    return errors;
  }
}

/**
 * Starts computing the values, which the caller holds, together with every pending step on their device. It throws if
 * they cannot be, but not if only a step cannot. If the caller `willRetry`, a want of memory fails no step either.
 */
export function realize(device: Device, values: readonly Value[], willRetry = false): void {
  const queue = queueOf(device);
  queue.epoch++;
  const isPending = queue.steps.length + queue.holders.size > 0;
  if (!isPending && values.every(({ base }) => base.storage)) return;
  let errors: Map<Value, Error> | undefined;
  // Starting a step lets go of values that the caller may have taken from its tensors.
  for (const value of values) value.retain();
  try {
    if (isPending) errors = runPending(device, values, willRetry);
    // They may have run with the steps, and then have given their memory to one.
    compute(device, values, move);
  } catch (error) {
    // If a step failed on the way to them, they are its results, and this reports it.
    const shared = errors && isRefusal(error) ? upstream(values).findLast((value) => errors?.has(value)) : undefined;
    throw (shared && errors?.get(shared)) ?? error;
  } finally {
    for (const value of values) value.release();
  }
}

/** Computes the small results that are kept and not read, and says whether there were any. */
export function startUnread(device: Device, isFull = false): boolean {
  // Whatever is still being built upon is from the last two runs.
  const values = takeUnread(device, queueOf(device).epoch - 2, isFull);
  for (const value of values) if (value.isHeld) startUnasked(value);
  return values.length > 0;
}

function startUnasked(value: Value): void {
  try {
    realize(value.device, [value]);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // Nobody asked for it, so the failure waits for a read. Until then the graph counts from here.
    value.depth = 0;
    value.age = 0;
  }
}

function measure(value: Value): void {
  value.depth = 0;
  value.age = 0;
  value.bulk = 0;
  for (const source of value.sources) {
    value.bulk = Math.max(value.bulk, source.storage || source.isWorthStoring ? source.bytes : 0, source.bulk);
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
  return value;
}

/** Starts a value, which the caller holds, if its graph has grown too deep or too old to go on holding. */
export function startIfOverdue(value: Value): void {
  if ((value.depth < MAX_DEPTH && value.age < MAX_AGE) || !value.worthKeeping) return;
  upstream([value]).forEach(measure);
  // Half the limits, so that measuring, which walks the graph, is rare.
  if (value.depth >= MAX_DEPTH / 2 || value.age >= MAX_AGE / 2) startUnasked(value);
}
