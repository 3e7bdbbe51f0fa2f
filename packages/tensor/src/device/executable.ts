// A plan with its kernels compiled, and one run of it.
import type { Device, Launch } from "@weft/codegen";
import { type Geometry, geometryOf, valueOfSize } from "@weft/codegen/internal";
import type { DType, Scalar } from "@weft/dtype";
import type { Plan, Step } from "@weft/schedule";
import type { Source } from "../lazy/routine.js";
import { assertFits, countersOf } from "./devices.js";
import { takeOver } from "./hooks.js";
import { type CompiledKernel, compileKernel } from "./kernels.js";
import { fillInOrder, isWaiting } from "./queue.js";
import { withSharedKernels } from "./sharing.js";
import { type Allocation, allocate, free } from "./storage.js";

/** The values of a plan's variables, by name. */
export type Variables = Readonly<Record<string, Scalar>>;

/** One step of a plan, bound to its compiled kernel. */
export class BoundStep {
  // Holding the kernel is what keeps it from being released.
  readonly #kernel: CompiledKernel;
  readonly slots: readonly number[];
  readonly frees: readonly number[];
  readonly #names: readonly (readonly [inKernel: string, inPlan: string | number])[];
  #fixedGeometry: Geometry | undefined;

  constructor(device: Device, step: Step) {
    this.#kernel = compileKernel(device, step.kernel);
    this.slots = this.#kernel.lowered.program.buffers.map(({ name }) => step.buffers[name]);
    this.frees = step.frees;
    this.#names = Object.entries(step.variables);
  }

  launch(slots: readonly Allocation[], variables: Variables): Launch {
    const { scalars, locals, grid, work } = this.#geometry(variables);
    const buffers = this.slots.map((slot) => slots[slot].buffer);
    return { kernel: this.#kernel.handle, buffers, scalars, locals, grid, work };
  }

  #geometry(variables: Variables): Geometry {
    if (this.#fixedGeometry) return this.#fixedGeometry;
    const values = Object.fromEntries(this.#names.map(([inKernel, inPlan]) => [inKernel, variables[inPlan] ?? inPlan]));
    const geometry = geometryOf(this.#kernel.lowered, values);
    if (this.#names.every(([, inPlan]) => typeof inPlan === "number")) this.#fixedGeometry = geometry;
    return geometry;
  }
}

/** A plan that is ready to run on a device, any number of times. */
export class Executable {
  #steps: readonly BoundStep[] | undefined;
  /** Set for a recipe's executable. */
  declare source?: Source;

  constructor(
    readonly device: Device,
    readonly plan: Plan,
  ) {}

  /** Compiles its kernels, the first time. */
  compile(): readonly BoundStep[] {
    this.#steps ??= withSharedKernels(this.device, this.plan.steps).map((step) => new BoundStep(this.device, step));
    return this.#steps;
  }

  /** Starts the plan on its inputs, and gives its outputs to the caller to free. If it throws, nothing has changed. */
  run(inputs: readonly Allocation[], variables: Variables): Allocation[] {
    const { device, plan } = this;
    const sized = plan.buffers.map(({ dtype, length }): [DType, number] => [dtype, valueOfSize(length, variables)]);
    for (const [dtype, length] of sized) assertFits(device, dtype, length, "realize");
    for (const { error } of inputs) if (error) throw error;
    const steps = this.compile();

    const slots = [...inputs];
    const owned = new Set<number>();
    const dead = new Set<number>();
    const launches: Launch[] = [];
    const start = takeOver?.(this, slots, variables);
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
      for (const step of steps) {
        for (const slot of step.slots) dead.delete(slot);
        step.slots.forEach(provide);
        launches.push(step.launch(slots, variables));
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
