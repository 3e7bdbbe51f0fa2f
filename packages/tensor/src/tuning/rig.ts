// Where one kernel's candidates are checked and timed: on buffers of its own, so that no tensor is ever touched.
import { type Device, DeviceError, type Launch } from "@weft/codegen";
import { geometryOf, type Kernel, type Lowered, lowerFor, type Planner } from "@weft/codegen/internal";
import type { DType, HostArray, Scalar } from "@weft/dtype";
import { askInOrder, inOrder } from "../device/queue.js";
import { type Allocation, allocate, download, free } from "../device/storage.js";
import { finishDespiteFailures } from "../profile/clock.js";
import { lowerWith } from "./choices.js";
import { Expected, madeUp } from "./data.js";

/** A kernel that is to be tuned, and a launch of it. */
export interface Subject {
  readonly device: Device;
  readonly kernel: Kernel;
  readonly constants: ReadonlyMap<string, number> | undefined;
  readonly variables: Readonly<Record<string, Scalar>>;
  readonly buffers: ReadonlyMap<string, { readonly dtype: DType; readonly length: number }>;
  /** Copies of the integers that the launch read. They may be indices, which cannot be made up. */
  readonly integers: ReadonlyMap<string, HostArray>;
}

/** A candidate that is ready to run. */
export interface Candidate {
  /** The launches that pack its constants. */
  readonly packing: readonly Launch[];
  readonly launch: Launch;
  readonly written: readonly string[];
  readonly packs: readonly Allocation[];
}

/** The buffers and compiled candidates of one search. */
export class Rig {
  readonly #buffers = new Map<string, Allocation>();
  readonly #candidates = new Set<Candidate>();
  #isPositive = false;
  #expected = new Map<string, Expected>();

  constructor(private readonly subject: Subject) {}

  /** Compiles what a planner makes of the kernel. It throws if that is no program that the device can run. */
  compile(planner: Planner): Candidate {
    const { device, kernel, constants, variables } = this.subject;
    const { lowered, packs } = lowerWith(device, kernel, constants, planner);
    const launchOf = (own: Lowered, bufferOf: (name: string) => Allocation): Launch => {
      const buffers = own.program.buffers.map(({ name }) => bufferOf(name).buffer);
      const geometry = geometryOf(own, variables);
      return { ...geometry, buffers, kernel: device.runtime.compile(device.renderer.render(own.program), own.program) };
    };
    const copies = new Map<string, Allocation>();
    try {
      const packing = packs.map(({ name, from, dtype, length, kernel: packer }) => {
        const copy = allocate(device, dtype, length);
        copies.set(name, copy);
        return launchOf(lowerFor(device.renderer, packer), (own) => (own === "out0" ? copy : this.#buffer(from)));
      });
      const launch = launchOf(lowered, (name) => copies.get(name) ?? this.#buffer(name));
      const written = lowered.program.buffers.filter((each) => each.written).map(({ name }) => name);
      const candidate = { packing, launch, written, packs: [...copies.values()] };
      this.#candidates.add(candidate);
      return candidate;
    } catch (error) {
      for (const copy of copies.values()) free(copy);
      throw error;
    }
  }

  /** Makes up the inputs, and takes a candidate's result for the right one. */
  async trust(candidate: Candidate): Promise<void> {
    // A kernel that takes roots or logarithms would give NaN however it was planned.
    for (const isPositive of [false, true]) {
      this.#isPositive = isPositive;
      for (const name of this.subject.buffers.keys()) await this.#fill(name);
      const results = await this.#results(candidate);
      this.#expected = new Map(
        [...results].map(([name, data]) => [name, new Expected(this.#buffer(name).dtype, data)]),
      );
      if ([...this.#expected.values()].every((each) => each.isFinite)) return;
    }
  }

  /** Whether a candidate runs, and gives the right result. */
  async isRight(candidate: Candidate): Promise<boolean> {
    try {
      const results = await this.#results(candidate);
      return [...this.#expected].every(([name, expected]) => {
        const result = results.get(name);
        return result && expected.agreesWith(result);
      });
    } catch (error) {
      if (!(error instanceof DeviceError)) throw error;
      // The failure is no concern of whoever next waits for the device.
      await askInOrder(this.subject.device, finishDespiteFailures);
      return false;
    }
  }

  /** The milliseconds that so many launches of a candidate take, one after another. It must have run before. */
  time({ launch }: Candidate, launches: number): Promise<number> {
    const batch = Array.from({ length: launches }, () => launch);
    return askInOrder(this.subject.device, async (runtime) => {
      const start = performance.now();
      runtime.run(batch);
      if (runtime.finish) await runtime.finish();
      return performance.now() - start;
    });
  }

  /** Frees what a candidate holds. */
  drop(candidate: Candidate): void {
    if (!this.#candidates.delete(candidate)) return;
    for (const { kernel } of [...candidate.packing, candidate.launch]) {
      inOrder(this.subject.device, (runtime) => runtime.release?.(kernel));
    }
    candidate.packs.forEach(free);
  }

  /** Frees everything. */
  close(): void {
    for (const candidate of this.#candidates) this.drop(candidate);
    for (const allocation of this.#buffers.values()) free(allocation);
    this.#buffers.clear();
  }

  #buffer(name: string): Allocation {
    const { device, buffers } = this.subject;
    const form = buffers.get(name);
    if (!form) throw new Error(`weft bug: the kernel has no buffer ${name}`);
    const allocation = this.#buffers.get(name) ?? allocate(device, form.dtype, form.length);
    this.#buffers.set(name, allocation);
    return allocation;
  }

  #fill(name: string): Promise<void> {
    const { device, buffers, integers } = this.subject;
    const { dtype, length, buffer } = this.#buffer(name);
    const data = integers.get(name) ?? madeUp(dtype, length, [...buffers.keys()].indexOf(name), this.#isPositive);
    return askInOrder(device, (runtime) => runtime.write(buffer, data));
  }

  /** Outputs start out the same each time, so an element that a candidate fails to write shows. */
  async #results({ packing, launch, written }: Candidate): Promise<Map<string, HostArray>> {
    for (const name of written) await this.#fill(name);
    await askInOrder(this.subject.device, (runtime) => runtime.run([...packing, launch]));
    const results = new Map<string, HostArray>();
    for (const name of written) results.set(name, await download(this.#buffer(name)));
    return results;
  }
}
