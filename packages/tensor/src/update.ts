// Gives tensors new values, as steps that change nothing if they fail.
import type { Device } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { isGradEnabled } from "./autograd/mode.js";
import { record } from "./autograd/tape.js";
import { type Cell, cellOf, heldBy, wrap } from "./cell.js";
import { GradientError } from "./errors.js";
import { currentTrace } from "./jit/current.js";
import { derive, enqueue } from "./lazy/realize.js";
import { Step, standIn, type WriteKind } from "./lazy/step.js";
import type { Value } from "./lazy/value.js";
import type { Tensor } from "./tensor.js";

/** A tensor that holds a new value, which no step has taken charge of yet. */
export interface Change {
  readonly cell: Cell;
  readonly kind: WriteKind;
  /** What it held before, if anything. The change holds it. */
  readonly before: Value | undefined;
  /** Set if the new value owes nothing to that. */
  readonly replaces?: boolean;
  /** Set for a result that the step computes, but that no check fails unless it is its own. */
  readonly isIndependent?: boolean;
}

/** A value with the elements of the first, which also fails if any of the others does. */
const depending = (value: Value, others: readonly Value[]): Value =>
  derive(value.device, value.dtype, { op: "DEPEND", arg: undefined }, [value, ...others]);

/** An empty value that fails if any of the causes does. */
const verdictOn = (device: Device, causes: readonly Value[]): Value =>
  depending(derive(device, dtypes.int32, { op: "IOTA", arg: { size: 0 } }, []), causes);

/** For each of the devices, an empty value that fails if any of the values does. There are none if none can. */
function verdictsOn(devices: ReadonlySet<Device>, values: readonly Value[]): Value[] {
  const suspects = values.filter(({ isSuspect }) => isSuspect);
  const parts = [...new Set(suspects.map(({ device }) => device))].map((device) =>
    verdictOn(
      device,
      suspects.filter((value) => value.device === device),
    ),
  );
  if (parts.length === 0) return [];
  return [...devices].map((device) => {
    const here = parts.map((part) =>
      part.device === device ? part : derive(device, part.dtype, { op: "TRANSFER", arg: undefined }, [part]),
    );
    return (here.length > 1 ? verdictOn(device, here) : here[0]).retain();
  });
}

function addWrite(step: Step, { cell, kind, before, replaces = false, isIndependent }: Change, update: Value): void {
  const verdict = isIndependent ? undefined : step.verdicts.find(({ device }) => device === update.device);
  let guarded = update;
  if (verdict && (kind === "result" || !before || before.failure)) guarded = depending(update, [verdict]);
  else if (verdict && before) {
    guarded = derive(update.device, update.dtype, { op: "FALLBACK", arg: undefined }, [update, before, verdict]);
  }
  const value = standIn(guarded);
  // What the host knows of the new elements says nothing of those that a failure would leave.
  if (kind !== "result" && !guarded.base.storage) value.extremes = undefined;
  const last = cell.lastWrite;
  const follows = !replaces && last?.kind === "plain" && !last.step.isTaken ? last : undefined;
  const earlier = follows?.verdict?.isHeld ? follows.verdict : undefined;
  const joint = verdict && earlier ? verdictOn(update.device, [earlier, verdict]) : (verdict ?? earlier);
  const shown = kind !== "plain" ? value : standIn(joint ? depending(value, [joint]) : value);
  if (kind === "plain" && verdict && cell.node?.kind === "operation") {
    // The tape has the update in it whether or not that took effect, so the way back fails if it did not.
    const inputs = [
      { value: update, node: cell.node },
      { value: verdict, node: undefined },
    ];
    cell.node = record("update", inputs, update, (grad, saved) => [
      wrap(depending(heldBy(grad, "backward"), [heldBy(saved.inputs[1], "backward")]), grad.cell.node),
    ]);
  }
  step.add({ cell, kind, value, shown, before, follows, replaces, verdict: joint });
}

