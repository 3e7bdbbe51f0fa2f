// Takes logarithms with WGSL's own `log`, which is shorter than weft's polynomial and less accurate near 1.
import type { Target } from "@weft/codegen";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { checkBackend } from "@weft/conformance";
import { webgpu } from "@weft/runtime-webgpu";
import { inspect, tensor } from "@weft/tensor";

const standard = wgslRenderer();
const { ops, vectors } = standard.target;
// An operation that the target lists is not decomposed, and the renderer prints it as a call of its name.
const target: Target = {
  ...standard.target,
  ops: [...ops, "LOG"],
  vectors: vectors && { ...vectors, ops: [...vectors.ops, "LOG"] },
};
const renderer = { ...standard, target };

const device = await webgpu({ renderer });
const y = tensor([1, 10, 100], { device }).log();
console.log(inspect(y)[0].source);
console.log(await y.toArray());

const { passed } = await checkBackend(device, { filter: (name) => /^(vector )?operations: float32/.test(name) });
console.log(`passed: ${passed.join("; ")}`);
device.destroy();
