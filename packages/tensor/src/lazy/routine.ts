// Finds the plan for a recipe. A plan is first made for the recipe's own sizes and constants. When the same recipe
// comes again with others, those that changed become parameters.

import type { Device } from "@weft/codegen";
import { valueOfSize } from "@weft/codegen/internal";
import type { Scalar } from "@weft/dtype";
import type { CompiledPlan } from "@weft/run/internal";
import type { Variables } from "@weft/runtime/internal";
import type { Graph, Plan } from "@weft/schedule";
import { assertFits, perDevice } from "../device/devices.js";
import { Executable } from "../device/executable.js";
import { RecentMap } from "../device/recent.js";
import { Storage } from "../device/storage.js";
import { type Binding, NO_DIMS } from "../dim/binding.js";
import { type CompileOptions, compile } from "../plan/compile.js";
import { type KernelCache, kernelsOf } from "../plan/kernels.js";
import { sources } from "../plan/sources.js";
import { currentObserver } from "../profile/observer.js";
import { tuned } from "../tuning/choices.js";
import { type Errors, faultsOf } from "./faults.js";
import { graphOf } from "./graph.js";
import { type Suspects, withoutGuards } from "./guards.js";
import type { Parameters } from "./parameters.js";
import type { Recipe } from "./recipe.js";

/**
 * Computes a recipe's outputs from its inputs, and from a flag for each distinct suspect among them. An input that it
 * may overwrite can come back as an output's memory.
 */
export type Routine = (inputs: readonly Storage[], flags?: readonly Storage[], binding?: Binding) => Storage[];

/** Lets one output of a recipe be computed in the memory of one input. Both are positions. */
export interface Donation {
  readonly input: number;
  readonly output: number;
}

/** Text that is the same just for the same donations. */
export const donationKey = (donations: readonly Donation[]): string =>
  donations.map(({ input, output }) => `${input}>${output}`).join();

/** A device that has no kernels of its own, and so makes its own plans: a mesh. */
export interface SelfPlanning extends Device {
  plan(recipe: Recipe, donations: readonly Donation[]): Pick<Executable, "run">;
}

interface CachedPlan {
  /** Those of the recipe that it was made for. */
  readonly knobs: readonly Scalar[];
  readonly parameters: Parameters;
  readonly executable: Executable;
}

const RECIPES_KEPT = 256;
const PLANS_KEPT_FOR_EACH = 8;
// Packing doubles the memory of weights, which a model near its device's limit cannot afford.
const MOST_PACKED_SHARE = 1 / 4;
const cacheOf = /* @__PURE__ */ perDevice(() => new RecentMap<string, readonly CachedPlan[]>(RECIPES_KEPT));

const withDonations = (graph: Graph, donations: readonly Donation[]): Graph => ({
  ...graph,
  spare: donations.map(({ input }) => graph.inputs[input]),
  inPlace: donations.map(({ output }) => output),
});

/** The plan for just a recipe's own sizes and constants, on inputs that have not failed. No device keeps it. */
export const compileRecipe = (
  recipe: Recipe,
  donations: readonly Donation[],
  kernels: KernelCache,
  options: CompileOptions,
): CompiledPlan => compile(withDonations(graphOf(withoutGuards(recipe)).graph, donations), kernels, options);

function planFor(
  device: Device & Partial<SelfPlanning>,
  recipe: Recipe,
  { donations = [], constants, binding = NO_DIMS }: RoutineOptions,
): [Pick<Executable, "run">, Variables] {
  if (device.plan) return [device.plan(recipe, donations), {}];
  const key = `${recipe.key}\n${donationKey(donations)} ${constants}`;
  const plans = cacheOf(device).get(key) ?? [];
  for (const { parameters, executable } of plans) {
    const variables = parameters.match(recipe.knobs);
    if (variables) return [executable, variables];
  }
  // A user's rules must see the program's own constants whatever ran before, and on tensors its sizes too.
  const { target } = device.renderer;
  const others = target.tensorRules ? [] : plans.map(({ knobs }) => knobs);
  const { graph: bare, parameters, nodes } = graphOf(recipe, others, target);
  const graph = withDonations(bare, donations);
  sources.set(graph, { recipe, nodes });
  const variables = parameters.match(recipe.knobs);
  if (!variables) throw new Error("weft bug: a plan does not fit the recipe that it was made for");
  const admit = ({ buffers }: Plan): void => {
    for (const { dtype, length } of buffers)
      assertFits(device, dtype, valueOfSize(length, { ...variables, ...binding.variables }), "realize");
  };
  const mostPackedBytes = MOST_PACKED_SHARE * device.runtime.maxBufferBytes;
  const executable = new Executable(device, compile(graph, kernelsOf(device), { constants, mostPackedBytes, admit }));
  // The first plan is the specialised one, and stays.
  const kept = plans.length < PLANS_KEPT_FOR_EACH ? plans : plans.toSpliced(1, 1);
  cacheOf(device).set(key, [...kept, { knobs: recipe.knobs, parameters, executable }]);
  return [executable, variables];
}

/** What a routine is made for, beyond its recipe. */
export interface RoutineOptions {
  readonly donations?: readonly Donation[];
  readonly suspects?: Suspects;
  /** Set if it will run many times: the positions of the inputs that seldom change. */
  readonly constants?: readonly number[];
  /** Left out, each run's checks are new ones. */
  readonly errors?: Errors;
  /** The dynamic sizes of its first run, if the recipe has any. */
  readonly binding?: Binding;
}

/** The routine that runs a recipe on a device. */
export function routineFor(device: Device, recipe: Recipe, options: RoutineOptions = {}): Routine {
  const { donations = [], suspects, errors } = options;
  const [executable, parameters] = planFor(device, withoutGuards(recipe, suspects), options);
  return (inputs, flags = [], binding = NO_DIMS) => {
    const variables = binding.isEmpty ? parameters : Object.assign({}, parameters, binding.variables);
    const given = inputs.concat(flags).map(({ allocation }) => allocation);
    const chosen = executable instanceof Executable ? tuned(executable) : executable;
    const outputs = chosen.run(given, variables, currentObserver());
    const reports = outputs.splice(recipe.outputs.length);
    const faults = faultsOf(recipe, inputs, reports, errors, binding);
    const results = new Array<Storage>(outputs.length);
    for (const { input, output } of donations)
      if (outputs[output] === given[input]) results[output] = inputs[input].surrender(faults[output]);
    for (let i = 0; i < outputs.length; i++) results[i] ??= new Storage(outputs[i], faults[i]);
    return results;
  };
}
