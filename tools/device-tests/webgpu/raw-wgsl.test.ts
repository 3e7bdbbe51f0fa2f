import { customKernel, inspect, jit, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile } from "../support/device.js";

const device = await deviceForFile();

const source = `
struct Parameters { zero: u32, factor: f32, count: u32 }
@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<storage, read_write> positive: atomic<u32>;

@compute @workgroup_size(64)
fn scale(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= parameters.count) { return; }
  y[id.x] = x[id.x] * parameters.factor;
  if (x[id.x] > 0) { atomicAdd(&positive, 1u); }
}`;

const scale = customKernel({
  name: "scale",
  define(k, x, factor) {
    k.parameter(factor, "float32");
    k.parameter(x.length, "uint32");
    k.grid([Math.ceil(x.length / 64)]);
    k.wgsl(source, { entryPoint: "scale" });
    return [k.output(x.shape, "float32"), k.output([], "uint32", { fill: 0 })];
  },
  backward: ({ args: [, factor] }, grad) => scale(grad, factor)[0],
});

test("a kernel in WGSL has parameters, several outputs and a gradient, under jit", async () => {
  const data = Array.from({ length: 100 }, (_, i) => i - 30);
  const x = tensor(data, { device, requiresGrad: true });
  const step = jit((input) => {
    input.grad = null;
    const [y, positive] = scale(input.add(1), 3);
    y.square().sum().backward();
    return positive;
  });
  for (let turn = 0; turn < 2; turn++) {
    expect(await step(x).item()).toBe(70);
    expect([...(await x.grad.data())]).toEqual(data.map((value) => 18 * (value + 1)));
  }
  expect(inspect(scale(x, 2)[0]).at(-1).source).toBe(source);
});

test("WGSL that does not compile rejects with the compiler's message, and spoils nothing else", async () => {
  const broken = customKernel({
    name: "broken",
    define(k, x) {
      k.grid([1]);
      k.wgsl("@compute @workgroup_size(1) fn main() { misspelt(); }");
      return k.output(x.shape, x.dtype);
    },
  });
  const x = tensor([1], { device });
  await expect(broken(x).data()).rejects.toThrow(/cannot compile broken[\s\S]*misspelt/);
  expect(await x.add(1).item()).toBe(2);
});
