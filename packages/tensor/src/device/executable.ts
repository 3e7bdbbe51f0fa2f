// Runs a compiled plan on a device. It needs no compiler.
import type { Device, Launch } from "@weft/codegen";
import { type Geometry, geometryFor, sizesFor, type Variables } from "@weft/codegen/internal";
import { type DType, dtypes } from "@weft/dtype";
import type { CompiledPlan, CompiledStep } from "../plan/compiled.js";
import { type Nesting, withCopies } from "./copies.js";
import { assertFits, countersOf } from "./devices.js";
import { load } from "./kernels.js";
import { fillInOrder, isWaiting } from "./queue.js";
import { type Allocation, allocate, free } from "./storage.js";

/**
 * Gives the function that is to start the launches of one run, in place of the runtime. That gets one launch for each
 * step, empty ones too, in order and perhaps a few at a time. By then their buffers are in `slots`.
 */
export type Observer = (
  executable: Executable,
  slots: readonly Allocation[],
  variables: Variables,
) => (launches: readonly Launch[]) => void;

/** The scalars and sizes of a step's launch, given the plan's variables. */
export function geometryOfStep({ kernel, variables: names }: CompiledStep, variables: Variables): Geometry {
  const values = Object.entries(names).map(([name, inPlan]) => [
    name,
    typeof inPlan === "string" ? variables[inPlan] : inPlan,
  ]);
  return geometryFor(kernel.launch, Object.fromEntries(values));
}

/** One step of a plan, whose kernel a runtime has. */
class LoadedStep {
  readonly #handle: unknown;
  readonly #fixedGeometry: Geometry | undefined;

  constructor(
    device: Device,
    readonly step: CompiledStep,
  ) {
    this.#handle = load(device, step.kernel);
    const isFixed = Object.values(step.variables).every((inPlan) => typeof inPlan !== "string");
    this.#fixedGeometry = isFixed ? geometryOfStep(step, {}) : undefined;
  }

  launch(slots: readonly Allocation[], variables: Variables): Launch {
    const { scalars, locals, grid, work } = this.#fixedGeometry ?? geometryOfStep(this.step, variables);
    const buffers = this.step.slots.map((slot) => slots[slot].buffer);
    return { kernel: this.#handle, buffers, scalars, locals, grid, work };
  }
}

/** A plan that is ready to run on a device, any number of times. */
export class Executable {
  #steps: readonly LoadedStep[] | undefined;
  readonly #packers: readonly Executable[];

  constructor(
    readonly device: Device,
    readonly plan: CompiledPlan,
  ) {
    this.#packers = plan.packs.map((pack) => new Executable(device, pack.plan));
  }

  /** Starts the plan on its inputs, and gives its outputs to the caller to free. If it throws, nothing has changed. */
  run(inputs: readonly Allocation[], variables: Variables, observer?: Observer, nesting?: Nesting): Allocation[] {
    const { device, plan } = this;
    const sizeOf = sizesFor(plan.formulas, variables);
    const sized = plan.buffers.map(({ dtype, length }): [DType, number] => [dtypes[dtype], sizeOf(length)]);
    for (const [dtype, length] of sized) assertFits(device, dtype, length, "realize");
    for (const { error } of inputs) if (error) throw error;
    // Before anything runs, so that a runtime can compile them all together.
    this.#load();
    if (this.#packers.length === 0) return this.#start(inputs, sized, variables, observer);
    return withCopies(
      plan,
      inputs,
      nesting,
      (position, sources, inner) => this.#packers[position].run(sources, {}, observer, inner),
      (copies) => this.#start([...inputs, ...copies], sized, variables, observer),
    );
  }

  #load(): readonly LoadedStep[] {
    if (!this.#steps) {
      const steps = this.plan.steps.map((step) => new LoadedStep(this.device, step));
      for (const packer of this.#packers) packer.#load();
      this.#steps = steps;
    }
    return this.#steps;
  }

  #start(
    inputs: readonly Allocation[],
    sized: readonly [DType, number][],
    variables: Variables,
    observer: Observer | undefined,
  ): Allocation[] {
    const { device, plan } = this;
    const slots = [...inputs];
    const owned = new Set<number>();
    const dead = new Set<number>();
    const launches: Launch[] = [];
    const start = observer?.(this, slots, variables);
    // A runtime that works within its calls can give a temporary's memory to the next. Not once an input has been
    // written, after which nothing may fail.
    let isPiecemeal = !device.runtime.finish;
    const release = (some: Set<number>): void => {
      for (const slot of some) {
        free(slots[slot]);
        owned.delete(slot);
        dead.delete(slot);
      }
    };
    const flush = (): void => {
      const batch = launches.filter(({ grid }) => !grid.includes(0));
      if (start) start(launches);
      else if (!isWaiting(device)) device.runtime.run(batch);
      else {
        // What an earlier batch left for this one is spoiled if that one failed.
        const filled = [...owned].map((slot) => slots[slot]);
        fillInOrder(device, [...inputs, ...filled], filled, (runtime) => runtime.run(batch));
      }
      launches.length = 0;
      countersOf(device).kernelsLaunched += batch.length;
      release(dead);
    };
    const provide = (slot: number): void => {
      const own = slot - inputs.length;
      const takes = plan.buffers[own]?.takes;
      if (takes !== undefined) {
        slots[slot] = inputs[takes];
        isPiecemeal = false;
      } else if (own >= 0 && !owned.has(slot)) {
        if (isPiecemeal && dead.size > 0) flush();
        slots[slot] = allocate(device, ...sized[own]);
        owned.add(slot);
      }
    };
    try {
      for (const loaded of this.#load()) {
        const { step } = loaded;
        for (const slot of step.slots) dead.delete(slot);
        step.slots.forEach(provide);
        launches.push(loaded.launch(slots, variables));
        for (const slot of step.frees) if (owned.has(slot)) dead.add(slot);
      }
      for (let output = 0; output < plan.outputs; output++) provide(inputs.length + output);
      flush();
    } catch (error) {
      release(owned);
      throw error;
    }
    return slots.slice(inputs.length, inputs.length + plan.outputs);
  }
}
