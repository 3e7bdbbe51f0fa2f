// Programs that try a device of the engine.
import { wgslRenderer } from "@weft/codegen/wgsl";
import { checkBackend } from "@weft/conformance";
import { F, Linear, SGD } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { webgpu } from "@weft/runtime-webgpu";
import { jit, manualSeed, setDefaultDevice, tensor } from "@weft/tensor";

const factories = { wasm: () => wasm({ threads: 1 }), webgpu };

/** The names of the checks that match a pattern, all of which have passed. */
export async function conform(name, pattern, options) {
  const device = await factories[name]();
  const { passed } = await checkBackend(device, { ...options, filter: (check) => new RegExp(pattern).test(check) });
  return passed;
}

/** The losses of a few jitted steps of training. */
export async function train(name) {
  setDefaultDevice(await factories[name]());
  manualSeed(1);
  const layer = new Linear(2, 3);
  const optimizer = new SGD(layer.parameters(), { lr: 0.1 });
  const step = jit((x, labels) => {
    optimizer.zeroGrad();
    const loss = F.crossEntropy(layer.forward(x), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  const losses = [];
  for (let i = 0; i < 4; i++)
    losses.push(
      await step(
        tensor([
          [1, 2],
          [3, -4],
        ]),
        tensor([0, 2], { dtype: "int32" }),
      ).item(),
    );
  return losses;
}

/** What WebGPU makes of bools and floats that go through float16, and the error for a shader that is no WGSL. */
export async function quirks() {
  const device = await webgpu();
  const x = tensor([0.1, 2049, -3, 0, 1], { device });
  const sound = wgslRenderer();
  const render = (program) => ({ ...sound.render(program), source: "fn f() { oops(); }" });
  const faulty = await webgpu({ device: device.gpuDevice, renderer: { ...sound, render } });
  return {
    rounded: await x.to("float16").to("float32").toArray(),
    flags: await x.gt(0).to("float16").toArray(),
    error: await tensor([1], { device: faulty }).neg().data().then(String, String),
  };
}
