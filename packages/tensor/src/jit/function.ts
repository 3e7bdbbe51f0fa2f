// The pure part of a trace: a function from values to values, which can be run, or spliced into a lazy graph.
import type { Device } from "@weft/codegen";
import { derive, realize, storageOf } from "../lazy/realize.js";
import { upstream, writeRecipe } from "../lazy/recipe.js";
import { type Routine, routineFor } from "../lazy/routine.js";
import { Value } from "../lazy/value.js";

/** The actual value for each placeholder. */
export type Bindings = ReadonlyMap<Value, Value>;

/** Traced values as lazy values of the actual inputs. */
export function splice(roots: readonly Value[], bindings: Bindings): Value[] {
  const copies = new Map(bindings);
  const copyOf = (value: Value): Value => copies.get(value) ?? value;
  for (const value of upstream(roots)) {
    const { device, dtype, origin, sources } = value;
    if (value.traced && origin && !copies.has(value))
      copies.set(value, derive(device, dtype, origin, sources.map(copyOf)));
  }
  return roots.map(copyOf);
}

/** The work of a trace on one device. */
interface Part {
  readonly device: Device;
  readonly inputs: readonly Value[];
  readonly outputs: readonly Value[];
  readonly routine: Routine;
}

/** Computes traced values from actual inputs. */
export class TracedFunction {
  readonly #parts: Part[] = [];

  constructor(outputs: readonly Value[]) {
    const computed = new Set(outputs.map(({ base }) => base).filter(({ origin, storage }) => origin && !storage));
    for (const device of new Set([...computed].map((value) => value.device))) {
      const outputs = [...computed].filter((value) => value.device === device);
      const { recipe, inputs } = writeRecipe(upstream(outputs), outputs);
      this.#parts.push({ device, inputs, outputs, routine: routineFor(device, recipe) });
    }
  }

  /** Starts the work, and gives a function that finds the actual value for each of the outputs. */
  call(bindings: Bindings): (output: Value) => Value {
    const results = new Map<Value, Value>();
    const actual = (value: Value): Value => results.get(value) ?? bindings.get(value) ?? value;
    for (const { device, inputs, outputs, routine } of this.#parts) {
      const given = inputs.map(actual);
      realize(device, given);
      routine(given.map(storageOf)).forEach((storage, i) => {
        results.set(outputs[i], Value.stored(storage, outputs[i].shape));
      });
    }
    return (output) => {
      const { base, device, dtype, shape } = output;
      return base === output ? actual(base) : derive(device, dtype, { op: "RESHAPE", arg: { shape } }, [actual(base)]);
    };
  }
}
