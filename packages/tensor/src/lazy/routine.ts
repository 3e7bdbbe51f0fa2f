// Finds the plan for a recipe. A plan is first made for the recipe's own sizes and constants. When the same recipe
// comes again with others, those that changed become parameters.
import type { Device, Target } from "@weft/codegen";
import type { Scalar } from "@weft/dtype";
import { type Graph, type Plan, schedule } from "@weft/schedule";
import type { UOp } from "@weft/uop";
import { perDevice } from "../device/devices.js";
import { Executable, type Variables } from "../device/executable.js";
import { substitute } from "../device/hooks.js";
import { RecentMap } from "../device/recent.js";
import { Storage } from "../device/storage.js";
import { type Errors, faultsOf } from "./faults.js";
import { graphOf } from "./graph.js";
import { type Suspects, withoutGuards } from "./guards.js";
import type { Parameters } from "./parameters.js";
import type { Recipe } from "./recipe.js";

/**
 * Computes a recipe's outputs from its inputs, and from a flag for each distinct suspect among them. An input that it
 * may overwrite can come back as an output's memory.
 */
export type Routine = (inputs: readonly Storage[], flags?: readonly Storage[]) => Storage[];

/** Lets one output of a recipe be computed in the memory of one input. Both are positions. */
export interface Donation {
  readonly input: number;
  readonly output: number;
}

/** Text that is the same just for the same donations. */
export const donationKey = (donations: readonly Donation[]): string =>
  donations.map(({ input, output }) => `${input}>${output}`).join();

/** A way to turn graphs into executables. Plans are shared only by strategies of the same key. */
export interface Strategy {
  readonly key: string;
  schedule(graph: Graph, target: Target): Plan;
  /** The executable has a step for each of the plan's, in the same order. */
  build(device: Device, plan: Plan, graph: Graph): Executable;
}

/** What an executable was made from: enough to say where its kernels came from, and to make it again with others. */
export interface Source {
  readonly strategy: Strategy;
  readonly recipe: Recipe;
  /** The graph's node for each line of the recipe. */
  readonly nodes: readonly UOp[];
  readonly graph: Graph;
  readonly plan: Plan;
}

const plainly: Strategy = {
  key: "",
  schedule,
  build: (device, plan) => new Executable(device, plan),
};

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
const cacheOf = /* @__PURE__ */ perDevice(() => new RecentMap<string, readonly CachedPlan[]>(RECIPES_KEPT));

function planFor(
  device: Device & Partial<SelfPlanning>,
  recipe: Recipe,
  donations: readonly Donation[],
  strategy: Strategy,
): [Pick<Executable, "run">, Variables] {
  if (device.plan) return [device.plan(recipe, donations), {}];
  const key = `${recipe.key}\n${donationKey(donations)}${strategy.key}`;
  const plans = cacheOf(device).get(key) ?? [];
  for (const { parameters, executable } of plans) {
    const variables = parameters.match(recipe.knobs);
    if (variables) return [executable, variables];
  }
  const {
    graph: bare,
    parameters,
    nodes,
  } = graphOf(
    recipe,
    plans.map(({ knobs }) => knobs),
    // A user's rules must see the program's own constants, whatever ran before.
    device.renderer.target.kernelRules !== undefined,
  );
  const spare = donations.map(({ input }) => bare.inputs[input]);
  const graph = { ...bare, spare, inPlace: donations.map(({ output }) => output) };
  const plan = strategy.schedule(graph, device.renderer.target);
  const executable = strategy.build(device, plan, graph);
  executable.source = { strategy, recipe, nodes, graph, plan };
  // The first plan is the specialised one, and stays.
  const kept = plans.length < PLANS_KEPT_FOR_EACH ? plans : plans.toSpliced(1, 1);
  cacheOf(device).set(key, [...kept, { knobs: recipe.knobs, parameters, executable }]);
  const variables = parameters.match(recipe.knobs);
  if (!variables) throw new Error("weft bug: a plan does not fit the recipe that it was made for");
  return [executable, variables];
}

/** What a routine is made for, beyond its recipe. */
export interface RoutineOptions {
  readonly donations?: readonly Donation[];
  readonly suspects?: Suspects;
  readonly strategy?: Strategy;
  /** Left out, each run's checks are new ones. */
  readonly errors?: Errors;
}

/** The routine that runs a recipe on a device. */
export function routineFor(device: Device, recipe: Recipe, options: RoutineOptions = {}): Routine {
  const { donations = [], suspects, strategy = plainly, errors } = options;
  const [executable, variables] = planFor(device, withoutGuards(recipe, suspects), donations, strategy);
  return (inputs, flags = []) => {
    const given = [...inputs, ...flags].map(({ allocation }) => allocation);
    const outputs = (substitute?.(executable) ?? executable).run(given, variables);
    const reports = outputs.splice(recipe.outputs.length);
    const faults = faultsOf(recipe, inputs, reports, errors);
    for (const { input, output } of donations) if (outputs[output] === given[input]) inputs[input].surrender();
    return outputs.map((allocation, i) => new Storage(allocation, faults[i]));
  };
}
