import { wasm } from "@weft/runtime-wasm";
import { jit, manualSeed, noGrad, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { generate } from "../dist/generate.js";
import { Gpt } from "../dist/model.js";

const ARCHITECTURE = { context: 64, width: 16, heads: 2, layers: 2, dropout: 0 };

/** A model on a device of its own, whose counters start once the weights are there. */
async function setUp(changes = {}) {
  manualSeed(1);
  const device = await wasm({ threads: 1 });
  const model = new Gpt(11, { ...ARCHITECTURE, ...changes }).to(device);
  for (const parameter of model.parameters()) await parameter.realize();
  const ints = (data) => tensor(data, { dtype: "int32", device });
  return { device, model, ints };
}

const text = (length) => Array.from({ length }, (_, i) => (i * i + 3) % 11);

test.each([
  ["without jit", (f) => f, false],
  ["with jit", jit, false],
  ["with jit and a backward pass", jit, true],
])("40 lengths %s compile at most three times the kernels of one", async (_, wrap, learns) => {
  const { device, model, ints } = await setUp();
  const run = wrap((tokens) => {
    if (!learns) return noGrad(() => model.forward(tokens));
    model.zeroGrad();
    const logits = model.forward(tokens);
    logits.square().mean().backward();
    return logits;
  });
  const before = stats(device).kernelsCompiled;
  const compiled = [];
  for (let length = 2; length < 42; length++) {
    await run(ints([text(length), text(length)])).realize();
    compiled.push(stats(device).kernelsCompiled - before);
  }
  expect(compiled.at(-1)).toBeLessThanOrEqual(3 * compiled[0]);
});

test.each([
  ["without jit", (f) => f],
  ["with jit", jit],
])("decoding %s gives the logits of the whole window, and never copies the cache", async (_, wrap) => {
  const { device, model, ints } = await setUp({ context: 2048, width: 64 });
  const cache = model.emptyCache();
  for (const part of cache.flat()) await part.realize();
  let traces = 0;
  const step = wrap((token, position) => {
    traces++;
    return noGrad(() => model.decode(token, position, cache));
  });
  const before = stats(device);
  const logits = [];
  for (const [position, token] of text(12).entries())
    logits.push(...(await step(ints([token]), ints([position])).data()));
  expect(stats(device).peakBytes - before.liveBytes).toBeLessThan((cache[0][0].numel() * 4) / 2);
  expect(traces).toBe(wrap === jit ? 2 : 12);
  const whole = await noGrad(() => model.forward(ints([text(12)]))).data();
  expect(logits).toEqual([...whole].map((value) => expect.closeTo(value, 4)));
});

test("generation goes on past the context, from the later half of the window", async () => {
  const { model, ints } = await setUp({ context: 4 });
  const tokens = [1, 2];
  for await (const token of generate(model, [1, 2], 0)) if (tokens.push(token) === 8) break;
  const likeliest = (start) =>
    model
      .forward(ints([tokens.slice(start, start + 4)]))
      .argmax(-1)
      .flatten()
      .toArray();
  expect([...(await likeliest(0)).slice(1), ...(await likeliest(3)).slice(1)]).toEqual(tokens.slice(2));
});
