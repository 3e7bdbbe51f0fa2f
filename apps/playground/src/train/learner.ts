// The network and its training: all of the weft code that the Train view runs.
import { Adam, Conv2d, F, Flatten, Linear, MaxPool2d, ReLU, Sequential } from "@weft/nn";
import { jit, manualSeed, noGrad, type Tensor } from "@weft/tensor";
import { randomLcg } from "d3-random";
import { distort, type Example, imagesOf, labelsOf, pick } from "./mnist.js";

const BATCH_SIZE = 32;
const LEARNING_RATE = 5e-3;
// The rate has halved after so many steps.
const DECAY_STEPS = 300;
const TEST_BATCH_SIZE = 100;

/** A network with new weights, on the default device. Each has the same seeds, so that devices can be compared. */
export class Learner {
  /** How many steps it has taken. */
  steps = 0;
  readonly #random = randomLcg(1);
  readonly #optimizer: Adam;
  readonly #step: (images: Tensor, labels: Tensor) => Tensor;
  readonly #odds: (images: Tensor) => Tensor;

  constructor() {
    manualSeed(1);
    const model = new Sequential(
      ...[new Conv2d(1, 8, 5), new ReLU(), new MaxPool2d(2)],
      ...[new Conv2d(8, 16, 5), new ReLU(), new MaxPool2d(2)],
      ...[new Flatten(), new Linear(16 * 4 * 4, 64), new ReLU(), new Linear(64, 10)],
    );
    const logits = (images: Tensor): Tensor => model.forward(images.mul(1 / 128));
    this.#optimizer = new Adam(model.parameters(), { lr: LEARNING_RATE });
    this.#odds = jit((images: Tensor) => noGrad(() => logits(images).softmax(1)));
    this.#step = jit((images: Tensor, labels: Tensor) => {
      this.#optimizer.zeroGrad();
      const loss = F.crossEntropy(logits(images), labels);
      loss.backward();
      this.#optimizer.step();
      return loss;
    });
  }

  /** Takes one step on a batch of the examples, and gives its loss. */
  learn(examples: readonly Example[]): Promise<number> {
    const batch = Array.from({ length: BATCH_SIZE }, () => distort(pick(examples, this.#random), this.#random));
    this.#optimizer.lr = LEARNING_RATE / (1 + this.steps++ / DECAY_STEPS);
    return this.#step(imagesOf(batch), labelsOf(batch)).item();
  }

  /** The probability of each digit, for one image. */
  async predict(pixels: Uint8Array): Promise<number[]> {
    return [...(await this.#odds(imagesOf([{ pixels }])).data())].map(Number);
  }

  /** The share of the examples that it reads rightly. */
  async test(examples: readonly Example[]): Promise<number> {
    let right = 0;
    for (let start = 0; start < examples.length; start += TEST_BATCH_SIZE) {
      const batch = examples.slice(start, start + TEST_BATCH_SIZE);
      right += await this.#odds(imagesOf(batch)).argmax(1).eq(labelsOf(batch)).sum().item();
    }
    return right / examples.length;
  }
}
