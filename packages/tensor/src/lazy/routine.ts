// Finds the plan for a recipe. A plan is first made for the recipe's own constants; when the same recipe comes again
// with others, those that changed become parameters.
import type { Device } from "@weft/codegen";
import { schedule } from "@weft/schedule";
import { perDevice } from "../device/devices.js";
import { Executable } from "../device/executable.js";
import { RecentMap } from "../device/recent.js";
import { Storage } from "../device/storage.js";
import { faultsOf } from "./faults.js";
import { graphOf, knobName, type Recipe } from "./recipe.js";

/** Computes a recipe's outputs from its inputs. */
export type Routine = (inputs: readonly Storage[]) => Storage[];

interface CachedPlan {
  readonly recipe: Recipe;
  readonly varying: ReadonlySet<number>;
  readonly executable: Executable;
}

const PLANS_KEPT = 256;
const cacheOf = /* @__PURE__ */ perDevice(() => new RecentMap<string, CachedPlan>(PLANS_KEPT));

function planFor(device: Device, recipe: Recipe): CachedPlan {
  const cache = cacheOf(device);
  const known = cache.get(recipe.key);
  const varying = new Set(known?.varying);
  known?.recipe.knobs.forEach((value, knob) => {
    if (!Object.is(value, recipe.knobs[knob])) varying.add(knob);
  });
  if (known?.varying.size === varying.size) return known;

  const executable = new Executable(device, schedule(graphOf(recipe, varying), device.renderer.target));
  const made = { recipe, varying, executable };
  cache.set(recipe.key, made);
  return made;
}

/** The routine that runs a recipe on a device. */
export function routineFor(device: Device, recipe: Recipe): Routine {
  const plan = planFor(device, recipe);
  const variables = Object.fromEntries([...plan.varying].map((knob) => [knobName(knob), recipe.knobs[knob]]));
  return (inputs) => {
    const outputs = plan.executable.run(
      inputs.map(({ allocation }) => allocation),
      variables,
    );
    const flags = outputs.splice(plan.recipe.outputs.length);
    const faults = faultsOf(plan.recipe, inputs, flags);
    return outputs.map((allocation, i) => new Storage(allocation, faults[i]));
  };
}
