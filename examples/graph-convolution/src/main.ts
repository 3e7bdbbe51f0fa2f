// Trains a two-layer graph convolutional network to find each node's community, from the labels of a few nodes.
import { Adam, F, Linear, Module } from "@weft/nn";
import type { SparseMatrix } from "@weft/sparse";
import { jit, manualSeed, noGrad, type Tensor } from "@weft/tensor";
import { COMMUNITIES, FEATURES, NODES, randomGraph } from "./graph.js";

const HIDDEN = 16;
const LABELLED = 500;
const STEPS = 60;

class Network extends Module {
  first = new Linear(FEATURES, HIDDEN);
  second = new Linear(HIDDEN, COMMUNITIES);

  forward(adjacency: SparseMatrix, features: Tensor): Tensor {
    const hidden = adjacency.matmul(this.first.forward(features)).relu();
    return adjacency.matmul(this.second.forward(hidden));
  }
}

manualSeed(1);
const { adjacency, features, labels } = randomGraph();
console.log(String(adjacency));

const model = new Network();
const optimizer = new Adam(model.parameters(), { lr: 0.02 });
const trainStep = jit(() => {
  optimizer.zeroGrad();
  const scores = model.forward(adjacency, features);
  const loss = F.crossEntropy(scores.narrow(0, 0, LABELLED), labels.narrow(0, 0, LABELLED));
  loss.backward();
  optimizer.step();
  return loss;
});

for (let step = 1; step <= STEPS; step++) {
  const loss = await trainStep().item();
  if (step === 1 || step % 10 === 0) console.log(`step ${step}: loss ${loss.toFixed(4)}`);
}

const isRight = noGrad(() => model.forward(adjacency, features).argmax(1).eq(labels));
const right = await isRight
  .narrow(0, LABELLED, NODES - LABELLED)
  .sum()
  .item();
console.log(`accuracy on the unlabelled nodes: ${((100 * right) / (NODES - LABELLED)).toFixed(1)}%`);
