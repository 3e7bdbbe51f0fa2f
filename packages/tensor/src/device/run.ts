// One run of a plan: it gives memory to the buffers, and hands the launches to the runtime in batches.
import type { Device, Launch, Runtime } from "@weft/codegen";
import type { Geometry, Variables } from "@weft/codegen/internal";
import type { DType, Scalar } from "@weft/dtype";
import { asError } from "../errors.js";
import type { CompiledLoop, CompiledPlan } from "../plan/compiled.js";
import { swap, type Walk, type Walker, walk } from "../plan/walk.js";
import { countersOf } from "./devices.js";
import type { LoadedStep } from "./loaded-step.js";
import { fillInOrder, inTurn, isWaiting, later } from "./queue.js";
import { type Allocation, allocate, free } from "./storage.js";

/**
 * Starts the launches of the steps from `first` on, empty ones too, in place of the runtime. `slots` and `variables`
 * are as those launches have them, but only during the call.
 */
export type Starter = (
  launches: readonly Launch[],
  first: number,
  slots: readonly Allocation[],
  variables: Variables,
) => void;

/** A plan on a device, with all that follows from the values of its variables. */
export interface Sized {
  readonly device: Device;
  readonly plan: CompiledPlan;
  readonly steps: readonly LoadedStep[];
  readonly variables: Variables;
  /** The type and the length of each. */
  readonly buffers: readonly (readonly [DType, number])[];
  /** That of each step outside the loops, once a run has come to it. */
  readonly geometries: (Geometry | undefined)[];
}

// A long loop starts its launches in batches of about this many, so that they never pile up.
const BATCH = 1024;

/** The state of one run. */
export class Run implements Walker {
  readonly variables: Record<string, Scalar>;
  readonly #slots: Allocation[];
  /** Set for each slot whose memory is the run's own. That of a dead one goes back after the next batch. */
  readonly #states: ("live" | "dead" | undefined)[];
  /** The slots that have died since the last batch. A later step may have revived some. */
  #retired: number[] = [];
  #launches: Launch[] = [];
  /** The step of the first of those. */
  #first = 0;
  /** The latest geometry of each step of a loop. */
  readonly #latest: (Geometry | undefined)[] = [];
  #depth = 0;
  /** Set once an input has been written. Nothing may fail after that, so all that is left is one batch. */
  #hasOverwritten = false;

  constructor(
    private readonly sized: Sized,
    private readonly inputs: readonly Allocation[],
    private readonly starter: Starter | undefined,
  ) {
    const { plan, variables } = sized;
    this.variables = plan.loops.length > 0 ? { ...variables } : variables;
    this.#slots = new Array(inputs.length + plan.buffers.length);
    for (let slot = 0; slot < inputs.length; slot++) this.#slots[slot] = inputs[slot];
    this.#states = new Array(this.#slots.length);
  }

