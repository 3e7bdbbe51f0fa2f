// A compiled plan on a device, with its kernels loaded and its packed copies kept.
import type { Device } from "@weft/codegen";
import { type CompiledPlan, type LoadedStep, loadSteps, type Sized, sizedFor } from "@weft/run/internal";
import type { Variables } from "@weft/runtime/internal";
import { type Nesting, withCopies } from "./copies.js";
import { assertFits } from "./devices.js";
import { load } from "./kernels.js";
import { DeviceRun, type Starter } from "./run.js";
import type { Allocation } from "./storage.js";

/** Gives the function that is to start the launches of one run, in order, in place of the runtime. */
export type Observer = (executable: Executable) => Starter;

/** A plan that is ready to run on a device, any number of times. */
export class Executable {
  #steps: readonly LoadedStep[] | undefined;
  #latest: Sized | undefined;
  readonly #packers: readonly Executable[];

  constructor(
    readonly device: Device,
    readonly plan: CompiledPlan,
  ) {
    this.#packers = plan.packs.map((pack) => new Executable(device, pack.plan));
  }

  /** Starts the plan on its inputs, and gives its outputs to the caller to free. If it throws, nothing has changed. */
  run(inputs: readonly Allocation[], variables: Variables, observer?: Observer, nesting?: Nesting): Allocation[] {
    const sized = this.#sizedFor(variables);
    // The steps are loaded before anything runs, so that a runtime can compile them all together.
    const steps = this.#load();
    for (const { error } of inputs) if (error) throw error;
    const start = (all: readonly Allocation[]): Allocation[] =>
      new DeviceRun(this.device, all, observer?.(this)).begin(steps, sized);
    if (this.#packers.length === 0) return start(inputs);
    return withCopies(
      this.plan,
      inputs,
      nesting,
      (position, sources, inner) => this.#packers[position].run(sources, {}, observer, inner),
      (copies) => start(inputs.concat(copies)),
    );
  }

  #sizedFor(variables: Variables): Sized {
    const sized = sizedFor(this.plan, variables, this.#latest);
    if (sized === this.#latest) return sized;
    for (const [dtype, length] of sized.buffers) assertFits(this.device, dtype, length, "realize");
    this.#latest = sized;
    return sized;
  }

  #load(): readonly LoadedStep[] {
    if (!this.#steps) {
      const steps = loadSteps(this.plan, (kernel) => load(this.device, kernel));
      for (const packer of this.#packers) packer.#load();
      this.#steps = steps;
    }
    return this.#steps;
  }
}
