import { loadLlm } from "@weft/llm";
import { wasm } from "@weft/runtime-wasm";
import { stats } from "@weft/tensor";
import Ajv from "ajv";
import fc from "fast-check";
import { expect, test } from "vitest";
import { collect, tinyFile } from "./support/tiny.ts";

const device = await wasm({ threads: 1 });
const llm = await loadLlm(tinyFile(), { device, contextLength: 300 });
const greedy = { temperature: 0, ignoreEos: true };
const tokensOf = (length, step = 37) => Array.from({ length }, (_, i) => 3 + ((i * step) % 500));

/** The logits after the last token, with no cache. */
async function plainLogits(tokens) {
  const logits = await llm.logits(tokens);
  const data = await logits.data();
  logits.dispose();
  return data.slice(-llm.vocabularySize);
}

test("a greedy reply is the likeliest token each time, after a prompt of several chunks", async () => {
  const prompt = tokensOf(270);
  const { tokens, reason } = await collect(llm.generate(prompt, { ...greedy, maxTokens: 5 }));
  expect([tokens.length, reason]).toEqual([5, "length"]);
  for (const [i, token] of tokens.entries()) {
    const logits = (await plainLogits([...prompt, ...tokens.slice(0, i)])).fill(-Infinity, 2, 3);
    expect(token).toBe(logits.indexOf(Math.max(...logits)));
  }
});

test("the cache gives the logits of the plain model, whatever it held before", async () => {
  const edit = fc.record({
    keep: fc.nat(299),
    added: fc.array(fc.integer({ min: 3, max: 6 }), { maxLength: 140, size: "max" }),
    isPrompt: fc.boolean(),
    aborts: fc.boolean(),
    waits: fc.boolean(),
  });
  const agrees = fc.asyncProperty(fc.array(edit, { minLength: 4, maxLength: 8 }), async (edits) => {
    let tokens = [1];
    const checks = [];
    for (const { keep, added, isPrompt, aborts, waits } of edits) {
      tokens = [...tokens.slice(0, Math.max(1, tokens.length - (keep % 3 ? keep % 5 : keep))), ...added].slice(0, 300);
      const asked = tokens;
      const controller = new AbortController();
      const result = llm.context.logitsAfter(asked, isPrompt, controller.signal);
      // After the first chunk has started.
      if (aborts) queueMicrotask(() => queueMicrotask(() => controller.abort()));
      checks.push(
        result.then(
          async (found) => {
            const wanted = await plainLogits(asked);
            expect(Math.max(...found.map((logit, i) => Math.abs(logit - wanted[i])))).toBeLessThan(1e-3);
          },
          (error) => expect(error).toBe(controller.signal.reason),
        ),
      );
      if (waits) await checks.at(-1);
    }
    await Promise.all(checks);
  });
  await fc.assert(agrees, { seed: Number(process.env.WEFT_SEED ?? 1), numRuns: Number(process.env.WEFT_RUNS ?? 12) });
});

test("a shared prefix is not read again, nothing compiles after the first reply, and memory stays flat", async () => {
  const fresh = await wasm({ threads: 1 });
  const model = await loadLlm(tinyFile({ type: "Q8_0" }), { device: fresh, contextLength: 300 });
  await collect(model.generate([1], { ...greedy, maxTokens: 2 }));
  const first = stats(fresh);
  const launchesOf = async (prompt) => {
    const before = stats(fresh).kernelsLaunched;
    await collect(model.generate(prompt, { ...greedy, maxTokens: 1 }));
    return stats(fresh).kernelsLaunched - before;
  };
  const threeChunks = await launchesOf(tokensOf(270));
  expect(await launchesOf(tokensOf(280))).toBe(threeChunks / 3);
  const { tokens } = await collect(model.generate(tokensOf(7, 11), greedy));
  expect(tokens.length).toBe(293);
  expect(stats(fresh)).toMatchObject({ kernelsCompiled: first.kernelsCompiled, liveBytes: first.liveBytes });
});

