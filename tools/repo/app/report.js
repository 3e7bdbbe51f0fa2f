// What a user's app does with weft, and what came of it. src/bundlers.mjs puts kernels.js beside this file.
import { SGD } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { webgl } from "@weft/runtime-webgl";
import { webgpu } from "@weft/runtime-webgpu";
import { jit, tensor } from "@weft/tensor";
import { meets, witness } from "./kernels.js";

/** The first two losses of a least-squares fit. */
async function train(device) {
  const matrix = (values, options) => tensor(values, { shape: [2, values.length / 2], device, ...options });
  const weight = matrix([0, 0], { requiresGrad: true });
  const optimizer = new SGD([weight], { lr: 1 / 64 });
  const step = jit((x, y) => {
    optimizer.zeroGrad();
    const loss = x.matmul(weight).sub(y).square().sum();
    loss.backward();
    optimizer.step();
    return loss;
  });
  const [x, y] = [matrix([1, 2, 3, 4]), matrix([1, 2])];
  return [await step(x, y).item(), await step(x, y).item()];
}

/** The losses on each device, whether two threads met within so many launches, and what the policy blocked. */
export async function report(attempts) {
  const blocked = [];
  addEventListener("securitypolicyviolation", ({ blockedURI }) => blocked.push(blockedURI));
  // The first is the default device.
  const devices = [undefined, await wasm({ threads: 2 }), await webgpu(), await webgl()];
  const losses = {};
  for (const device of devices) losses[device?.name ?? "default"] = await train(device);
  return { losses, threads: await meets(devices[1], witness(devices[1]), attempts), blocked };
}
