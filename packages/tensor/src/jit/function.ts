// The pure part of a trace: a function from values to values, which can be run, or spliced into a lazy graph.

import type { Device } from "@weft/codegen";
import { postorder } from "@weft/uop/internal";
import { RecentMap } from "../device/recent.js";
import type { Storage } from "../device/storage.js";
import { type Binding, NO_DIMS } from "../dim/binding.js";
import type { Dim } from "../dim/dim.js";
import { bindOrigin, bindRecipe, dimsOf } from "../lazy/bind.js";
import { storageOf, withFlags } from "../lazy/compute.js";
import { hasGuards, type Suspects } from "../lazy/guards.js";
import { possibleDonations } from "../lazy/overwrite.js";
import { derive, isRefusal, realize } from "../lazy/realize.js";
import { isInput, type Recipe, upstream, writeRecipe } from "../lazy/recipe.js";
import { type Donation, donationKey, type Routine, routineFor } from "../lazy/routine.js";
import { Value } from "../lazy/value.js";

/** The actual value for each placeholder. */
export type Inputs = ReadonlyMap<Value, Value>;

const ROUTINES_KEPT = 64;

const everythingBeneath = (roots: readonly Value[]): Value[] => postorder(roots, ({ sources }) => sources);

/** Traced values as lazy values of the actual inputs. Without a binding, dynamic sizes stay so. */
export function splice(roots: readonly Value[], inputs: Inputs, binding = NO_DIMS): Value[] {
  const copies = new Map(inputs);
  const copyOf = (value: Value): Value => copies.get(value) ?? value;
  for (const value of postorder(roots, (each) => (inputs.has(each) ? [] : each.sources))) {
    const { device, dtype, origin, sources } = value;
    if (!value.traced || !origin || inputs.has(value)) continue;
    // Each call's checks are its own.
    copies.set(
      value,
      derive(
        device,
        dtype,
        bindOrigin(origin.op === "CHECK" ? { ...origin } : origin, dtype, binding),
        sources.map(copyOf),
      ),
    );
  }
  return roots.map(copyOf);
}

/** The values that must be in memory for a function to give some outputs. */
export function storedFor(outputs: readonly Value[]): Set<Value> {
  const wanted = new Set(outputs.map(({ base }) => base));
  // A tensor that is both updated and returned is stored once.
  for (const value of [...wanted]) {
    if (!value.isLazy("DEPEND") || !wanted.has(value.sources[0].base)) continue;
    wanted.delete(value);
    wanted.add(value.sources[1]);
  }
  return wanted;
}

/** Work on one device that waits for nothing from another that comes later. */
class Part {
  readonly inputs: readonly Value[];
  readonly #recipe: Recipe;
  /** The inputs that a scatter could update in place. */
  readonly #donations: readonly Donation[];
  /** The positions of the inputs that seldom change. */
  readonly #constants: readonly number[];
  readonly #hasGuards: boolean;
  /** The dynamic sizes that can be 0. */
  readonly #mayBeZero: readonly Dim[];
  readonly #routines = new RecentMap<string, Routine>(ROUTINES_KEPT);

