import type { TensorFunction, UOp } from "@weft/uop";
import { postorder } from "@weft/uop/internal";
import { type Line, type Recipe, recipeOf } from "../lazy/recipe.js";
import type { Origin } from "../lazy/value.js";
import { sizesOf } from "./layout.js";

/** A device's share of a function as a recipe, so that the device caches and generalises its plan as it does any other. */
export function recipeFor({ inputs, outputs }: TensorFunction): Recipe {
  const nodes = postorder([...inputs, ...outputs], ({ src }) => src);
  const numbers = new Map(nodes.map((node, number) => [node, number]));
  const numberOf = (node: UOp): number => numbers.get(node) ?? -1;
  const lines = nodes.map((node): Line => {
    const { op, arg, dtype, src } = node;
    // A cast, since TypeScript does not see that `op` and `arg` go together.
    const origin = op === "INPUT" ? undefined : ({ op, arg } as Origin);
    return { origin, dtype, shape: sizesOf(node), sources: src.map(numberOf), madeBy: undefined };
  });
  return recipeOf(lines, outputs.map(numberOf), []);
}
