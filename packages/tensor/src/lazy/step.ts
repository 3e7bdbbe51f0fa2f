// A step is a set of updates that take effect together or not at all: an op in place, a backward pass, an optimizer's
// step. A failed check is dealt with on the device, by the guards in the new values. Any other failure is dealt with
// here, by going back to the values from before.

import type { Device } from "@weft/codegen";
import type { Cell } from "../cell.js";
import { graphShape } from "../dim/shape.js";
import { asError } from "../errors.js";
import { awaitOutcome, closeStep, type Notice, noteFailure, openStep, pruned } from "./report.js";
import { Value } from "./value.js";

/**
 * What a failure does to a tensor that a step writes.
 * - "state": it stays as it was.
 * - "plain": likewise, but whatever is computed from it before the step has run fails too.
 * - "result": it fails. If it had a value, it gets that back when the failure is reported.
 */
export type WriteKind = "state" | "plain" | "result";

/** A new value for one tensor. */
export interface Write {
  readonly step: Step;
  readonly cell: Cell;
  readonly kind: WriteKind;
  /** What the tensor holds once the step has run. No other tensor's history leads to it, so it can be redefined. */
  readonly value: Value;
  /** What the tensor holds until then. */
  readonly shown: Value;
  /** Set if the new value owes nothing to the old. */
  readonly replaces?: boolean | undefined;
  /** Whether the write holds `value`, which until then the tensor may not. */
  isHolding: boolean;
  /** What it held before, for as long as it may have to go back to that. */
  before: Value | undefined;
  /** The write before this one, until that needs no more attention. */
  previous: Write | undefined;
  /** An earlier write that has not run, and whose failure `shown` must share. */
  follows: Write | undefined;
  /** The verdict of its step and of those that it follows. `shown` holds it. */
  readonly verdict?: Value | undefined;
  /** Why one of those that it follows could not be started. */
  inherited?: Error | undefined;
}

/** The same elements under another identity, at no cost. */
export function standIn(source: Value): Value {
  const { device, dtype, shape, base } = source;
  // Only `base` is kept if it is in memory, or stand-ins would pile up from step to step.
  const value = Value.lazy(device, dtype, { op: "RESHAPE", arg: { shape: graphShape(shape) } }, [
    base.storage ? base : source,
  ]);
  value.depth = source.depth;
  value.age = source.age;
  value.epoch = source.epoch;
  value.extremes = source.extremes;
  return value;
}

function spoil(value: Value, error: unknown): void {
  if (value.isHeld && !value.storage) value.redefine({ op: "FAILED", arg: error }, []);
}

function letGo(write: Write): void {
  if (write.isHolding) write.value.release();
  write.isHolding = false;
}

/** Lets go of what a write and those before it hold for their tensor, which is disposed. */
export function dropWrites(last: Write | undefined): void {
  for (let write = last; write; write = write.previous) {
    letGo(write);
    if (!write.value.isHeld) forget(write);
  }
}

/** Lets go of the value that a write could have gone back to. */
function forget(write: Write): void {
  write.before?.release();
  write.before = undefined;
}

/** A loop that awaits nothing would keep a value for each step. Instead, a failure then goes back by several steps. */
function limitHistory(write: Write): void {
  const { previous } = write;
  if (!write.before || !previous?.before || !previous.previous?.before) return;
  forget(write);
  write.before = previous.before;
  write.previous = previous.previous;
  previous.before = undefined;
  previous.previous = undefined;
}

/** Updates that take effect together. */
export class Step {
  readonly began: number;
  /** For each device, an empty value that fails if a check that the step depends on does. Each is held until it runs. */
  verdicts: readonly Value[] = [];
  writes: Write[] = [];
  /** Whether the later steps that use its results belong with it, if they are to run together and cannot. */
  leads = false;
  /** The step that it belongs with, if that is known. */
  leader: Step | undefined;
  /** Whether a run has taken it. */
  isTaken = false;
  /** Whether its outcome is known. */
  isSettled = false;
  /** Set if it is known to have failed. */
  error: Error | undefined;
  /** Whether it has succeeded, or its failure has been reported. */
  isClosed = false;
  /** Once it has failed, its results. Only their tensors keep them, since the failure may never be reported. */
  #spoiled: WeakRef<Write>[] = [];
  #listeners: ((hasFailed: boolean) => void)[] = [];
  #notice: Notice | undefined;

  /** A step in a trace is only a record, from which each call makes its own. */
  constructor(isTraced = false) {
    this.began = isTraced ? 0 : openStep();
  }

  /** The devices on which it has work. */
  get devices(): Set<Device> {
    const devices = new Set<Device>();
    for (const { value } of this.writes) devices.add(value.device);
    for (const { device } of this.verdicts) devices.add(device);
    return devices;
  }