  /** Starts the work, and gives the outputs. From a loop's first condition on, it goes on in the device's queue. */
  start(): Allocation[] {
    const { device, plan } = this.sized;
    const offset = this.inputs.length;
    try {
      const work = walk({ first: 0, end: plan.steps.length, loops: plan.loops }, this);
      const stop = work.next();
      for (let output = 0; output < plan.outputs; output++) this.#provide(offset + output);
      // Elements that wait on the host move now, while their owner still holds them.
      if (!stop.done) for (const input of this.inputs) void input.buffer;
      this.#flush();
      const outputs = this.#slots.slice(offset, offset + plan.outputs);
      if (!stop.done) later(device, (runtime) => this.#resume(runtime, work, stop.value, outputs));
      else if (plan.loops.length > 0) this.#releaseTemporaries();
      return outputs;
    } catch (error) {
      for (const slot of this.#owned()) this.#release(slot);
      throw error;
    }
  }

  step(position: number): void {
    const loaded = this.sized.steps[position];
    const isInLoop = this.#depth > 0;
    if (!isInLoop) this.#provideFor(loaded);
    if (this.#launches.length === 0) this.#first = position;
    const geometries = isInLoop ? this.#latest : this.sized.geometries;
    const earlier = geometries[position];
    const geometry = earlier && !isInLoop ? earlier : loaded.geometry(this.variables, earlier);
    geometries[position] = geometry;
    this.#launches.push(loaded.launch(this.#slots, geometry));
    if (!isInLoop) this.#retire(loaded);
  }

  enter({ first, end }: CompiledLoop): void {
    if (this.#depth === 0) for (const loaded of this.sized.steps.slice(first, end)) this.#provideFor(loaded);
    this.#depth++;
    if (this.starter) this.#flush();
  }

  endIteration(loop: CompiledLoop): void {
    if (this.starter || (this.#launches.length >= BATCH && !this.#hasOverwritten)) this.#flush();
    swap(this.#slots, this.inputs.length, loop);
  }

  leave({ first, end }: CompiledLoop): void {
    if (--this.#depth === 0 && end > first) this.#retire(this.sized.steps[end - 1]);
  }

  /** Does the rest of the work, in its turn. The caller is gone by then, so a failure spoils the outputs. */
  async #resume(runtime: Runtime, work: Walk, first: number, outputs: readonly Allocation[]): Promise<void> {
    const { device } = this.sized;
    try {
      for (let stop: IteratorResult<number, void> = { value: first }; !stop.done; ) {
        const condition = this.#slots[this.inputs.length + stop.value];
        if (condition.error) throw condition.error;
        const [holds] = await runtime.read(condition.buffer);
        const started = inTurn(device, () => {
          stop = work.next(Boolean(holds));
          for (const { error } of this.inputs) if (error) throw error;
          this.#flush();
        });
        if (started) await started;
      }
    } catch (error) {
      for (const output of outputs) output.error ??= asError(error);
    }
    await inTurn(device, () => this.#releaseTemporaries());
  }

  #provideFor({ step }: LoadedStep): void {
    for (const slot of step.slots) if (this.#states[slot]) this.#states[slot] = "live";
    for (const slot of step.slots) this.#provide(slot);
  }

  #provide(slot: number): void {
    const own = slot - this.inputs.length;
    if (own < 0 || this.#states[slot]) return;
    const { device, plan, buffers } = this.sized;
    const { takes } = plan.buffers[own];
    if (takes !== undefined) {
      this.#slots[slot] = this.inputs[takes];
      this.#hasOverwritten = true;
      return;
    }
    // A runtime that works within its calls can give a temporary's memory to the next.
    const mayFlush = !device.runtime.finish && !this.#hasOverwritten;
    if (mayFlush && this.#retired.some((each) => this.#states[each] === "dead")) this.#flush();
    this.#slots[slot] = allocate(device, buffers[own][0], buffers[own][1]);
    this.#states[slot] = "live";
  }

  #retire({ step }: LoadedStep): void {
    for (const slot of step.frees) {
      if (!this.#states[slot]) continue;
      this.#states[slot] = "dead";
      this.#retired.push(slot);
    }
  }

  #flush(): void {
    const { device } = this.sized;
    const launches = this.#launches;
    const batch = launches.filter(({ grid }) => !grid.includes(0));
    this.#launches = [];
    if (this.starter) this.starter(launches, this.#first, this.#slots, this.variables);
    else if (!isWaiting(device)) device.runtime.run(batch);
    else {
      // What an earlier batch left for this one is spoiled if that one failed.
      const filled = this.#owned().map((slot) => this.#slots[slot]);
      fillInOrder(device, [...this.inputs, ...filled], filled, (runtime) => runtime.run(batch));
    }
    countersOf(device).kernelsLaunched += batch.length;
    for (const slot of this.#retired) if (this.#states[slot] === "dead") this.#release(slot);
    this.#retired = [];
  }

  #owned(): number[] {
    return [...this.#states.keys()].filter((slot) => this.#states[slot]);
  }

  #releaseTemporaries(): void {
    const first = this.inputs.length + this.sized.plan.outputs;
    for (const slot of this.#owned()) if (slot >= first) this.#release(slot);
  }

  #release(slot: number): void {
    free(this.#slots[slot]);
    this.#states[slot] = undefined;
  }
}
