// Two changes to a WebGPU device: it takes logarithms with WGSL's own `log`, which is shorter than weft's polynomial and
// less accurate near 1, and it calls `inverseSqrt`, for which weft has no operation.
import { standardLowering } from "@weft/codegen";
import { checkBackend } from "@weft/conformance";
import { dtypes } from "@weft/dtype";
import { assertRules } from "@weft/fuzz";
import { webgpu } from "@weft/runtime-webgpu";
import { inspect, tensor, withRenderer } from "@weft/tensor";
import { intrinsic, rule, UOp, UPat } from "@weft/uop";

const gpu = await webgpu();
const { ops, vectors } = gpu.renderer.target;
// An operation that the target lists is not decomposed, and the printer writes it as a call of its name.
const withLog = withRenderer(gpu, {
  target: { ops: [...ops, "LOG"], vectors: { ops: [...(vectors?.ops ?? []), "LOG"] } },
});

const { float32 } = dtypes;
// WGSL's may be 2 ULPs from the true value, and so may this definition, which rounds twice.
const inverseSqrt = intrinsic("inverseSqrt", [float32], (x) => UOp.const(float32, 1).div(x.sqrt()), { ulps: 4 });
const pattern = UPat.const(1).div(UPat.var("x", float32).sqrt());
const rules = [rule("inverse-root", pattern, ({ x }) => inverseSqrt(x), { ulps: 4 })];
await assertRules(rules);

const device = withRenderer(withLog, {
  target: { intrinsics: [inverseSqrt], lowering: standardLowering.withRules(rules) },
});

const x = tensor([1, 10, 100], { device });
for (const y of [x.log(), x.rsqrt()]) {
  console.log(inspect(y)[0].source);
  console.log(await y.toArray());
}

const filter = (name: string): boolean => /^((vector )?operations: float32|intrinsics)/.test(name);
console.log(`passed: ${(await checkBackend(device, { filter })).passed.join("; ")}`);
device.destroy();
