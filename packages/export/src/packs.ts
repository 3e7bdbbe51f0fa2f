// Makes a plan's packed weights and folded constants now, so that a file holds them and not what they were made from.
import { type WasmCode, wasmRenderer } from "@weft/codegen/wasm";
import type { DType, HostArray } from "@weft/dtype";
import { type CompiledKernel, type CompiledPlan, type Elements, programOf, Runner } from "@weft/run/internal";
import { createWasmRuntime } from "@weft/runtime-wasm/internal";
import { compileScheduled, KernelCache, provenanceOf } from "@weft/tensor/internal";

/** Elements on the host, as they are stored. */
export interface Constant {
  readonly dtype: DType;
  readonly data: HostArray;
}

/** Whether some rendered code is a Wasm module. */
export const isWasm = (code: object): code is WasmCode => "binary" in code;

/** Runs the plans of packs on Wasm, whatever they were compiled for. */
export class Packer {
  readonly #runtime = createWasmRuntime(1);
  readonly #kernels = new KernelCache(wasmRenderer());
  readonly #handles = new Map<CompiledKernel, unknown>();
  readonly #runner = new Runner(this.#runtime, (kernel) => {
    const { code, signature } = kernel;
    if (isWasm(code) && !this.#handles.has(kernel)) {
      this.#handles.set(kernel, this.#runtime.compile(code, programOf(signature)));
    }
    return this.#handles.get(kernel);
  });

  /** The outputs of a pack's plan. */
  async make(plan: CompiledPlan, sources: readonly Constant[]): Promise<Constant[]> {
    const runner = this.#runner;
    const held: Elements[] = [];
    try {
      for (const { dtype, data } of sources) held.push(runner.write(runner.allocate(dtype, data.length), data));
      const outputs = await runner.run(this.#runnable(plan), held, {});
      held.push(...outputs);
      return await Promise.all(outputs.map(async (each) => ({ dtype: each.dtype, data: await runner.read(each) })));
    } finally {
      for (const elements of held) runner.free(elements);
    }
  }

  /** The plan itself if this engine can run it, so that its results are those of `jit` to the bit. */
  #runnable(plan: CompiledPlan): CompiledPlan {
    const canRun = ({ steps, packs }: CompiledPlan): boolean =>
      steps.every(({ kernel: { code } }) => isWasm(code) && WebAssembly.validate(code.binary)) &&
      packs.every((pack) => canRun(pack.plan));
    if (canRun(plan)) return plan;
    const provenance = provenanceOf(plan);
    return compileScheduled(provenance, provenance.scheduled, this.#kernels);
  }
}

/**
 * A plan without the packs whose sources are all constants, and its inputs. Those are the ones that it still reads, and
 * the outputs of such packs.
 */
export async function withPacksMade<Input>(
  plan: CompiledPlan,
  inputs: readonly Input[],
  constantOf: (input: Input) => Constant | undefined,
  packer: Packer,
): Promise<{ plan: CompiledPlan; inputs: (Input | Constant)[] }> {
  const made = new Map<number, Input | Constant>(inputs.entries());
  const left: CompiledPlan["packs"][number][] = [];
  const slotsLeft: number[] = [];
  let next = inputs.length;
  for (const pack of plan.packs) {
    const slots = Array.from({ length: pack.plan.outputs }, () => next++);
    const sources = pack.inputs.flatMap((input) => constantOf(inputs[input]) ?? []);
    if (sources.length === pack.inputs.length) {
      for (const [i, output] of (await packer.make(pack.plan, sources)).entries()) made.set(slots[i], output);
    } else {
      left.push(pack);
      slotsLeft.push(...slots);
    }
  }
  const read = new Set([
    ...plan.steps.flatMap(({ slots }) => slots),
    ...plan.buffers.flatMap(({ takes }) => takes ?? []),
    ...left.flatMap((pack) => pack.inputs),
  ]);
  const kept = [...made].filter(([slot]) => read.has(slot));
  const order = [...kept.map(([slot]) => slot), ...slotsLeft, ...plan.buffers.map((_, i) => next + i)];
  const slots = new Map(order.map((slot, position) => [slot, position]));
  const moved = (list: readonly number[]): number[] => list.flatMap((slot) => slots.get(slot) ?? []);
  return {
    inputs: kept.map(([, input]) => input),
    plan: {
      ...plan,
      packs: left.map((pack) => ({ ...pack, inputs: moved(pack.inputs) })),
      buffers: plan.buffers.map((buffer) =>
        buffer.takes === undefined ? buffer : { ...buffer, takes: moved([buffer.takes])[0] },
      ),
      steps: plan.steps.map((step) => ({ ...step, slots: moved(step.slots), frees: moved(step.frees) })),
    },
  };
}
