// Two small models, trained as PyTorch trained them. models/README.md describes the files.
import { readFileSync } from "node:fs";
import {
  Adam,
  AdamW,
  BatchNorm2d,
  Conv2d,
  Embedding,
  F,
  LayerNorm,
  Linear,
  loadSafetensors,
  Module,
  Sequential,
  SGD,
} from "@weft/nn";
import { jit, noGrad, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

const optimizers = { SGD, Adam, AdamW };

class Cnn extends Module {
  constructor({ channels, width1, width2, classes }) {
    super();
    this.conv1 = new Conv2d(channels, width1, 3, { padding: 1, bias: false });
    this.bn1 = new BatchNorm2d(width1);
    this.conv2 = new Conv2d(width1, width2, 3, { stride: 2, padding: 1 });
    this.fc = new Linear(width2 * 9, classes);
  }

  forward(x) {
    const pooled = F.maxPool2d(this.bn1.forward(this.conv1.forward(x)).relu(), 2);
    return this.fc.forward(this.conv2.forward(pooled).relu().flatten(1));
  }
}

class Block extends Module {
  constructor({ width, heads }) {
    super();
    this.heads = heads;
    this.ln1 = new LayerNorm(width);
    this.qkv = new Linear(width, 3 * width);
    this.proj = new Linear(width, width);
    this.ln2 = new LayerNorm(width);
    this.fc1 = new Linear(width, 4 * width);
    this.fc2 = new Linear(4 * width, width);
  }

  forward(x) {
    const parts = this.qkv.forward(this.ln1.forward(x)).chunk(3, { dim: -1 });
    const [q, k, v] = parts.map((part) => part.reshape([...x.shape.slice(0, 2), this.heads, -1]).transpose(1, 2));
    const mixed = F.scaledDotProductAttention(q, k, v, { isCausal: true }).transpose(1, 2).reshape(x.shape);
    const y = x.add(this.proj.forward(mixed));
    return y.add(this.fc2.forward(F.gelu(this.fc1.forward(this.ln2.forward(y)), { approximate: "tanh" })));
  }
}

class Gpt extends Module {
  constructor({ vocab, context, width, heads, layers }) {
    super();
    this.wte = new Embedding(vocab, width);
    this.wpe = new Embedding(context, width);
    this.blocks = new Sequential(Array.from({ length: layers }, () => new Block({ width, heads })));
    this.ln_f = new LayerNorm(width);
    this.head = new Linear(width, vocab, { bias: false });
  }

  forward(tokens) {
    return this.head.forward(this.ln_f.forward(this.blocks.forward(this.wte.forward(tokens).add(this.wpe.weight))));
  }
}

const read = (file) => readFileSync(new URL(`./models/${file}`, import.meta.url));

function expectClose(label, got, want, { rtol, atol }) {
  expect(got.length, label).toBe(want.length);
  const wrong = [...want].flatMap((value, i) =>
    Math.abs(got[i] - value) <= atol + rtol * Math.abs(value) ? [] : [`[${i}] is ${got[i]}, not ${value}`],
  );
  expect(wrong.slice(0, 5), label).toEqual([]);
}

describe.each([
  ["cnn", Cnn],
  ["gpt", Gpt],
])("%s", (name, Model) => {
  const recorded = JSON.parse(read(`${name}.json`));
  const [input, target] = [recorded.input, recorded.target].map(({ data, ...options }) => tensor(data, options));
  const lossOf = (logits) => F.crossEntropy(logits.flatten(0, -2), target.flatten());

  function load() {
    const model = new Model(recorded.config);
    model.loadStateDict(loadSafetensors(read(recorded.weights)).tensors);
    return model;
  }

  test("has PyTorch's keys, logits and gradients", async () => {
    const model = load();
    expect(Object.keys(model.stateDict())).toEqual(Object.keys(recorded.stateDict));
    expect(model.namedParameters().map(([key]) => key)).toEqual(recorded.parameters);
    const logits = model.forward(input);
    lossOf(logits).backward();
    expectClose("logits", await logits.data(), recorded.logits.expected.data, recorded.logits);
    const { tensors } = loadSafetensors(read(recorded.grads.file));
    for (const [key, { grad }] of model.namedParameters())
      expectClose(key, await grad.data(), await tensors[key].data(), recorded.grads);
  });

  describe.each([
    ["without jit", (f) => f],
    ["with jit", jit],
  ])("%s", (_, wrap) => {
    test.each(recorded.training)("follows PyTorch's losses under $optimizer", async (run) => {
      const model = load();
      const optimizer = new optimizers[run.optimizer](model.parameters(), run.options);
      const forward = wrap((x) => model.forward(x));
      const step = wrap((x) => {
        optimizer.zeroGrad();
        const loss = lossOf(forward(x));
        loss.backward();
        optimizer.step();
        return loss;
      });
      const losses = [];
      for (let i = 0; i < recorded.steps; i++) losses.push(await step(input).item());
      expectClose("losses", losses, run.losses.expected.data, run.losses);
      model.eval();
      const logits = await noGrad(() => forward(input)).data();
      expectClose("eval logits", logits, run.finalEvalLogits.expected.data, run.finalEvalLogits);
    });
  });
});
