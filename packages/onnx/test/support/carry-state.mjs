// Feeds a model its own output 10,000 times, and prints what that took. Kept, the states would take 1.3 GB.
import { loadOnnx } from "@weft/onnx";
import { wasm } from "@weft/runtime-wasm";
import { stats, tensor, zeros } from "@weft/tensor";
import { model, node } from "./build.mjs";

const device = await wasm({ threads: 1 });
const bytes = model({
  inputs: { x: "float32", state: "float32" },
  outputs: { next: "float32" },
  nodes: [node("Add", "state x", "next")],
});
const [loaded, x] = [await loadOnnx(bytes, { device }), tensor(1, { device })];
let state = zeros([2 ** 15], { device });
for (let i = 0; i < 10_000; i++) state = (await loaded.run({ x, state })).next;
console.log(JSON.stringify({ count: (await state.data())[7], ...stats(device) }));
