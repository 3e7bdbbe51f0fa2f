// Compiles one small program, which has a weight to pack, a size that varies, and a custom kernel.
// As a script it first does other work, and then prints the plans.
import { fileURLToPath } from "node:url";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { customKernel, tensor } from "@weft/tensor";
import { graphOf } from "../../dist/lazy/graph.js";
import { upstream, writeRecipe } from "../../dist/lazy/recipe.js";
import { compile } from "../../dist/plan/compile.js";
import { KernelCache } from "../../dist/plan/kernels.js";

const adding = (amount) =>
  customKernel({
    define(k, x) {
      const out = k.output(x.shape, x.dtype);
      k.grid(x.shape);
      out.store(k.workgroup, x.load(k.workgroup).add(amount));
      return out;
    },
  });

export const pattern = (length) => Float32Array.from({ length }, (_, i) => (i % 5) - 2);

/** The results for inputs of a given length, and the data of those inputs. */
export function program(length) {
  const data = [pattern(64 * 256), pattern(256 * 256), pattern(length)];
  const [x, w, v] = [[64, 256], [256, 256], [length]].map((shape, i) => tensor(data[i], { shape }));
  return { data, results: [adding(1)(x.matmul(w.transpose(0, 1)).sum(1)), v.slice([0, null, 2]).cumsum(0)] };
}

function recipeFor(length) {
  const roots = program(length).results.map(({ cell }) => cell.value);
  return writeRecipe(upstream(roots), roots).recipe;
}

/** The plan for any length, and its variables for one. */
export function planFor(renderer, length = 9) {
  const { graph, parameters } = graphOf(recipeFor(9), [recipeFor(14).knobs]);
  const plan = compile(graph, new KernelCache(renderer), { constants: [1], mostPackedBytes: 2 ** 30 });
  return { plan, variables: parameters.match(recipeFor(length).knobs) };
}

export const renderers = [wasmRenderer(), wgslRenderer()];

export const plansAsText = () => JSON.stringify(renderers.map((renderer) => planFor(renderer).plan));

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await adding(2)(tensor([1, 2, 3]).exp()).data();
  process.stdout.write(plansAsText());
}
