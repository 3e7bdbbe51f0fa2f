// One run of a plan: it gives memory to the buffers, and hands the launches to the runtime in batches.
import type { Device, Launch, Runtime } from "@weft/codegen";
import type { Variables } from "@weft/codegen/internal";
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

/** A plan on a device, with the type and the length of each of its buffers. */
export interface Sized {
  readonly device: Device;
  readonly plan: CompiledPlan;
  readonly steps: readonly LoadedStep[];
  readonly buffers: readonly (readonly [DType, number])[];
}

// A long loop starts its launches in batches of about this many, so that they never pile up.
const BATCH = 1024;

/** The state of one run. */
export class Run implements Walker {
  readonly variables: Record<string, Scalar>;
  readonly #slots: Allocation[];
  readonly #owned = new Set<number>();
  readonly #dead = new Set<number>();
  #launches: Launch[] = [];
  /** The step of the first of those. */
  #first = 0;
  /** The latest launch of each step of a loop. */
  readonly #latest: (Launch | undefined)[] = [];
  #depth = 0;
  /** Set once an input has been written. Nothing may fail after that, so all that is left is one batch. */
  #hasOverwritten = false;

  constructor(
    private readonly sized: Sized,
    private readonly inputs: readonly Allocation[],
    variables: Variables,
    private readonly starter: Starter | undefined,
  ) {
    this.variables = sized.plan.loops.length > 0 ? { ...variables } : variables;
    this.#slots = [...inputs];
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
      this.#release(this.#owned);
      throw error;
    }
  }

  step(position: number): void {
    const loaded = this.sized.steps[position];
    if (this.#depth === 0) this.#provideFor(loaded);
    if (this.#launches.length === 0) this.#first = position;
    const launch = loaded.launch(this.#slots, this.variables, this.#latest[position]);
    this.#launches.push(launch);
    if (this.#depth === 0) this.#retire(loaded);
    else this.#latest[position] = launch;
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
    for (const slot of step.slots) this.#dead.delete(slot);
    for (const slot of step.slots) this.#provide(slot);
  }

  #provide(slot: number): void {
    const { device, plan, buffers } = this.sized;
    const own = slot - this.inputs.length;
    if (own < 0 || this.#owned.has(slot)) return;
    const { takes } = plan.buffers[own];
    if (takes !== undefined) {
      this.#slots[slot] = this.inputs[takes];
      this.#hasOverwritten = true;
      return;
    }
    // A runtime that works within its calls can give a temporary's memory to the next.
    if (this.#dead.size > 0 && !device.runtime.finish && !this.#hasOverwritten) this.#flush();
    this.#slots[slot] = allocate(device, ...buffers[own]);
    this.#owned.add(slot);
  }

  #retire({ step }: LoadedStep): void {
    for (const slot of step.frees) if (this.#owned.has(slot)) this.#dead.add(slot);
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
      const filled = [...this.#owned].map((slot) => this.#slots[slot]);
      fillInOrder(device, [...this.inputs, ...filled], filled, (runtime) => runtime.run(batch));
    }
    countersOf(device).kernelsLaunched += batch.length;
    this.#release(this.#dead);
  }

  #releaseTemporaries(): void {
    const first = this.inputs.length + this.sized.plan.outputs;
    this.#release([...this.#owned].filter((slot) => slot >= first));
  }

  #release(slots: Iterable<number>): void {
    for (const slot of slots) {
      free(this.#slots[slot]);
      this.#owned.delete(slot);
      this.#dead.delete(slot);
    }
  }
}
