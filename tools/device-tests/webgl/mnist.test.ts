// The network, data and optimizer of examples/mnist, which as a command cannot run in a page.
import { Adam, Conv2d, F, Linear } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { jit, manualSeed, setDefaultDevice, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile, isFull } from "../support/device.ts";

const [STEPS, BATCH, PIXELS] = [isFull ? 20 : 3, 60, 28 * 28];
const gpu = await deviceForFile();

async function readIdx(url, header, length) {
  const response = await fetch(url, { headers: { range: `bytes=${header}-${header + length - 1}` } });
  expect(response.status).toBe(206);
  return new Uint8Array(await response.arrayBuffer());
}

async function firstLosses(device, pixels, digits) {
  setDefaultDevice(device);
  manualSeed(1);
  const layers = [new Conv2d(1, 8, 5), new Conv2d(8, 16, 5), new Linear(256, 128), new Linear(128, 10)];
  const [conv1, conv2, fc1, fc2] = layers;
  const optimizer = new Adam(
    layers.flatMap((layer) => layer.parameters()),
    { lr: 4e-3 },
  );
  const step = jit((images, labels) => {
    optimizer.zeroGrad();
    const features = [conv1, conv2].reduce((x, conv) => F.maxPool2d(conv.forward(x).relu(), 2), images);
    const loss = F.crossEntropy(fc2.forward(fc1.forward(features.flatten(1)).relu()), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  const losses = [];
  for (let at = 0; at < STEPS * BATCH; at += BATCH) {
    const images = Float32Array.from(
      pixels.subarray(at * PIXELS, (at + BATCH) * PIXELS),
      (x) => (x / 255 - 0.1307) / 0.3081,
    );
    const labels = Int32Array.from(digits.subarray(at, at + BATCH));
    losses.push(await step(tensor(images, { shape: [BATCH, 1, 28, 28] }), tensor(labels)).item());
  }
  return losses;
}

test(`the first ${STEPS} MNIST losses match Wasm's`, async () => {
  const data = [
    await readIdx("/train-images-idx3-ubyte", 16, STEPS * BATCH * PIXELS),
    await readIdx("/train-labels-idx1-ubyte", 8, STEPS * BATCH),
  ];
  const wanted = await firstLosses(await wasm({ threads: 1 }), ...data);
  expect(wanted.at(-1)).toBeLessThan(wanted[0]);
  expect(await firstLosses(gpu, ...data)).toEqual(wanted.map((loss) => expect.closeTo(loss, 3)));
});