  constructor(
    readonly device: Device,
    readonly outputs: readonly Value[],
    replaced: ReadonlySet<Value>,
    constants: ReadonlySet<Value>,
  ) {
    ({ recipe: this.#recipe, inputs: this.inputs } = writeRecipe(upstream(outputs), outputs));
    this.#donations = possibleDonations(this.inputs, outputs).filter(({ input }) => replaced.has(this.inputs[input]));
    this.#constants = this.inputs.flatMap((input, i) => (constants.has(input) || input.storage ? [i] : []));
    this.#hasGuards = hasGuards(this.#recipe);
    this.#mayBeZero = [...new Set(dimsOf(this.#recipe))].filter(({ min }) => min < 1);
  }

  /** The Dims that a call's plan must have as numbers. */
  #fixedIn(binding: Binding): Binding {
    // A mesh splits its tensors by their actual sizes, and no kernel is written for an empty tensor.
    if (binding.isEmpty || "plan" in this.device) return binding;
    const zeros = this.#mayBeZero.filter((size) => binding.numberOf(size) === 0);
    return zeros.length === 0 ? NO_DIMS : binding.only(zeros);
  }

  run(given: readonly Value[], binding: Binding): Value[] {
    realize(this.device, given);
    const inputs = given.map(storageOf);
    const donations = this.#donations.filter(({ input }) => given[input].isHeldOnce && inputs[input].mayBeOverwritten);
    const fixed = this.#fixedIn(binding);
    const run = (suspects: Suspects, flags: readonly Storage[]): Storage[] => {
      const isUsual = donations.length === this.#donations.length && suspects.length === 0 && fixed.isEmpty;
      const key = isUsual ? "" : `${donationKey(donations)} ${suspects} ${JSON.stringify(fixed.variables)}`;
      let routine = this.#routines.get(key);
      if (!routine) {
        const recipe = fixed.isEmpty ? this.#recipe : bindRecipe(this.#recipe, fixed);
        routine = routineFor(this.device, recipe, { donations, suspects, constants: this.#constants, binding });
        this.#routines.set(key, routine);
      }
      return routine(inputs, flags, binding);
    };
    const results = this.#hasGuards ? withFlags(this.device, inputs, run) : run([], []);
    return results.map((storage, i) => Value.stored(storage, binding.shapeOf(this.outputs[i].shape)));
  }
}

/** Computes traced values from actual inputs. */
export class TracedFunction {
  readonly #parts: Part[] = [];
  readonly #outputs: readonly Value[];

  /**
   * `replaced` are placeholders whose tensors get new values, and whose earlier values the caller has no use for.
   * `constants` are those that will seldom differ from one call to the next.
   */
  constructor(outputs: readonly Value[], replaced: readonly Value[], constants: readonly Value[]) {
    this.#outputs = [...new Set(outputs)];
    // A value's turn is the most moves between devices that come before it.
    const turns = new Map<Value, number>();
    const wanted = storedFor(outputs);
    for (const value of everythingBeneath(outputs)) {
      const isMove = value.isLazy("TRANSFER");
      const latest = value.sources.reduce((turn, source) => Math.max(turn, turns.get(source) ?? 0), 0);
      turns.set(value, latest + Number(isMove));
      if (isMove) wanted.add(value.sources[0].base);
    }
    let rest = [...wanted]
      .filter((value) => !isInput(value))
      .sort((a, b) => Number(turns.get(a)) - Number(turns.get(b)));
    while (rest.length > 0) {
      const [first] = rest;
      const belongs = (value: Value): boolean => value.device === first.device && turns.get(value) === turns.get(first);
      const own = rest.filter(belongs);
      rest = rest.filter((value) => !belongs(value));
      // Only the last part may overwrite an input, since a later one could still read it.
      const spare = rest.length === 0 ? replaced.filter((placeholder) => !wanted.has(placeholder)) : [];
      this.#parts.push(new Part(first.device, own, new Set(spare), new Set(constants)));
    }
  }

  /**
   * Starts the work, and hands `finish` a function that finds the actual value for each of the outputs. If a device
   * refuses the work, those are lazy, as the plain function's would be, and whoever reads them finds out.
   */
  call<Result>(
    inputs: Inputs,
    binding: Binding,
    finish: (actual: (output: Value) => Value, hasRun: boolean) => Result,
  ): Result {
    const results = new Map<Value, Value>();
    const keep = (value: Value, result: Value): Value => {
      results.set(value, result.retain());
      return result;
    };
    const actual = (value: Value): Value => {
      const known = results.get(value) ?? inputs.get(value);
      if (known) return known;
      const { device, dtype, origin, sources } = value;
      // A constant is its own actual value, also when an update has taken its memory and left it lazy.
      if (!origin || value.storage || origin.op === "TRUST") return value;
      // What else no part computes is a reshape, a move between devices, or another output with one more way to fail.
      const from = origin.op === "RESHAPE" ? [actual(value.base)] : sources.map(actual);
      return keep(
        value,
        origin.op === "DEPEND" && !from[1].isSuspect
          ? from[0]
          : derive(device, dtype, bindOrigin(origin, dtype, binding), from),
      );
    };
    const releaseAll = (): void => {
      for (const value of results.values()) value.release();
      results.clear();
    };
    let hasRun = true;
    try {
      try {
        for (const part of this.#parts) {
          const values = part.run(part.inputs.map(actual), binding);
          for (let i = 0; i < values.length; i++) keep(part.outputs[i], values[i]);
        }
      } catch (error) {
        if (!isRefusal(error)) throw error;
        hasRun = false;
        releaseAll();
        for (const [i, value] of splice(this.#outputs, inputs, binding).entries()) keep(this.#outputs[i], value);
      }
      return finish(actual, hasRun);
    } finally {
      releaseAll();
    }
  }
}
