import { AdamW, clipGradNorm_, F } from "@weft/nn";
import { jit, manualSeed, noGrad, randint, type Tensor, tensor } from "@weft/tensor";
import type { Checkpoint } from "./checkpoint.js";
import { Gpt } from "./model.js";
import type { Settings } from "./settings.js";
import type { Corpus } from "./text.js";

/** A short warm-up, and then half a cosine down to a tenth. */
function learningRate(step: number, { steps, lr }: Settings): number {
  const warmth = Math.min((step + 1) / Math.ceil(steps / 20), 1);
  return lr * warmth * (0.55 + 0.45 * Math.cos((Math.PI * step) / steps));
}

/** The windows of a text that begin at `starts`, each with one more token than the model sees. */
function windows(tokens: Int32Array, starts: readonly number[], length: number): Tensor {
  const rows = new Int32Array(starts.length * (length + 1));
  for (const [row, start] of starts.entries()) rows.set(tokens.subarray(start, start + length + 1), row * (length + 1));
  return tensor(rows, { shape: [starts.length, length + 1] });
}

/** A model, its optimizer, and how far they have come. */
export class Trainer {
  readonly model: Gpt;
  /** The number of steps taken. */
  step = 0;
  readonly #optimizer: AdamW;

  readonly #update = jit((batch: Tensor) => {
    this.#optimizer.zeroGrad();
    const loss = this.#lossOf(batch);
    loss.backward();
    clipGradNorm_(this.#optimizer.parameters, 1);
    this.#optimizer.step();
    return loss;
  });

  readonly #evaluate = jit((batch: Tensor) => noGrad(() => this.#lossOf(batch)));

  constructor(
    readonly corpus: Corpus,
    readonly settings: Settings,
  ) {
    manualSeed(settings.seed);
    this.model = new Gpt(corpus.vocabulary.length, settings);
    this.#optimizer = new AdamW(this.model.parameters(), { betas: [0.9, 0.99], weightDecay: 0.05 });
  }

  /** Takes one step, and gives its loss. */
  async advance(): Promise<number> {
    const [{ training }, { seed, batch, context }] = [this.corpus, this.settings];
    // The batch, the dropout and the rate follow from the step's number alone, so a resumed run repeats them.
    manualSeed((BigInt(this.step + 1) << 32n) + BigInt(seed));
    this.#optimizer.lr = learningRate(this.step++, this.settings);
    const length = Math.min(context, training.length - 1);
    const starts = await randint(0, training.length - length, [batch]).data();
    return this.#update(windows(training, Array.from(starts, Number), length)).item();
  }

  /** The mean loss over the validation text, or over at most so many batches spread through it. */
  async validate(maxBatches = Infinity): Promise<number> {
    const [{ validation }, { batch, context }] = [this.corpus, this.settings];
    const length = Math.min(context, validation.length - 1);
    const available = Math.floor((validation.length - 1) / length);
    const count = Math.min(available, maxBatches * batch);
    const starts = Array.from({ length: count }, (_, i) => Math.floor((i * available) / count) * length);
    let total = 0;
    this.model.eval();
    for (let first = 0; first < count; first += batch) {
      const some = starts.slice(first, first + batch);
      total += some.length * (await this.#evaluate(windows(validation, some, length)).item());
    }
    this.model.train();
    return total / count;
  }

  /** The run as it is now. */
  checkpoint(): Checkpoint {
    const { settings, step, corpus } = this;
    const [model, optimizer] = [this.model.stateDict(), this.#optimizer.stateDict()];
    return { settings, vocabulary: corpus.vocabulary, textHash: corpus.hash, step, model, optimizer };
  }

  /** Goes on from a checkpoint of the same text and settings. */
  async resume({ model, optimizer, step }: Checkpoint): Promise<void> {
    this.model.loadStateDict(model);
    await this.#optimizer.loadStateDict(optimizer);
    this.step = step;
  }

  #lossOf(batch: Tensor): Tensor {
    const logits = this.model.forward(batch.slice(null, [0, -1]));
    return F.crossEntropy(logits.flatten(0, 1), batch.slice(null, [1, null]).flatten());
  }
}