test("replies that take turns are those that run alone", async () => {
  const start = (step) => llm.generate(tokensOf(9, step), { seed: step, maxTokens: 6, ignoreEos: true });
  const alone = [await collect(start(5)), await collect(start(7))];
  expect(await Promise.all([collect(start(5)), collect(start(7))])).toEqual(alone);
  expect(alone[0].tokens).not.toEqual(alone[1].tokens);
});

test("the texts join to the reply, and a stop string ends it", async () => {
  const options = { seed: 3, maxTokens: 40, ignoreEos: true };
  const { tokens, text } = await collect(llm.generate("the", options));
  expect(`the${text}`).toBe(llm.tokenizer.decode([...llm.tokenizer.encode("the"), ...tokens]));
  const [stop] = /w\d+ w/.exec(text);
  const stopped = await collect(llm.generate("the", { ...options, stop }));
  expect([stopped.text, stopped.reason]).toEqual([text.slice(0, text.indexOf(stop)), "stop"]);
});

test("the end token ends a reply, and is given only to carry text that was waiting", async () => {
  const { tokens, texts } = await collect(llm.generate([1, 300], { ...greedy, maxTokens: 12 }));
  const last = tokens.findIndex((token, i) => i > 1 && tokens.indexOf(token) === i && texts[i - 1].startsWith(" w"));
  const ending = await loadLlm(tinyFile({ metadata: { "tokenizer.ggml.eos_token_id": tokens[last] } }), {
    device,
    contextLength: 300,
  });
  const ended = await collect(ending.generate([1, 300], { temperature: 0 }));
  expect([ended.tokens, ended.reason]).toEqual([tokens.slice(0, last), "end"]);
  const held = await collect(ending.generate([1, 300], { temperature: 0, stop: `${texts[last - 1]}!` }));
  expect([held.tokens, held.text]).toEqual([tokens.slice(0, last + 1), ended.text]);
  expect((await collect(ending.generate([1, 300], { ...greedy, maxTokens: 12 }))).tokens).not.toContain(tokens[last]);
});

test("a signal stops a reply, from a timer too", async () => {
  const signal = AbortSignal.timeout(1);
  await expect(collect(llm.generate([1], { ...greedy, signal }))).rejects.toMatchObject({ name: "TimeoutError" });
  expect((await collect(llm.generate([1], { ...greedy, maxTokens: 2 }))).tokens.length).toBe(2);
});

test("chat goes on from the template's tokens", async () => {
  const messages = [{ role: "user", content: "the </s>" }];
  const options = { seed: 1, maxTokens: 5, ignoreEos: true };
  const prompt = llm.tokenizer.encodeChat(messages);
  expect(prompt.filter((token) => token === 2).length).toBe(1);
  expect((await collect(llm.chat(messages, options))).tokens).toEqual(
    (await collect(llm.generate(prompt, options))).tokens,
  );
});

test("a reply can be held to a schema", async () => {
  const properties = { name: { type: "string" }, age: { type: "integer", minimum: 0 } };
  const schema = { type: "object", properties, required: ["name", "age"], additionalProperties: false };
  for (const seed of [1, 2, 3]) {
    const { text } = await collect(llm.chat([{ role: "user", content: "the" }], { schema, seed, maxTokens: 40 }));
    expect(new Ajv().validate(schema, JSON.parse(text))).toBe(true);
  }
});

test.each([
  [() => llm.generate(tokensOf(300)), /the prompt has 300 tokens.*context of 300.*contextLength/],
  [() => llm.generate([]), /the prompt has no tokens/],
  [() => llm.generate([1, 512]), /from 0 to 511, but is 512/],
  [() => llm.generate(7), /expected a string or an array of tokens/],
  [() => llm.generate("the", { max_tokens: 3 }), /max_tokens/],
  [() => llm.generate("the", { maxTokens: -1 }), /maxTokens/],
  [() => llm.generate("the", { schema: true, stop: "}" }), /a schema says where the reply ends/],
  [() => llm.logits(tokensOf(301)), /context's 300, but got 301/],
])("bad input is refused at once: %#", async (call, message) => {
  await expect(async () => call()).rejects.toThrow(message);
});
