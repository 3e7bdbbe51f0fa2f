// One run of a device: computes some lazy values, and gives them their memory.
import type { Device } from "@weft/codegen";
import type { Storage } from "../device/storage.js";
import type { Errors, Fault } from "./faults.js";
import { hasGuards, type Suspects } from "./guards.js";
import { planOverwrite } from "./overwrite.js";
import { upstream, writeRecipe } from "./recipe.js";
import { routineFor } from "./routine.js";
import type { Value } from "./value.js";

const errors: Errors = /* @__PURE__ */ new WeakMap();

/** The storage of a value that has been computed. */
export function storageOf(value: Value): Storage {
  const { storage } = value.base;
  if (!storage) throw new Error("weft bug: a value was used before it was computed");
  return storage;
}

/** Values that an earlier run computed in passing and that are wanted again. Keeping them now saves a third time. */
function wantedAgain(values: readonly Value[]): Value[] {
  const wanted = new Set<Value>();
  for (const value of values.toReversed()) {
    if (value.seen && (value.worthKeeping || !wanted.has(value))) continue;
    for (const source of value.sources) if (source.seen) wanted.add(source);
  }
  return [...wanted].filter((value) => value.worthKeeping);
}

/** Calls `run` with a flag in memory for each distinct fault among a guarded recipe's inputs. */
export function withFlags<Result>(
  device: Device,
  inputs: readonly Storage[],
  run: (suspects: Suspects, flags: readonly Storage[]) => Result,
): Result {
  if (inputs.every(({ fault }) => !fault)) return run([], []);
  const faults: Fault[] = [...new Set(inputs.flatMap(({ fault }) => fault ?? []))];
  const flags = faults.map((fault) => fault.flag().retain());
  try {
    const missing = flags.map(({ base }) => base).filter(({ storage }) => !storage);
    if (missing.length > 0) computeHere(device, missing, upstream(missing), []);
    return run(
      inputs.map(({ fault }) => fault && faults.indexOf(fault)),
      flags.map(storageOf),
    );
  } finally {
    for (const flag of flags) flag.release();
  }
}

/** Gives a lazy TRANSFER its memory, which takes a run of the device that it comes from. */
export type Move = (transfer: Value) => void;

/** Computes the roots. `updates` are those of them that are new values for tensors, and may take the old ones' memory. */
export function compute(device: Device, roots: readonly Value[], move: Move, updates: readonly Value[] = []): void {
  if (roots.every(({ base }) => base.storage)) return;
  const missing = roots.map(({ base }) => base).filter(({ storage }) => !storage);
  const needed = upstream(missing);
  const arriving = needed.filter((value) => value.isLazy("TRANSFER"));
  if (arriving.length === 0) computeHere(device, missing, needed, updates);
  else {
    for (const value of arriving) if (value.isLazy("TRANSFER") && value.isHeld) move(value);
    compute(device, roots, move, updates);
  }
}

/** Computes lazy values that need nothing from another device. `needed` is all that is upstream of them. */
function computeHere(
  device: Device,
  missing: readonly Value[],
  needed: readonly Value[],
  updates: readonly Value[],
): void {
  const overwrites = [...new Set(updates.map(({ base }) => base))].flatMap((update) => planOverwrite(update) ?? []);
  const extra = [
    ...overwrites.flatMap(({ saved }) => saved),
    ...needed.flatMap(({ outputs = [] }) => outputs).filter(({ isHeld, storage }) => isHeld && !storage),
  ];
  const outputs = [...new Set([...extra, ...missing, ...wantedAgain(needed)])];
  // One output may be all that holds another, so none is let go before all have their storage.
  for (const output of outputs) output.retain();
  try {
    const values = extra.length > 0 ? upstream(outputs) : needed;
    const { recipe, inputs } = writeRecipe(values, outputs);
    const given = inputs.map(storageOf);
    const donations = overwrites.map(({ base, update }) => ({
      input: inputs.indexOf(base),
      output: outputs.indexOf(update),
    }));
    const run = (suspects: Suspects, flags: readonly Storage[]): Storage[] =>
      routineFor(device, recipe, { donations, suspects, errors })(given, flags);
    const results = hasGuards(recipe) ? withFlags(device, given, run) : run([], []);
    for (const value of values) value.seen = true;
    for (const [i, output] of outputs.entries()) output.fulfil(results[i]);
  } finally {
    for (const overwrite of overwrites) overwrite.finish();
    for (const output of outputs) output.release();
  }
}
