// A function, partitioned for one way in which its inputs lie, and one run of it on all the devices at once.
import type { HostArray } from "@weft/dtype";
import { onOwnThread } from "@weft/runtime-wasm/internal";
import type { TensorFunction, UOp } from "@weft/uop";
import { download } from "../device/storage.js";
import { storageOf } from "../lazy/compute.js";
import { type Donation, donationKey, type Routine, routineFor } from "../lazy/routine.js";
import { Value } from "../lazy/value.js";
import { type Contents, leaderOf, type MeshRuntime, uploadPart } from "./buffers.js";
import { type Columns, columnsOf, sizesOf } from "./layout.js";
import { partition } from "./partition.js";
import { baseOf, lookUp } from "./pieces.js";
import { recipeFor } from "./recipe.js";
import { stagesFor, type Task } from "./stages.js";

/** The value in memory for each node of the graphs, each held once. */
export type Slots = Map<UOp, Value>;

/** The work of all of a mesh's devices for one function. */
export class MeshProgram {
  readonly #inputs: readonly (readonly (UOp | undefined)[])[];
  readonly #outputs: readonly { columns: Columns | undefined; values: readonly (UOp | undefined)[] }[];
  readonly #stages: readonly (readonly Task[])[];
  readonly #routines = new Map<Task, Map<string, Routine>>();

  constructor(
    private readonly mesh: MeshRuntime,
    fn: TensorFunction,
    columns: readonly (Columns | undefined)[],
  ) {
    const graphs = partition(fn, columns, mesh.devices.length, mesh.devices.indexOf(leaderOf(mesh.devices)));
    this.#inputs = graphs.inputs.map(({ values }) => values);
    this.#outputs = graphs.outputs.map(({ layout, values }, i) => ({
      columns: layout === "whole" ? undefined : columnsOf(sizesOf(fn.outputs[i]), layout),
      values: values.map((value) => value && baseOf(value)),
    }));
    const results = this.#outputs.flatMap(({ values }) => values.filter((value) => !!value));
    this.#stages = stagesFor(results, mesh.devices.length);
  }

  /** The slots that a run begins with. They hold the inputs' parts, so the buffers need not. */
  bind(inputs: readonly (Contents | undefined)[]): Slots {
    const slots: Slots = new Map();
    for (const [i, contents] of inputs.entries()) {
      for (const [device, placeholder] of this.#inputs[i].entries()) {
        const part = contents?.kind === "parts" && contents.parts[device];
        if (part && placeholder) slots.set(placeholder, part.retain());
      }
    }
    return slots;
  }

  /** Runs every stage, and lets go of the slots. If a device fails, so does each output that was not finished by then. */
  async run(slots: Slots): Promise<Contents[]> {
    let error: unknown;
    try {
      let mail = new Map<UOp, HostArray>();
      for (const stage of this.#stages) {
        const arrived = mail;
        const sent = await this.mesh.onEach(({ runtime }, i) =>
          onOwnThread(runtime, () => this.#perform(stage[i], slots, arrived)),
        );
        mail = new Map(sent.flat());
      }
    } catch (caught) {
      error = caught;
    }
    const outputs = this.#outputs.map(({ columns, values }): Contents => {
      if (values.some((value) => value && !slots.has(value))) return { kind: "failed", error };
      return { kind: "parts", columns, parts: values.map((value) => value && lookUp(slots, value).retain()) };
    });
    for (const part of slots.values()) part.release();
    return outputs;
  }

  /** Starts a task, and resolves to what it sends. */
  #perform(task: Task, slots: Slots, mail: ReadonlyMap<UOp, HostArray>): Promise<[UOp, HostArray][]> {
    const { receives, inputs, results: outputs, sends, ends } = task;
    const device = this.mesh.devices[task.device];
    for (const { value, from } of receives) slots.set(value, uploadPart(device, value.dtype, lookUp(mail, from)));
    if (outputs.length > 0) {
      const given = inputs.map((input) => lookUp(slots, input));
      const donations = task.donations.filter(({ input }) => given[input].isHeldOnce);
      const results = this.#routineFor(task, donations)(given.map(storageOf));
      for (const [i, output] of outputs.entries())
        slots.set(output, Value.stored(results[i], sizesOf(output)).retain());
    }
    const sent = sends.map(
      async (value): Promise<[UOp, HostArray]> => [value, await download(storageOf(lookUp(slots, value)).allocation)],
    );
    for (const value of ends) {
      lookUp(slots, value).release();
      slots.delete(value);
    }
    return Promise.all(sent);
  }

  #routineFor(task: Task, donations: readonly Donation[]): Routine {
    const routines = this.#routines.get(task) ?? new Map<string, Routine>();
    const key = donationKey(donations);
    const routine = routines.get(key) ?? routineFor(this.mesh.devices[task.device], recipeFor(task.fn), { donations });
    this.#routines.set(task, routines.set(key, routine));
    return routine;
  }
}
