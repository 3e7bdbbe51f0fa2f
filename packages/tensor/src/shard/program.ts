// A recipe, partitioned for one way in which its inputs lie, and one run of it on all the devices at once.
import type { HostArray } from "@weft/dtype";
import { onOwnThread } from "@weft/runtime-wasm/internal";
import { download } from "../device/storage.js";
import { storageOf } from "../lazy/compute.js";
import type { Line } from "../lazy/recipe.js";
import { type Donation, donationKey, type Routine, routineFor } from "../lazy/routine.js";
import { Value } from "../lazy/value.js";
import { type Contents, type MeshRuntime, uploadPart } from "./buffers.js";
import { type Columns, columnsOf } from "./layout.js";
import { partition } from "./partition.js";
import { stagesFor, type Task } from "./stages.js";

/** The value in memory for each value of the graphs, each held once. */
export type Slots = Map<Value, Value>;

function lookUp<Entry>(entries: ReadonlyMap<Value, Entry>, value: Value): Entry {
  const entry = entries.get(value);
  if (!entry) throw new Error("weft bug: a part was used before it was computed");
  return entry;
}

/** The work of all of a mesh's devices for some lines of a recipe. */
export class MeshProgram {
  readonly #inputs: readonly (readonly (Value | undefined)[])[];
  readonly #outputs: readonly { columns: Columns | undefined; values: readonly (Value | undefined)[] }[];
  readonly #stages: readonly (readonly Task[])[];
  readonly #routines = new Map<Task, Map<string, Routine>>();

  constructor(
    private readonly mesh: MeshRuntime,
    lines: readonly Line[],
    outputs: readonly number[],
    columns: readonly (Columns | undefined)[],
  ) {
    const graphs = partition(lines, outputs, columns, mesh.devices);
    this.#inputs = graphs.inputs.map(({ values }) => values);
    this.#outputs = graphs.outputs.map(({ layout, values }, i) => ({
      columns: layout === "whole" ? undefined : columnsOf(lines[outputs[i]].shape, layout),
      values: values.map((value) => value?.base),
    }));
    const results = this.#outputs.flatMap(({ values }) => values.filter((value) => !!value));
    this.#stages = stagesFor(results, mesh.devices);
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
      let mail = new Map<Value, HostArray>();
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
  #perform(task: Task, slots: Slots, mail: ReadonlyMap<Value, HostArray>): Promise<[Value, HostArray][]> {
    const { device, receives, inputs, outputs, sends, ends } = task;
    for (const { value, from } of receives) slots.set(value, uploadPart(device, value.dtype, lookUp(mail, from)));
    if (outputs.length > 0) {
      const given = inputs.map((input) => lookUp(slots, input));
      const donations = task.donations.filter(({ input }) => given[input].isHeldOnce);
      const results = this.#routineFor(task, donations)(given.map(storageOf));
      for (const [i, output] of outputs.entries()) slots.set(output, Value.stored(results[i], output.shape).retain());
    }
    const sent = sends.map(
      async (value): Promise<[Value, HostArray]> => [value, await download(storageOf(lookUp(slots, value)).allocation)],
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
    const routine = routines.get(key) ?? routineFor(task.device, task.recipe, { donations });
    this.#routines.set(task, routines.set(key, routine));
    return routine;
  }
}
