// A user who installed only @weft/tensor gives a device another renderer, and reads a kernel in every language.
import { deepStrictEqual, doesNotMatch, match } from "node:assert";
import { printProgram, standardLowering } from "@weft/codegen";
import { cRenderer } from "@weft/codegen/c";
import { glslRenderer } from "@weft/codegen/glsl";
import { mlirRenderer } from "@weft/codegen/mlir";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { wasm } from "@weft/runtime-wasm";
import { inspect, tensor } from "@weft/tensor";

const standard = wasmRenderer();
const listings = [];
const renderer = {
  name: "scalar",
  target: { ...standard.target, vectors: undefined, lowering: standardLowering },
  render(program) {
    listings.push(printProgram(program));
    return standard.render(program);
  },
};
const x = tensor([1, 2, 3, 4, 5, 6, 7, 8], { device: await wasm({ threads: 1, renderer }) });
deepStrictEqual(await x.mul(x).toArray(), [1, 4, 9, 16, 25, 36, 49, 64]);
match(listings.join(), /^kernel /);
doesNotMatch(listings.join(), /float32x4/);

for (const [other, mark] of [
  [wgslRenderer(), /@compute/],
  [glslRenderer(), /#version 300 es/],
  [cRenderer(), /\bvoid\b/],
  [mlirRenderer(), /gpu\.func/],
]) {
  match(inspect(x.relu(), { renderer: other })[0].source, mark);
}