/** Makes a step of some changes, which also fails if any value that it `dependsOn` does. */
export function commit(changes: readonly Change[], dependsOn: readonly Value[] = [], step = newStep()): Step {
  const live = changes.flatMap((change) => (change.cell.value ? { change, update: change.cell.value } : []));
  for (const { cell, before } of changes) if (!cell.value) before?.release();
  const updates = live.map(({ update }) => update);
  step.verdicts = verdictsOn(new Set(updates.map(({ device }) => device)), [...dependsOn, ...updates]);
  for (const { change, update } of live) addWrite(step, change, update);
  if (!currentTrace()) enqueue([step]);
  return step;
}

function newStep(): Step {
  const trace = currentTrace();
  const step = new Step(!!trace);
  trace?.actions.push({ kind: "step", step });
  return step;
}

let transaction: { readonly step: Step; readonly changes: Map<Cell, Change> } | undefined;

/**
 * Makes one step of all the updates in place that `body` does: if any fails, or `body` throws, none takes effect. What
 * is computed from their tensors afterwards is no part of the step. `begin` is for state on the host: it is handed the
 * step before `body` runs, and under `jit` that happens in each call and not in the trace.
 */
export function atomically<Result>(body: () => Result, begin?: (step: Step) => void): Result {
  const [outer, trace] = [transaction, currentTrace()];
  const { step, changes } = outer ?? { step: newStep(), changes: new Map<Cell, Change>() };
  let result: Result;
  transaction = { step, changes };
  try {
    if (begin && trace) trace.actions.push({ kind: "begin", step, begin });
    else begin?.(step);
    result = body();
  } catch (error) {
    for (const { cell, before } of outer ? [] : changes.values()) {
      if (cell.value) cell.hold(before);
      before?.release();
    }
    if (!outer && !trace) step.abandon(error);
    throw error;
  } finally {
    transaction = outer;
  }
  if (!outer) commit([...changes.values()], [], step);
  return result;
}

/** Has a tensor hold a new value. `before` is what it is to go back to if that fails. */
function write(cell: Cell, value: Value, before: Value, replaces: boolean): void {
  const isFirst = !transaction?.changes.has(cell);
  if (isFirst) before.retain();
  cell.hold(value);
  // The next step of a training loop must not fail with this one, though it is built before this one has run.
  const kind = transaction || cell.node?.kind === "leaf" ? "state" : "plain";
  const change = { cell, kind, before, replaces } as const;
  if (!transaction) commit([change]);
  else if (isFirst) transaction.changes.set(cell, change);
}

/**
 * Updates `target` in place to what `compute` gives, which has its shape, type and device. Unless it `replaces` the
 * elements, `compute` starts from them, and sees them as a failure of an earlier update would leave them.
 */
export function assign(caller: string, target: Tensor, compute: () => Tensor, replaces = false): Tensor {
  const cell = cellOf(target, caller);
  const shown = cell.value.retain();
  const before = (cell.settledValue ?? shown).retain();
  try {
    if (!replaces) cell.hold(before);
    const update = cellOf(compute(), caller);
    if (cell.isAlias) {
      throw new TypeError(
        `${caller}: this tensor is a view or a detach() result, and weft does not write through those; ` +
          "update the tensor that it came from, or a clone() of it",
      );
    }
    if (isGradEnabled()) {
      if (cell.node?.kind === "leaf" && !cell.trace?.isComputedOutside(cell)) {
        throw new GradientError(`${caller}: a leaf that requires a gradient can be updated only inside noGrad()`);
      }
      cell.node = update.node;
    }
    write(cell, update.value, before, replaces);
    return target;
  } catch (error) {
    if (cell.value === before && !cell.lastWrite?.step.isTaken && cell.lastWrite?.shown === shown) cell.hold(shown);
    throw error;
  } finally {
    shown.release();
    before.release();
  }
}

/** Makes a leaf hold `result` from now on, which has its shape but may have another type or device. */
export function convertInPlace(caller: string, target: Tensor, result: Tensor): void {
  const cell = cellOf(target, caller);
  cell.trace?.assertOwns(cell, caller);
  const value = heldBy(result, caller);
  if (value.dtype === target.dtype && value.device === target.device) {
    write(cell, value, cell.settledValue ?? cell.value, true);
    return;
  }
  cell.hold(value);
  Object.assign(target, { dtype: result.dtype, device: result.device });
  cell.markPending();
}
