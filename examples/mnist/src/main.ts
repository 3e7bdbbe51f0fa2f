// Trains a small convolutional network on MNIST, and tests it on images that it has not seen.
import { Adam, Conv2d, F, Linear, Module } from "@weft/nn";
import { jit, manualSeed, noGrad, rand, type Tensor } from "@weft/tensor";
import { Mnist } from "./data.js";
import { readOptions } from "./options.js";
import { startProgress } from "./progress.js";

const EPOCHS = 2;
const BATCH_SIZE = 60;
const TEST_BATCH_SIZE = 250;
const LEARNING_RATE = 4e-3;

class Net extends Module {
  conv1 = new Conv2d(1, 8, 5);
  conv2 = new Conv2d(8, 16, 5);
  fc1 = new Linear(16 * 4 * 4, 128);
  fc2 = new Linear(128, 10);

  forward(x: Tensor): Tensor {
    x = F.maxPool2d(F.relu(this.conv1.forward(x)), 2);
    x = F.maxPool2d(F.relu(this.conv2.forward(x)), 2);
    x = F.relu(this.fc1.forward(x.flatten(1)));
    return this.fc2.forward(x);
  }
}

const { steps } = await readOptions();
manualSeed(1);
const trainSet = new Mnist("train");
const testSet = new Mnist("t10k");
const model = new Net();
const optimizer = new Adam(model.parameters(), { lr: LEARNING_RATE });

const trainStep = jit((images: Tensor, labels: Tensor) => {
  optimizer.zeroGrad();
  const loss = F.crossEntropy(model.forward(images), labels);
  loss.backward();
  optimizer.step();
  return loss;
});

const countCorrect = jit((images: Tensor, labels: Tensor) =>
  noGrad(() => model.forward(images).argmax(1).eq(labels).sum()),
);

model.train();
if (steps) {
  let step = 0;
  for (const [images, labels] of trainSet.batches(BATCH_SIZE)) {
    console.log(`step ${++step}: loss ${(await trainStep(images, labels).item()).toFixed(6)}`);
    if (step === steps) break;
  }
  process.exit();
}

let seen = 0;
for (let epoch = 1; epoch <= EPOCHS; epoch++) {
  const progress = startProgress(`epoch ${epoch}/${EPOCHS}`, trainSet.length);
  const shuffle = await rand([trainSet.length]).data();
  let recentLoss: number | undefined;
  for (const [images, labels] of trainSet.batches(BATCH_SIZE, shuffle)) {
    optimizer.lr = LEARNING_RATE * (1 - seen / (EPOCHS * trainSet.length));
    const loss = await trainStep(images, labels).item();
    recentLoss = 0.98 * (recentLoss ?? loss) + 0.02 * loss;
    seen += labels.numel();
    progress.increment(labels.numel(), { loss: recentLoss.toFixed(4) });
  }
  progress.stop();
}

model.eval();
let correct = 0;
for (const [images, labels] of testSet.batches(TEST_BATCH_SIZE)) correct += await countCorrect(images, labels).item();
console.log(`${correct} of ${testSet.length} test images correct`);
console.log(`test accuracy: ${((100 * correct) / testSet.length).toFixed(2)}%`);
