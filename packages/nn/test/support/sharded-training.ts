// Small models that are trained on one device and then on several, from the same start.
import {
  Adam,
  AdamW,
  BatchNorm2d,
  Conv2d,
  clipGradNorm_,
  Dropout,
  Embedding,
  F,
  Flatten,
  GELU,
  LayerNorm,
  Linear,
  MaxPool2d,
  Module,
  MultiheadAttention,
  ReLU,
  Sequential,
  SGD,
  shardModule,
} from "@weft/nn";
import { jit, manualSeed, randint, randn, shard } from "@weft/tensor";
import { expect } from "vitest";

class Block extends Module {
  embedding = new Embedding(11, 8);
  attention = new MultiheadAttention(8, 2, { batchFirst: true });
  norm = new LayerNorm([8]);
  head = new Linear(8, 3);

  forward(tokens) {
    const x = this.embedding.forward(tokens);
    return this.head.forward(this.norm.forward(x.add(this.attention.forward(x, x, x)[0])).mean(1));
  }
}

const mlp = () => new Sequential(new Linear(6, 9), new GELU(), new Linear(9, 3));
const megatron = { "0.weight": 0, "0.bias": 0, "2.weight": 1 };

/** Batches have 7 rows, and hidden layers odd sizes, so that every split is uneven. `dim` is the batch's split. */
export const setups = {
  "data-parallel MLP": { model: mlp, input: () => randn([7, 6]), dim: 0, optimizer: (p) => new Adam(p, { lr: 0.05 }) },
  "tensor-parallel MLP": {
    model: mlp,
    input: () => randn([7, 6]),
    dims: megatron,
    optimizer: (p) => new AdamW(p, { lr: 0.05 }),
  },
  "data-parallel CNN with batch norm and dropout": {
    model: () =>
      new Sequential(
        new Conv2d(1, 3, 3, { padding: 1 }),
        new BatchNorm2d(3),
        new ReLU(),
        new MaxPool2d(2),
        new Flatten(),
        new Dropout({ p: 0.2 }),
        new Linear(12, 3),
      ),
    input: () => randn([7, 1, 4, 4]),
    dim: 0,
    optimizer: (p) => new SGD(p, { lr: 0.1, momentum: 0.9 }),
  },
  "attention with split batches and split weights": {
    model: () => new Block(),
    input: () => randint(0, 11, [7, 4]),
    dim: 0,
    dims: { "embedding.weight": 0, "attention.in_proj_weight": 0, "head.weight": 1 },
    optimizer: (p) => new SGD(p, { lr: 0.3 }),
    clips: true,
  },
};

async function losses({ model: makeModel, input, dim, dims, optimizer: makeOptimizer, clips }, devices, isJitted) {
  manualSeed(1);
  const model = makeModel();
  const optimizer = makeOptimizer(model.parameters());
  if (devices) shardModule(model, devices, { dims });
  const batch = [input(), randint(0, 3, [7])].map((each) => (devices ? shard(each, devices, { dim }) : each));
  const train = (x, y) => {
    optimizer.zeroGrad();
    const loss = F.crossEntropy(model.forward(x), y);
    loss.backward();
    if (clips) clipGradNorm_(model.parameters(), 0.5);
    optimizer.step();
    return loss;
  };
  const step = isJitted ? jit(train) : train;
  const seen = [];
  for (let i = 0; i < 8; i++) {
    if (i === 4) optimizer.lr /= 2;
    seen.push(await step(...batch).item());
  }
  return seen;
}

const alone = new Map();

/** Expects the losses on the devices to fall, and to be those of the default device. */
export async function expectOneDeviceLosses(setup, devices, isJitted) {
  if (!alone.has(setup)) alone.set(setup, await losses(setup, undefined, true));
  const [wanted, got] = [alone.get(setup), await losses(setup, devices, isJitted)];
  expect(wanted.at(-1)).toBeLessThan(0.9 * wanted[0]);
  for (const [i, loss] of got.entries()) expect(loss, `step ${i}`).toBeCloseTo(wanted[i], 4);
}
