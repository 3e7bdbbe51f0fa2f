// The executor's run of a plan, on a device's counted memory and in the order of its queue.
import type { Device, Launch, Runtime } from "@weft/codegen";
import type { DType } from "@weft/dtype";
import { hasWork, type LoadedStep, type Machine, Run, type Sized } from "@weft/run/internal";
import type { Variables } from "@weft/runtime/internal";
import { asError } from "../errors.js";
import { countersOf } from "./devices.js";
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

/** One run of a plan on a device. */
export class DeviceRun implements Machine<Allocation> {
  readonly isImmediate: boolean;
  readonly followsLoops: boolean;

  constructor(
    private readonly device: Device,
    private readonly inputs: readonly Allocation[],
    private readonly starter: Starter | undefined,
  ) {
    this.isImmediate = !device.runtime.finish;
    this.followsLoops = !!starter;
  }

  /** Starts the work, and gives the outputs. From a loop's first condition on, it goes on in the device's queue. */
  begin(steps: readonly LoadedStep[], sized: Sized): Allocation[] {
    const run = new Run(this, steps, sized, this.inputs);
    try {
      // Elements that wait on the host move now, while their owner still holds them.
      if (sized.plan.loops.length > 0) for (const input of this.inputs) void input.buffer;
      const condition = run.advance();
      const { outputs } = run;
      if (condition) later(this.device, (runtime) => this.#resume(runtime, run, condition, outputs));
      else run.end(true);
      return outputs;
    } catch (error) {
      run.end(false);
      throw error;
    }
  }

  allocate(dtype: DType, length: number): Allocation {
    return allocate(this.device, dtype, length);
  }

  free(allocation: Allocation): void {
    free(allocation);
  }

  start(launches: readonly Launch[], first: number, run: Run<Allocation>): void {
    const { device } = this;
    const batch = launches.filter(hasWork);
    if (this.starter) this.starter(launches, first, run.slots, run.variables);
    else if (!isWaiting(device)) device.runtime.run(batch);
    else {
      // What an earlier batch left for this one is spoiled if that one failed.
      const filled = run.owned;
      fillInOrder(device, [...this.inputs, ...filled], filled, (runtime) => runtime.run(batch));
    }
    countersOf(device).kernelsLaunched += batch.length;
  }

  /** Does the rest of the work, in its turn. The caller is gone by then, so a failure spoils the outputs. */
  async #resume(runtime: Runtime, run: Run<Allocation>, first: Allocation, outputs: Allocation[]): Promise<void> {
    try {
      for (let condition: Allocation | undefined = first; condition; ) {
        if (condition.error) throw condition.error;
        const [holds] = await runtime.read(condition.buffer);
        const started = inTurn(this.device, () => {
          for (const { error } of this.inputs) if (error) throw error;
          condition = run.advance(Boolean(holds));
        });
        if (started) await started;
      }
    } catch (error) {
      for (const output of outputs) output.error ??= asError(error);
    }
    await inTurn(this.device, () => run.end(true));
  }
}
