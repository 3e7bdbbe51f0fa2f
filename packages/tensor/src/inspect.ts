import { printProgram, type Renderer } from "@weft/codegen";
import { heldBy } from "./cell.js";
import { graphOf } from "./lazy/graph.js";
import { withoutGuards } from "./lazy/guards.js";
import { isInput, upstream, writeRecipe } from "./lazy/recipe.js";
import { assertNoExtra, readOptions } from "./ops/arguments.js";
import { compile } from "./plan/compile.js";
import { KernelCache } from "./plan/kernels.js";
import { unpackKernel } from "./plan/packaging.js";
import type { Tensor } from "./tensor.js";

/** A kernel as a renderer writes it or, if that is no text, as a listing. */
export interface InspectedKernel {
  readonly name: string;
  readonly source: string;
}

/** The kernels that would compute a tensor, in order, without running them. They are planned for `renderer`. */
export function inspect(tensor: Tensor, options: { readonly renderer?: Renderer } = {}): InspectedKernel[] {
  assertNoExtra("inspect", arguments, 2);
  const { base } = heldBy(tensor, "inspect");
  if (isInput(base)) return [];
  const { renderer = base.device.renderer } = readOptions("inspect", options, ["renderer"]);
  const { recipe } = writeRecipe(upstream([base]), [base]);
  const { steps } = compile(graphOf(withoutGuards(recipe)).graph, new KernelCache(renderer, true));
  return steps.map(({ kernel }) => {
    const { code, program } = unpackKernel(kernel);
    return { name: program.name, source: code.source ?? printProgram(program) };
  });
}
