// What an exported program keeps from one run to the next: the tensors that it updates or that a user names, and the
// streams of its random draws.
import { dtypes } from "@weft/dtype";
import type { StoredState } from "@weft/run/internal";
import { Tensor } from "@weft/tensor";
import { type RandomStream, show } from "@weft/tensor/extend";
import { heldBy, readStored, type Value, wordsOfDraw } from "@weft/tensor/internal";
import type { Carried } from "./carried.js";
import type { Inputs } from "./inputs.js";
import { distinctNames } from "./leaves.js";
import type { Traced } from "./tracer.js";
import type { FileWriter } from "./writer.js";

/** Tensors by name, as `ExportOptions.state` has them. */
export type NamedTensors = Readonly<Record<string, Tensor>> | Iterable<readonly [string, Tensor]>;

/** The name of each tensor. One that has several, as tied weights do, keeps the first. */
export function namesIn(given: NamedTensors): Map<Tensor, string> {
  const refusal = (): Error => new TypeError(`exportProgram: state must have tensors by name, but is ${show(given)}`);
  if (typeof given !== "object" || given === null) throw refusal();
  const entries = Symbol.iterator in given ? [...given] : Object.entries(given);
  if (!entries.every((entry) => typeof entry?.[0] === "string" && entry[1] instanceof Tensor)) throw refusal();
  return new Map(entries.toReversed().map(([name, tensor]) => [tensor, name]));
}

/** A trace's random draws, in order. */
export const drawsOf = ({ recording }: Traced): { readonly placeholder: Value; readonly stream: RandomStream }[] =>
  recording.trace.actions.flatMap((action) =>
    action.kind === "supply" && action.stream ? { placeholder: action.placeholder, stream: action.stream() } : [],
  );

/**
 * The names, on the tensors that the function uses. A name may have been given to a snapshot of one, as in a `stateDict`.
 * One that the function has no use for is left out.
 */
function namesOfUsed(named: ReadonlyMap<Tensor, string>, used: ReadonlySet<Tensor>): Map<Tensor, string> {
  const baseOf = (tensor: Tensor): Value => heldBy(tensor, "exportProgram").base;
  const holders = new Map<Value, Tensor[]>();
  for (const tensor of used) holders.set(baseOf(tensor), [...(holders.get(baseOf(tensor)) ?? []), tensor]);
  const entries = [...named].flatMap(([tensor, name]) => {
    const found = used.has(tensor) ? [tensor] : (holders.get(baseOf(tensor)) ?? []);
    if (found.length < 2) return found.map((each) => [each, name] as const);
    throw new TypeError(
      `exportProgram: the state "${name}" is a copy of ${found.length} tensors that the function uses; ` +
        "name the tensor itself, as namedParameters() gives it, and not a stateDict()'s copy",
    );
  });
  return new Map(entries);
}

/** The state of all the traces of a function. */
export class State {
  readonly members: readonly (Tensor | RandomStream)[];
  readonly #names: readonly string[];

  constructor(traces: readonly Traced[], given: ReadonlyMap<Tensor, string>, inputs: Inputs, carried: Carried) {
    const { origins } = carried;
    const gradients = new Set(carried.gradients.values());
    const used = traces.flatMap(({ tensors }) => [...tensors.values()]).filter((tensor) => !inputs.has(tensor));
    const originalOf = (tensor: Tensor): Tensor => origins.get(tensor)?.original ?? tensor;
    const named = namesOfUsed(given, new Set(used.map(originalOf)));
    const isState = (tensor: Tensor): boolean =>
      named.has(originalOf(tensor)) || traces.some(({ updates }) => updates.has(tensor));
    const streams = traces.flatMap(drawsOf).map(({ stream }) => stream);
    this.members = [...new Set([...used.filter(isState), ...streams])];
    const wishes = this.members.map((member, i) => {
      if (!(member instanceof Tensor)) return "random";
      return (
        named.get(originalOf(member)) ?? origins.get(member)?.name ?? (gradients.has(member) ? "grad" : `state${i}`)
      );
    });
    this.#names = distinctNames(wishes);
  }

  /** Adds the values that the state has at the time of this call to a file. */
  async store(writer: FileWriter): Promise<StoredState[]> {
    const arrays = await Promise.all(
      this.members.map((member) =>
        member instanceof Tensor ? readStored(member, "exportProgram") : wordsOfDraw(member, member.draws),
      ),
    );
    return this.members.map((member, i) => {
      const name = this.#names[i];
      if (member instanceof Tensor) return { name, shape: member.shape, ...writer.addArray(member.dtype, arrays[i]) };
      if (member.isSeeded) return { name, shape: [3], ...writer.addArray(dtypes.uint32, arrays[i]) };
      return { name, shape: [3], dtype: "uint32", length: 3, isUnseeded: true };
    });
  }
}
