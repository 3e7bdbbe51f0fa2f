import { existsSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { manualSeed } from "@weft/tensor";
import { draftOf, loadCheckpoint, saveCheckpoint } from "./checkpoint.js";
import { generate } from "./generate.js";
import { Gpt } from "./model.js";
import { type GenerateOptions, generateOptions, type TrainOptions, trainOptions, USAGE } from "./options.js";
import { DEFAULTS } from "./settings.js";
import { encode, normalise, readCorpus } from "./text.js";
import { Trainer } from "./trainer.js";

/** The batches of validation text behind each loss that is printed on the way. */
const SAMPLED_BATCHES = 8;

/** A new run, or the one that the checkpoint holds. */
async function startOrResume({ file, encoding, checkpoint: path, settings: given }: TrainOptions): Promise<Trainer> {
  const corpus = await readCorpus(file, encoding);
  const [text, draft] = [file, draftOf(path)].map((each) => statSync(each, { bigint: true, throwIfNoEntry: false }));
  if (draft && draft.dev === text?.dev && draft.ino === text.ino) {
    throw new Error(`saving ${path} would overwrite the text, ${file}; name another --checkpoint`);
  }
  if (!existsSync(path)) {
    const settings = { ...DEFAULTS, ...given };
    if (settings.width % settings.heads !== 0)
      throw new Error(`--width ${settings.width} does not divide into ${settings.heads} heads`);
    await mkdir(dirname(path), { recursive: true });
    return new Trainer(corpus, settings);
  }
  const checkpoint = await loadCheckpoint(path);
  const differences = Object.entries(checkpoint.settings)
    .filter(([name, value]) => name in given && Reflect.get(given, name) !== value)
    .map(([name, value]) => `--${name} ${value}`);
  if (checkpoint.textHash !== corpus.hash) differences.push("another text");
  if (differences.length > 0) {
    throw new Error(`${path} was trained with ${differences.join(" and ")}; for a new run, name another --checkpoint`);
  }
  const trainer = new Trainer(corpus, checkpoint.settings);
  await trainer.resume(checkpoint);
  console.log(`resuming after step ${trainer.step}`);
  return trainer;
}

async function train(options: TrainOptions): Promise<void> {
  const trainer = await startOrResume(options);
  const { corpus, model, settings } = trainer;
  const size = model.parameters().reduce((sum, parameter) => sum + parameter.numel(), 0);
  const characters = corpus.training.length + corpus.validation.length;
  console.log(`${characters} characters, ${corpus.vocabulary.length} distinct; ${size} parameters`);
  const last = Math.min(settings.steps, options.stopAt);
  while (trainer.step < last) {
    const loss = await trainer.advance();
    const { step } = trainer;
    if (!Number.isFinite(loss)) throw new Error(`the loss is ${loss} at step ${step}; start again with a lower --lr`);
    if (step === 1 || step % options.logEvery === 0)
      console.log(`step ${step}: loss ${loss.toFixed(6)} (${process.uptime().toFixed(0)} s)`);
    if (step % options.saveEvery !== 0 && step !== last) continue;
    await saveCheckpoint(options.checkpoint, trainer.checkpoint());
    const sampled =
      step === last ? "" : `, sampled validation loss ${(await trainer.validate(SAMPLED_BATCHES)).toFixed(4)}`;
    console.log(`saved ${options.checkpoint}${sampled}`);
  }
  console.log(`validation loss ${(await trainer.validate()).toFixed(4)} after step ${trainer.step}`);
}

async function write({ checkpoint, prompt, length, temperature, seed }: GenerateOptions): Promise<void> {
  const { vocabulary, settings, model: state } = await loadCheckpoint(checkpoint);
  const model = new Gpt(vocabulary.length, settings);
  model.loadStateDict(state);
  // With no prompt it starts as if after the end of a line.
  const tokens = prompt ? encode(normalise(prompt), vocabulary) : [Math.max(vocabulary.indexOf("\n"), 0)];
  if (seed !== undefined) manualSeed(seed);
  process.stdout.write(prompt);
  let count = 0;
  for await (const token of generate(model, tokens, temperature)) {
    process.stdout.write(vocabulary[token]);
    if (++count === length) break;
  }
  process.stdout.write("\n");
}

// pnpm passes on the "--" that npm needs.
const [command, ...args] = process.argv.slice(2).filter((arg, i) => i > 0 || arg !== "--");
try {
  if ([command, ...args].includes("--help")) console.log(USAGE);
  else if (command === "train") await train(trainOptions(args));
  else if (command === "generate") await write(generateOptions(args));
  else throw new Error(`the command must be train or generate\n${USAGE}`);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
