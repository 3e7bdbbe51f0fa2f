// A plan with its kernels compiled, and one run of it.
import type { Device, Launch } from "@weft/codegen";
import { type Geometry, geometryOf, valueOfSize } from "@weft/codegen/internal";
import type { DType, Scalar } from "@weft/dtype";
import type { Plan, Step } from "@weft/schedule";
import { assertFits, countersOf } from "./devices.js";
import { type CompiledKernel, compileKernel } from "./kernels.js";
import { inOrder } from "./queue.js";
import { type Allocation, allocate, free } from "./storage.js";

/** The values of a plan's variables, by name. */
export type Variables = Readonly<Record<string, Scalar>>;

/** One step of a plan, bound to its compiled kernel. */
class BoundStep {
  // Holding the kernel is what keeps it from being released.
  readonly #kernel: CompiledKernel;
  readonly #slots: readonly number[];
  readonly #names: readonly (readonly [inKernel: string, inPlan: string | number])[];
  #fixedGeometry: Geometry | undefined;

  constructor(device: Device, step: Step) {
    this.#kernel = compileKernel(device, step.kernel);
    this.#slots = this.#kernel.lowered.program.buffers.map(({ name }) => step.buffers[name]);
    this.#names = Object.entries(step.variables);
  }

  launch(slots: readonly Allocation[], variables: Variables): Launch {
    const { scalars, locals, grid, work } = this.#geometry(variables);
    const buffers = this.#slots.map((slot) => slots[slot].buffer);
    return { kernel: this.#kernel.handle, buffers, scalars, locals, grid, work };
  }

  #geometry(variables: Variables): Geometry {
    if (this.#fixedGeometry) return this.#fixedGeometry;
    const values = Object.fromEntries(this.#names.map(([inKernel, inPlan]) => [inKernel, variables[inPlan] ?? inPlan]));
    const geometry = geometryOf(this.#kernel.lowered, values);
    if (this.#names.length === 0) this.#fixedGeometry = geometry;
    return geometry;
  }
}

/** A plan that is ready to run on a device, any number of times. */
export class Executable {
  #steps: readonly BoundStep[] | undefined;

  constructor(
    private readonly device: Device,
    private readonly plan: Plan,
  ) {}

  /** Starts the plan on its inputs, and gives its outputs to the caller to free. If it throws, nothing has changed. */
  run(inputs: readonly Allocation[], variables: Variables): Allocation[] {
    const { device, plan } = this;
    const sized = plan.buffers.map(({ dtype, length }): [DType, number] => [dtype, valueOfSize(length, variables)]);
    for (const [dtype, length] of sized) assertFits(device, dtype, length, "realize");
    this.#steps ??= plan.steps.map((step) => new BoundStep(device, step));

    const slots = [...inputs];
    const fresh: Allocation[] = [];
    try {
      for (const [i, { takes }] of plan.buffers.entries()) {
        if (takes === undefined) fresh.push(allocate(device, ...sized[i]));
        slots.push(takes === undefined ? fresh[fresh.length - 1] : inputs[takes]);
      }
      const launches = this.#steps.map((step) => step.launch(slots, variables)).filter(({ grid }) => !grid.includes(0));
      inOrder(device, (runtime) => runtime.run(launches));
      countersOf(device).kernelsLaunched += launches.length;
    } catch (error) {
      fresh.forEach(free);
      throw error;
    }
    const kept = inputs.length + plan.outputs;
    slots.slice(kept).forEach(free);
    return slots.slice(inputs.length, kept);
  }
}
