// Runs plans straight on a runtime, for a caller that awaits each run and frees what it takes.
import { arrayTypeOf, type DType, type HostArray } from "@weft/dtype";
import type { Launch } from "@weft/runtime";
import type { Variables } from "@weft/runtime/internal";
import type { CompiledPlan } from "./plan.js";
import { hasWork, type Machine, type Memory, Run } from "./run.js";
import { type Sized, sizedFor } from "./sized.js";
import { type Load, type LoadedStep, loadSteps } from "./steps.js";

/** As much of a `Runtime` as runs plans. */
export interface BareRuntime {
  alloc(dtype: DType, length: number): unknown;
  free(buffer: unknown): void;
  write(buffer: unknown, data: HostArray): void;
  read(buffer: unknown): Promise<HostArray>;
  run(launches: readonly Launch[]): void;
  /** Only a runtime that does its work after the call has this. */
  confirm?(buffers: readonly unknown[]): Promise<void>;
  destroy?(): void;
}

/** Some elements in a runtime's memory. */
export interface Elements extends Memory {
  readonly dtype: DType;
  readonly length: number;
}

/** A runtime, with the plans whose kernels it has. */
export class Runner implements Machine<Elements> {
  readonly isImmediate: boolean;
  readonly #load: Load;
  readonly #loaded = new Map<CompiledPlan, { readonly steps: readonly LoadedStep[]; sized?: Sized }>();

  constructor(
    readonly runtime: BareRuntime,
    load: Load,
  ) {
    this.isImmediate = !runtime.confirm;
    this.#load = load;
  }

  allocate(dtype: DType, length: number): Elements {
    return { dtype, length, buffer: length > 0 ? this.runtime.alloc(dtype, length) : undefined };
  }

  free({ buffer }: Elements): void {
    if (buffer) this.runtime.free(buffer);
  }

  start(launches: readonly Launch[]): void {
    this.runtime.run(launches.filter(hasWork));
  }

  /** Replaces the elements, by default with zeros. */
  write(elements: Elements, data: HostArray = new (arrayTypeOf(elements.dtype))(elements.length)): Elements {
    if (elements.buffer) this.runtime.write(elements.buffer, data);
    return elements;
  }

  async read({ dtype, buffer }: Elements): Promise<HostArray> {
    return buffer ? this.runtime.read(buffer) : new (arrayTypeOf(dtype))(0);
  }

  /** Gives a plan's outputs. Its packs are made for this run alone. */
  async run(plan: CompiledPlan, inputs: readonly Elements[], variables: Variables): Promise<Elements[]> {
    const loaded = this.#loaded.get(plan) ?? { steps: loadSteps(plan, this.#load) };
    this.#loaded.set(plan, loaded);
    loaded.sized = sizedFor(plan, variables, loaded.sized);
    const copies: Elements[] = [];
    let run: Run<Elements> | undefined;
    let isDone = false;
    try {
      for (const pack of plan.packs) {
        const sources = pack.inputs.map((input) => inputs[input]);
        copies.push(...(await this.run(pack.plan, sources, {})));
      }
      run = new Run(this, loaded.steps, loaded.sized, inputs.concat(copies));
      for (let condition = run.advance(); condition; ) {
        const [holds] = await this.read(condition);
        condition = run.advance(Boolean(holds));
      }
      isDone = true;
      return run.outputs;
    } finally {
      run?.end(isDone);
      for (const copy of copies) this.free(copy);
    }
  }
}
