// Trains a small network in Python, with autograd and jit, to tell the inside of a circle from the outside.
import { Adam, F, Linear, Sequential, Tanh } from "@weft/nn";
import { jit, manualSeed, rand, setDefaultDevice } from "@weft/tensor";
import { python } from "./dist/python.js";

const device = await python();
setDefaultDevice(device);
manualSeed(1);

const points = await rand([64, 2]).mul(2).sub(1).realize();
const labels = await points.mul(points).sum(1).lt(0.6).to("int32").realize();
const model = new Sequential(new Linear(2, 8), new Tanh(), new Linear(8, 2));
const optimizer = new Adam(model.parameters(), { lr: 0.1 });

const step = jit((x, y) => {
  optimizer.zeroGrad();
  const loss = F.crossEntropy(model.forward(x), y);
  loss.backward();
  optimizer.step();
  return loss;
});

for (let count = 0; count <= 60; count++) {
  const loss = await step(points, labels).item();
  if (count % 20 === 0) console.log(`step ${count}: loss ${loss.toFixed(2)}`);
}
console.log(`${await model.forward(points).argmax(1).eq(labels).sum().item()} of 64 points are right`);
device.destroy();
