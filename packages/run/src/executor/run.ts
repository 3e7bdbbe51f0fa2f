// One run of a plan: it gives memory to the buffers, and hands the launches over in batches.
import type { DType, Scalar } from "@weft/dtype";
import type { Geometry, Launch } from "@weft/runtime";
import type { CompiledLoop } from "./plan.js";
import type { Sized } from "./sized.js";
import type { LoadedStep } from "./steps.js";
import { swap, type Walk, type Walker, walk } from "./walk.js";

/** Some memory, with the runtime's own handle for it. One that is empty has none. */
export interface Memory {
  readonly buffer: unknown;
}

/** Where a run gets its memory, and sends its launches. */
export interface Machine<Slot extends Memory> {
  /** Set if launches are done when `start` returns, so that a temporary's memory can go to the next at once. */
  readonly isImmediate: boolean;
  /** Set if no batch may span iterations of a loop. */
  readonly followsLoops?: boolean;
  allocate(dtype: DType, length: number): Slot;
  free(slot: Slot): void;
  /** Starts the launches of the steps from `first` on. Those with an empty grid are among them, and are not to be run. */
  start(launches: readonly Launch[], first: number, run: Run<Slot>): void;
}

// A long loop starts its launches in batches of about this many, so that they never pile up.
const BATCH = 1024;

/**
 * The state of one run. Call `advance` until it gives no condition, and then `end`. If a call of `advance` throws, it
 * has written no input.
 */
export class Run<Slot extends Memory> implements Walker {
  readonly variables: Record<string, Scalar>;
  /** The inputs, and then the plan's buffers. */
  readonly slots: Slot[];
  readonly #machine: Machine<Slot>;
  readonly #steps: readonly LoadedStep[];
  readonly #sized: Sized;
  readonly #inputCount: number;
  readonly #walk: Walk;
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

  constructor(machine: Machine<Slot>, steps: readonly LoadedStep[], sized: Sized, inputs: readonly Slot[]) {
    const { plan, variables } = sized;
    this.#machine = machine;
    this.#steps = steps;
    this.#sized = sized;
    this.#inputCount = inputs.length;
    this.variables = plan.loops.length > 0 ? { ...variables } : variables;
    this.slots = new Array(inputs.length + plan.buffers.length);
    for (let slot = 0; slot < inputs.length; slot++) this.slots[slot] = inputs[slot];
    this.#states = new Array(this.slots.length);
    this.#walk = walk({ first: 0, end: steps.length, loops: plan.loops }, this);
  }

  /** The plan's outputs, which have their memory after the first `advance`. */
  get outputs(): Slot[] {
    return this.slots.slice(this.#inputCount, this.#inputCount + this.#sized.plan.outputs);
  }

  /** The memory that it has taken and not given back. */
  get owned(): Slot[] {
    return this.slots.filter((_, slot) => this.#states[slot]);
  }

  /** Starts the work up to a loop's next condition, and gives the bool to read for it. `holds` is the last one's value. */
  advance(holds = false): Slot | undefined {
    const stop = this.#walk.next(holds);
    for (let output = 0; output < this.#sized.plan.outputs; output++) this.#provide(this.#inputCount + output);
    this.#flush();
    return stop.done ? undefined : this.slots[this.#inputCount + stop.value];
  }

  /** Gives back the memory that it still has. If it `keepsOutputs`, theirs is the caller's to free. */
  end(keepsOutputs: boolean): void {
    const first = this.#inputCount + (keepsOutputs ? this.#sized.plan.outputs : 0);
    for (let slot = first; slot < this.slots.length; slot++) if (this.#states[slot]) this.#release(slot);
  }

  step(position: number): void {
    const loaded = this.#steps[position];
    const isInLoop = this.#depth > 0;
    if (!isInLoop) this.#provideFor(loaded);
    if (this.#launches.length === 0) this.#first = position;
    const geometries = isInLoop ? this.#latest : this.#sized.geometries;
    const earlier = geometries[position];
    const geometry = earlier && !isInLoop ? earlier : loaded.geometry(this.variables, earlier);
    geometries[position] = geometry;
    const { scalars, locals, grid, work } = geometry;
    const buffers = loaded.step.slots.map((slot) => this.slots[slot].buffer);
    this.#launches.push({ kernel: loaded.handle, buffers, scalars, locals, grid, work });
    if (!isInLoop) this.#retire(loaded);
  }

  enter({ first, end }: CompiledLoop): void {
    if (this.#depth === 0) for (const loaded of this.#steps.slice(first, end)) this.#provideFor(loaded);
    this.#depth++;
    if (this.#machine.followsLoops) this.#flush();
  }

  endIteration(loop: CompiledLoop): void {
    if (this.#machine.followsLoops || (this.#launches.length >= BATCH && !this.#hasOverwritten)) this.#flush();
    swap(this.slots, this.#inputCount, loop);
  }

  leave({ first, end }: CompiledLoop): void {
    if (--this.#depth === 0 && end > first) this.#retire(this.#steps[end - 1]);
  }

  #provideFor({ step }: LoadedStep): void {
    for (const slot of step.slots) if (this.#states[slot]) this.#states[slot] = "live";
    for (const slot of step.slots) this.#provide(slot);
  }

  #provide(slot: number): void {
    const own = slot - this.#inputCount;
    if (own < 0 || this.#states[slot]) return;
    const { plan, buffers } = this.#sized;
    const { takes } = plan.buffers[own];
    if (takes !== undefined) {
      this.slots[slot] = this.slots[takes];
      this.#hasOverwritten = true;
      return;
    }
    const mayFlush = this.#machine.isImmediate && !this.#hasOverwritten;
    if (mayFlush && this.#hasDead()) this.#flush();
    this.slots[slot] = this.#machine.allocate(buffers[own][0], buffers[own][1]);
    this.#states[slot] = "live";
  }

  #hasDead(): boolean {
    for (const slot of this.#retired) if (this.#states[slot] === "dead") return true;
    return false;
  }

  #retire({ step }: LoadedStep): void {
    for (const slot of step.frees) {
      if (!this.#states[slot]) continue;
      this.#states[slot] = "dead";
      this.#retired.push(slot);
    }
  }

  #flush(): void {
    const launches = this.#launches;
    this.#launches = [];
    this.#machine.start(launches, this.#first, this);
    for (const slot of this.#retired) if (this.#states[slot] === "dead") this.#release(slot);
    this.#retired = [];
  }

  #release(slot: number): void {
    this.#machine.free(this.slots[slot]);
    this.#states[slot] = undefined;
  }
}

/** Whether a launch has any grid point. */
export const hasWork = ({ grid }: Launch): boolean => !grid.includes(0);
