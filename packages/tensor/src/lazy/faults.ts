// Carries a failed index check to every result that was computed from it, and to no other.
import { type Allocation, download, type Fault, free, type Storage } from "../device/storage.js";
import { IndexError } from "../errors.js";
import type { Recipe } from "./recipe.js";

// For each output, a bit for each input and then for each check that it depends on.
const dependencies = /* @__PURE__ */ new WeakMap<Recipe, bigint[]>();

function dependenciesOf(recipe: Recipe, inputCount: number): bigint[] {
  let known = dependencies.get(recipe);
  if (!known) {
    const sets: bigint[] = [];
    let [input, check] = [0, inputCount];
    for (const { origin, sources } of recipe.lines) {
      const own = !origin ? 1n << BigInt(input++) : origin.op === "CHECK" ? 1n << BigInt(check++) : 0n;
      sets.push(origin?.op === "TRUST" ? 0n : sources.reduce((set, source) => set | sets[source], own));
    }
    known = recipe.outputs.map((line) => sets[line]);
    dependencies.set(recipe, known);
  }
  return known;
}

function readFlag(flag: Allocation, message: unknown): Fault {
  const raised = download(flag);
  free(flag);
  return raised.then(
    (data) => (typeof message === "function" ? message(data) : data[0] ? new IndexError(String(message)) : undefined),
    (error: Error) => error,
  );
}

/** The fault of each of a run's outputs, or nothing if there can be none. It frees the flags. */
export function faultsOf(recipe: Recipe, inputs: readonly Storage[], flags: Allocation[]): (Fault | undefined)[] {
  if (flags.length === 0 && inputs.every(({ fault }) => !fault)) return [];
  const messages = recipe.checks.map((line) => recipe.lines[line].origin?.arg);
  const causes = [...inputs.map(({ fault }) => fault), ...flags.map((flag, i) => readFlag(flag, messages[i]))];
  const open = causes.flatMap((fault, bit) => (fault ? [{ fault, bit: 1n << BigInt(bit) }] : []));
  const openBits = open.reduce((bits, { bit }) => bits | bit, 0n);

  // The weights of a model all depend on the same checks, and so share one promise.
  const shared = new Map<bigint, Fault>();
  return dependenciesOf(recipe, inputs.length).map((set) => {
    const relevant = set & openBits;
    if (relevant !== 0n && !shared.has(relevant)) {
      const faults = new Set(open.filter(({ bit }) => relevant & bit).map(({ fault }) => fault));
      shared.set(
        relevant,
        Promise.all(faults).then((errors) => errors.find(Boolean)),
      );
    }
    return shared.get(relevant);
  });
}
