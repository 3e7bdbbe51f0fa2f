// Runs steps: all in one plan for each device, or else one by one, to find those that cannot be done.
import { confirm } from "../device/queue.js";
import { asError } from "../errors.js";
import { compute, type Move } from "./compute.js";
import { upstream } from "./recipe.js";
import type { Step, Write } from "./step.js";
import type { Value } from "./value.js";

/** The last value that the steps give to each tensor that is still there. */
function updatesOf(steps: readonly Step[]): Value[] {
  const last = new Map<Write["cell"], Value>();
  for (const { writes } of steps) for (const { cell, value } of writes) last.set(cell, value);
  return [...last.values()].filter(({ isHeld }) => isHeld);
}

/** Notes that all that the steps need has been computed. */
export function start(steps: readonly Step[], updates = updatesOf(steps)): void {
  const confirmed = confirm(updates.map(({ base }) => base.storage?.allocation).filter((each) => each !== undefined));
  for (const step of steps) step.start(confirmed);
}

/** Computes some steps, and some other values with them. If it throws, no step has started. */
export function run(steps: readonly Step[], others: readonly Value[], move: Move): void {
  const updates = updatesOf(steps);
  const roots = [...updates, ...steps.flatMap(({ verdicts }) => verdicts), ...others];
  for (const device of new Set(roots.map(({ device }) => device))) {
    const isHere = (value: Value): boolean => value.device === device;
    compute(device, roots.filter(isHere), move, updates.filter(isHere));
  }
  start(steps, updates);
}

/** The steps in groups that must succeed or fail as one, such as a backward pass and the updates from its gradients. */
function groupsOf(steps: readonly Step[]): Step[][] {
  const leaders = new Map<Value, Step>();
  for (const step of steps) for (const { value } of step.leads ? step.writes : []) leaders.set(value, step);
  const valuesOf = ({ writes }: Step): Value[] => writes.map(({ value }) => value);
  for (const value of upstream(steps.flatMap(valuesOf))) {
    const leader = value.sources.map((source) => leaders.get(source)).find(Boolean);
    if (leader) leaders.set(value, leader);
  }
  const groups = new Map<Step, Step[]>();
  for (const step of steps) {
    const leader =
      step.leader ??
      valuesOf(step)
        .map((value) => leaders.get(value))
        .find(Boolean) ??
      step;
    groups.set(leader, [...(groups.get(leader) ?? []), step]);
  }
  return [...groups.values()];
}

/**
 * After a run has thrown, does those of its steps that can be done, and fails the others. It gives the error for each
 * lazy value that one of those needed.
 */
export function runApart(steps: readonly Step[], move: Move): Map<Value, Error> {
  const errors = new Map<Value, Error>();
  // A training step is also a batch norm's and a schedule's, and one report is to do for them all.
  let ofTraining: Error | undefined;
  for (const group of groupsOf(steps)) {
    try {
      run(group, [], move);
    } catch (caught) {
      const isTraining = group.some(({ writes }) => writes.some(({ kind }) => kind !== "plain"));
      if (isTraining) ofTraining ??= asError(caught);
      const error = (isTraining && ofTraining) || asError(caught);
      for (const value of upstream(updatesOf(group))) if (!value.storage) errors.set(value, error);
      for (const step of group) step.fail(error);
    }
  }
  return errors;
}
