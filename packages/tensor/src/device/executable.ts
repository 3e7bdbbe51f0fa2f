// Runs a compiled plan on a device. It needs no compiler.
import type { Device } from "@weft/codegen";
import { sizesFor, type Variables } from "@weft/codegen/internal";
import { type DType, dtypes } from "@weft/dtype";
import type { CompiledPlan } from "../plan/compiled.js";
import { type Nesting, withCopies } from "./copies.js";
import { assertFits } from "./devices.js";
import { type LoadedStep, loadSteps } from "./loaded-step.js";
import { Run, type Sized, type Starter } from "./run.js";
import type { Allocation } from "./storage.js";

/** Gives the function that is to start the launches of one run, in order, in place of the runtime. */
export type Observer = (executable: Executable) => Starter;

function areSame(a: Variables, b: Variables): boolean {
  for (const name in a) if (!Object.is(a[name], b[name])) return false;
  for (const name in b) if (!(name in a)) return false;
  return true;
}

/** A plan that is ready to run on a device, any number of times. */
export class Executable {
  #steps: readonly LoadedStep[] | undefined;
  /** The sizes of the latest run. The steps of a training loop have the same, and so do the layers of a model. */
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
    for (const { error } of inputs) if (error) throw error;
    const start = (all: readonly Allocation[]): Allocation[] => new Run(sized, all, observer?.(this)).start();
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
    if (this.#latest && areSame(this.#latest.variables, variables)) return this.#latest;
    const { device, plan } = this;
    const sizeOf = sizesFor(plan.formulas, variables);
    const buffers = plan.buffers.map(({ dtype, length }): [DType, number] => [dtypes[dtype], sizeOf(length)]);
    for (const [dtype, length] of buffers) assertFits(device, dtype, length, "realize");
    // The steps are loaded before anything runs, so that a runtime can compile them all together.
    this.#latest = { device, plan, steps: this.#load(), variables: { ...variables }, buffers, geometries: [] };
    return this.#latest;
  }

  #load(): readonly LoadedStep[] {
    if (!this.#steps) {
      const steps = loadSteps(this.device, this.plan);
      for (const packer of this.#packers) packer.#load();
      this.#steps = steps;
    }
    return this.#steps;
  }
}
