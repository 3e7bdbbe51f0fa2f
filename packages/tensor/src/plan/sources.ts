// The recipe behind a plan, by which a profile says which of the user's ops each kernel came from.
import type { Graph } from "@weft/schedule";
import type { UOp } from "@weft/uop";
import type { Recipe } from "../lazy/recipe.js";

/** For each graph that a recipe gave, that recipe, and the graph's node for each of its lines. */
export const sources = /* @__PURE__ */ new WeakMap<
  Graph,
  { readonly recipe: Recipe; readonly nodes: readonly UOp[] }
>();
