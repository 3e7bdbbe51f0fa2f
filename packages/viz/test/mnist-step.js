// One training step of the MNIST example's network, on noise.
import { Adam, Conv2d, F, Linear } from "@weft/nn";
import { jit, manualSeed, tensor } from "@weft/tensor";

manualSeed(1);
const layers = [new Conv2d(1, 8, 5), new Conv2d(8, 16, 5), new Linear(16 * 4 * 4, 128), new Linear(128, 10)];
const [conv1, conv2, fc1, fc2] = layers;
const optimizer = new Adam(layers.flatMap((layer) => layer.parameters()));

const step = jit((images, labels) => {
  optimizer.zeroGrad();
  let x = F.maxPool2d(F.relu(conv1.forward(images)), 2);
  x = F.maxPool2d(F.relu(conv2.forward(x)), 2);
  const loss = F.crossEntropy(fc2.forward(F.relu(fc1.forward(x.flatten(1)))), labels);
  loss.backward();
  optimizer.step();
  return loss;
});

const pixels = Float32Array.from({ length: 60 * 28 * 28 }, (_, i) => Math.sin(i) ** 2);
const digits = Int32Array.from({ length: 60 }, (_, i) => i % 10);
console.log(await step(tensor(pixels, { shape: [60, 1, 28, 28] }), tensor(digits)).item());