  /** Calls back, before any read says so, when its outcome is known. */
  whenSettled(listener: (hasFailed: boolean) => void): void {
    if (this.isSettled) listener(!!this.error);
    else this.#listeners.push(listener);
  }

  /** A notice of this step and of those in an earlier one. */
  after(notice: Notice | undefined): Notice {
    const earlier = pruned(notice);
    if (!this.#notice || this.#notice.earlier !== earlier) this.#notice = { step: this, earlier };
    return this.#notice;
  }

  /** Adds a write, and has its tensor hold the new value. It takes over the caller's hold on `before`. */
  add(fields: Omit<Write, "step" | "previous" | "isHolding">): void {
    const { cell, kind, value, shown, replaces, before, follows, verdict, inherited } = fields;
    // Every field is named, since a spread is slow to make and gives writes many layouts.
    const write: Write = {
      step: this,
      cell,
      kind,
      value,
      shown,
      replaces,
      isHolding: shown !== value,
      before,
      previous: cell.lastWrite,
      follows,
      verdict,
      inherited,
    };
    if (write.isHolding) value.retain();
    if (kind !== "result") {
      value.notice = this.after((before ?? cell.value)?.notice);
      shown.notice = value.notice;
    }
    this.writes.push(write);
    cell.hold(shown);
    cell.lastWrite = write;
  }

  /** Notes that its work has been handed to the devices. `confirmed` is given if they may yet fail to do it. */
  start(confirmed: Promise<Error | undefined> | undefined): void {
    const fault = this.verdicts.find(({ base }) => base.storage?.fault)?.base.storage?.fault;
    const devices = confirmed || fault ? this.devices : [];
    this.#end();
    for (const write of this.writes) {
      const isNeeded = confirmed || (fault && write.kind === "result");
      if (isNeeded) limitHistory(write);
      else forget(write);
    }
    if (!confirmed && !fault) {
      this.#settle(undefined);
      return;
    }
    const outcome = Promise.all([confirmed, fault?.settled]).then(([late, checked]) => {
      if (late) this.#undo(late);
      this.#settle(late ?? checked);
    });
    awaitOutcome(devices, outcome);
  }

  /** Notes that its work could not be started. */
  fail(error: Error): void {
    this.#undo(error);
    this.#end();
    this.#settle(error);
  }

  /** Notes that the call which was making it is throwing, and so reports the failure itself. */
  abandon(error: unknown): void {
    this.fail(asError(error));
    this.report();
  }

  /** Notes that the user has been told of its failure. */
  report(): void {
    if (this.isClosed) return;
    this.writes = this.#spoiled.flatMap((write) => write.deref() ?? []);
    for (const { cell, kind, before } of this.writes) {
      if (kind !== "result" || !cell.value?.failure) continue;
      if (before && !before.failure) cell.hold(before);
      else cell.isVoid = true;
    }
    this.#close();
  }

  /** From now on, what is computed from its tensors is no part of it. */
  #end(): void {
    this.isTaken = true;
    for (const write of this.writes) {
      const { cell, value, shown, follows } = write;
      if (cell.value === shown) cell.hold(value);
      write.inherited = follows?.step.error ?? follows?.inherited;
      if (write.inherited) spoil(shown, write.inherited);
      write.follows = undefined;
      letGo(write);
    }
    for (const verdict of this.verdicts) verdict.release();
    this.verdicts = [];
  }

  #undo(error: Error): void {
    for (const { cell, kind, value, shown, before } of this.writes) {
      if (cell.value === shown) cell.hold(value);
      // With nothing to go back to, as after a scatter in place, the memory itself says whether it can be read.
      if (kind === "result") spoil(value, error);
      else if (before && value.isHeld) {
        value.redefine({ op: "RESHAPE", arg: { shape: value.shape } }, [before]);
        value.extremes = undefined;
      }
      if (shown !== value) spoil(shown, error);
    }
  }

  #settle(error: Error | undefined): void {
    this.isSettled = true;
    this.leader = undefined;
    this.error = error;
    // Until its stack is read, an error holds the closures on it, and so the very batch that did not fit.
    void error?.stack;
    for (const listener of this.#listeners.splice(0)) listener(!!error);
    if (!error) this.#close();
    else {
      for (const write of this.writes.splice(0)) {
        if (write.kind === "result") this.#spoiled.push(new WeakRef(write));
        else forget(write);
      }
      noteFailure(this, error);
    }
  }

  #close(): void {
    this.isClosed = true;
    closeStep();
    for (const write of this.writes.splice(0)) {
      forget(write);
      write.previous = undefined;
      if (write.cell.lastWrite === write) write.cell.lastWrite = undefined;
    }
    this.#spoiled = [];
  }
}
