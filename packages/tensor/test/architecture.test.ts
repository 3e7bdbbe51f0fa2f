import { readFileSync } from "node:fs";
import { wasmRenderer } from "@weft/codegen/wasm";
import { schedule } from "@weft/schedule";
import { inspect, tensor } from "@weft/tensor";
import { print } from "@weft/uop";
import { expect, test } from "vitest";
import { planLoops } from "../../codegen/dist/planners/plan.js";
import { graphOf } from "../dist/lazy/graph.js";
import { upstream, writeRecipe } from "../dist/lazy/recipe.js";

test("the architecture page shows what the compiler makes at each level", () => {
  const [x, w] = [
    tensor(new Float32Array(200), { shape: [2, 100] }),
    tensor(new Float32Array(800), { shape: [100, 8] }),
  ];
  const y = x.matmul(w).relu();
  const roots = [y.cell.value];
  const { graph } = graphOf(writeRecipe(upstream(roots), roots).recipe);
  const { target } = wasmRenderer();
  const [{ kernel }] = schedule(graph, target).steps;
  const transforms = planLoops(kernel.root, target).map((transform) => JSON.stringify(transform));

  const page = readFileSync(new URL("../../../docs/architecture.md", import.meta.url), "utf8");
  const listings = [...page.matchAll(/```text\n(.*?)\n```/gs)].map(([, listing]) => listing);
  expect(listings).toEqual([
    print(graph.outputs[0]),
    print(kernel.root),
    transforms.join("\n"),
    inspect(y)[0].source.trim(),
  ]);
});
