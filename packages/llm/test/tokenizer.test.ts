import { loadGguf, loadTokenizer, TokenizerError } from "@weft/llm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { download } from "../../nn/test/support/downloads.ts";
import { gguf } from "./support/gguf.mjs";
import { BYTE_LETTERS, BYTE_TOKENS, byteLevel, sentencePiece, spell } from "./support/vocabularies.ts";

const bare = { addSpecial: false };
const textOf = (letters, minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...letters), minLength, maxLength });

/** Merging as it is defined: find the best pair, merge it, and begin again. */
function plainMerge(text, rankOf) {
  const symbols = [...text];
  for (;;) {
    const ranks = symbols.slice(1).map((right, i) => rankOf(symbols[i], right));
    const best = ranks.indexOf(Math.min(...ranks.filter((rank) => rank >= 0)));
    if (best < 0) return symbols;
    symbols.splice(best, 2, symbols[best] + symbols[best + 1]);
  }
}

test("SentencePiece merges as the definition does, for any vocabulary", async () => {
  const letters = ["a", "▁", "😀"];
  const property = fc.asyncProperty(
    fc.uniqueArray(textOf(letters, 2, 3), { minLength: 8, maxLength: 25 }),
    textOf(["a", " ", "😀"], 12, 40),
    async (pieces, text) => {
      const { tokenizer, names } = await sentencePiece({ pieces: [...pieces, ...letters] });
      expect(names(tokenizer.encode(text, bare))).toEqual(
        plainMerge(` ${text}`.replaceAll(" ", "▁"), (a, b) => pieces.indexOf(a + b)),
      );
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("byte-level BPE merges as the definition does, for any merges", async () => {
  const pair = fc.tuple(textOf("ab", 1, 2), textOf("ab", 1, 2)).map((both) => both.join(" "));
  const property = fc.asyncProperty(
    fc.array(pair, { minLength: 8, maxLength: 25 }),
    textOf("ab", 12, 40),
    async (merges, text) => {
      const { tokenizer, names } = await byteLevel({ merges });
      expect(names(tokenizer.encode(text))).toEqual(plainMerge(text, (a, b) => merges.indexOf(`${a} ${b}`)));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("special tokens take their places longest first, as in llama.cpp", async () => {
  const property = fc.asyncProperty(
    fc.uniqueArray(textOf("ab", 2, 5), { minLength: 3, maxLength: 8 }),
    textOf("ab", 12, 40),
    async (userDefined, text) => {
      const { tokenizer, names } = await byteLevel({ userDefined });
      let parts = [text];
      for (const token of userDefined.toSorted((a, b) => b.length - a.length))
        parts = parts.flatMap((part) =>
          typeof part === "string" ? part.split(token).flatMap((rest, i) => (i ? [{ token }, rest] : [rest])) : [part],
        );
      expect(names(tokenizer.encode(text))).toEqual(parts.flatMap((part) => part.token ?? [...part]));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

/** Merges that make one token of any part of the text, so that its tokens are the pre-tokenizer's words. */
function allMerges(text) {
  const letters = spell(text);
  const merges = new Set();
  for (let start = 0; start < letters.length; start++)
    for (let end = start + 2; end <= Math.min(start + 12, letters.length); end++)
      for (let middle = start + 1; middle < end; middle++)
        merges.add(`${letters.slice(start, middle)} ${letters.slice(middle, end)}`);
  return [...merges];
}

const SAMPLE = "I'LL pay $12345.6!\n\n  x_y 中文 é\u0085\ufeffz  ";

// The words are those that llama.cpp gives.
// biome-ignore format: a family a line
test.each([
  ["gpt-2", "I|'|LL| pay| $|12345|.|6|!|\n\n | x|_|y| 中文| é|\u0085|\ufeff|z|  "],
  ["smollm", "I|'|LL| pay| $|1|2|3|4|5|.|6|!|\n\n | x|_|y| 中文| é|\u0085|\ufeff|z|  "],
  ["llama-bpe", "I|'LL| pay| $|123|45|.|6|!\n\n| | x|_y| 中文| é|\u0085|\ufeffz|  "],
  ["qwen2", "I|'LL| pay| $|1|2|3|4|5|.|6|!\n\n| | x|_y| 中文| é|\u0085|\ufeffz|  "],
  ["deepseek-llm", "I|'|LL| pay| $|12345|.|6|!|\n|\n| | x|_|y| |中文| é|\u0085\ufeff|z|  "],
  ["deepseek-coder", "I|'|LL| pay| $|1|2|3|4|5|.|6|!|\n|\n| | x|_|y| |中文| é|\u0085\ufeff|z|  "],
  ["deepseek-v3", "I|'LL| pay| $|123|45|.|6|!\n\n| | x|_y| |中文| é|\u0085|\ufeffz|  "],
  ["default", "I|'|LL| pay| |$|123|45|.|6|!|\n\n | x|_|y| 中文| é|\u0085|\ufeff|z|  "],
])("the pre-tokenizer %s splits text into its words", async (pre, words) => {
  const { tokenizer } = await byteLevel({ pre, merges: allMerges(SAMPLE) });
  expect(tokenizer.encode(SAMPLE, bare).map((token) => tokenizer.decode([token])).join("|")).toBe(words);
});

test("only Llama 3 takes a word whole that no merges lead to, and adds its BOS token unasked", async () => {
  for (const [pre, expected] of [
    ["llama3", ["<s>", "abc"]],
    ["qwen2", ["a", "b", "c"]],
  ]) {
    const { tokenizer, names } = await byteLevel({ pre, pieces: ["abc"] });
    expect(names(tokenizer.encode("abc"))).toEqual(expected);
  }
});

test("SentencePiece frames a text, puts a space after each special token, and falls back on bytes", async () => {
  const pieces = ["▁a", "▁", "a"];
  const { tokenizer, names } = await sentencePiece({ pieces, userDefined: ["<b>"], add_eos_token: true });
  expect(names(tokenizer.encode("a<b>a</s>é"))).toEqual([
    "<s>",
    "▁a",
    "<b>",
    "▁a",
    "</s>",
    "▁",
    "<0xC3>",
    "<0xA9>",
    "</s>",
  ]);
  expect([tokenizer.encode(""), tokenizer.encode("", bare)]).toEqual([[1, 2], []]);
  expect(tokenizer.encode("\ud800a\udc00")).toEqual(tokenizer.encode("\ufffda\ufffd"));
  const gemma = await sentencePiece({ pieces, add_space_prefix: false });
  expect(gemma.names(gemma.tokenizer.encode("a a"))).toEqual(["<s>", "a", "▁a"]);
  const phi = await sentencePiece({ pieces, metadata: { "general.name": "Phi3" } });
  expect(phi.names(phi.tokenizer.encode("</s> \n a", bare))).toEqual(["</s>", "▁a"]);
});

test("without parseSpecial no merge makes a control token, and a user-defined one is still found", async () => {
  const { tokenizer, names } = await sentencePiece({ pieces: ["<s", "<", "s", ">", "▁"], userDefined: ["<b>"] });
  expect(names(tokenizer.encode("<s><b>", { ...bare, parseSpecial: false }))).toEqual(["▁", "<s", ">", "<b>"]);
});

describe.each([
  ["SentencePiece", () => sentencePiece({ pieces: ["▁a", "aa", "aaaa", "▁▁", "▁", "a"] })],
  ["byte-level BPE", () => byteLevel({ pre: "deepseek-llm", merges: ["a a", "aa aa", "Ġ Ġ", "Ġ a", "Ł ĺ"] })],
])("%s", (_, load) => {
  test("decodes what it encoded, in whole characters when streaming", async () => {
    const { tokenizer } = await load();
    const unit = fc.oneof(fc.constantFrom(" ", "a", "\ufeff", "😀"), fc.string({ unit: "binary", maxLength: 1 }));
    const property = fc.property(fc.string({ unit }), (text) => {
      const tokens = tokenizer.encode(text);
      const decoder = tokenizer.decoder();
      const pieces = tokens.map((token) => decoder.push(token));
      expect([tokenizer.decode(Int32Array.from(tokens)), pieces.join(""), decoder.flush()]).toEqual([text, text, ""]);
      expect(pieces.every((piece) => piece.isWellFormed())).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  // In quadratic time these would take minutes.
  test("encodes a long word and a long run of spaces", async () => {
    const { tokenizer } = await load();
    expect(tokenizer.encode("a".repeat(300_000)).length).toBeLessThan(75_005);
    expect(tokenizer.encode(`${" ".repeat(300_000)}1`).length).toBeLessThan(150_005);
  });
});

test("decoding can show control tokens, keep a first space, and end within a character", async () => {
  const { tokenizer } = await sentencePiece({ pieces: ["▁a", "▁", "a"] });
  const tokens = tokenizer.encode("aé</s>");
  expect(tokenizer.decode(tokens, { showSpecial: true })).toBe("<s>aé</s>");
  expect(tokenizer.decoder({ continues: true }).push(tokens[1])).toBe(" a");
  expect(tokenizer.decode(tokens.slice(0, 3))).toBe("a\ufffd");
  expect(() => tokenizer.decode([tokenizer.size])).toThrow(RangeError);
  expect(() => tokenizer.decode("a")).toThrow("expected an array of tokens");
  expect(() => tokenizer.encode(1)).toThrow("expected a string");
  expect(() => tokenizer.encode("a", { addBos: true })).toThrow('unknown option "addBos"');
});

test("the tokens that end a turn are found by their keys and by their names, and are control tokens", async () => {
  const { tokenizer, names } = await byteLevel({
    control: ["<|stop|>", "<|im_start|>", "<|fim_prefix|>", "<|file_sep|>"],
    pieces: ["<end_of_turn>"],
    userDefined: ["<|im_end|>"],
    eot_token_id: 2,
  });
  expect(names(tokenizer.endTokens)).toEqual(["</s>", "<|stop|>", "<|file_sep|>", "<end_of_turn>", "<|im_end|>"]);
  expect(tokenizer.decode(tokenizer.endTokens)).toBe("");
});

test.each([
  ['unknown pre-tokenizer "novel"', { pre: "novel" }],
  ['unknown tokenizer "bert"', { model: "bert" }],
  ["the file has no tokenizer", { model: undefined }],
  ["tokenizer.ggml.tokens must be an array of strings", { tokens: Int32Array.of(1) }],
  ["tokenizer.ggml.token_type must be an array of 258", { token_type: Int32Array.of(1) }],
  ["tokenizer.ggml.add_bos_token must be true or false", { add_bos_token: "no" }],
])("a refusal says: %s", async (cause, fields) => {
  await expect(byteLevel(fields)).rejects.toThrow(TokenizerError);
  await expect(byteLevel(fields)).rejects.toThrow(cause);
});

test("only a file's header is read, or none if it is open", async () => {
  const weights = { name: "w", dims: [1 << 18], type: 0, data: new Uint8Array(1 << 20) };
  const file = gguf({ "tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": ["a"] }, [weights]);
  const response = download(file, { chunk: 1024 });
  expect([(await loadTokenizer(response)).size, response.seen]).toEqual([1, { sent: 4096, isCancelled: true }]);
  const tokenizer = await loadTokenizer(await loadGguf(file));
  expect(() => tokenizer.encode("b")).toThrow('the vocabulary has no token for "▁"');
});

describe("a Hugging Face folder", () => {
  async function load(pieces, pipeline, files = {}) {
    const tokens = [...pieces, "<s>", "</s>", "<|user|>", "<b>"];
    const added = tokens
      .slice(-4)
      .map((content, i) => ({ id: pieces.length + i, content, special: i < 2, lstrip: i === 3 }));
    const model = { type: "BPE", vocab: Object.fromEntries(pieces.map((piece, id) => [piece, id])), ...pipeline.model };
    const all = { "tokenizer.json": { added_tokens: added, ...pipeline, model }, ...files };
    const tokenizer = await loadTokenizer(
      (name) => all[name] && new Response(typeof all[name] === "string" ? all[name] : JSON.stringify(all[name])),
    );
    return { tokenizer, names: (ids) => ids.map((id) => tokens[id]) };
  }

  const bytes = { type: "ByteLevel", add_prefix_space: false, use_regex: false };
  const split = (Regex) => ({
    type: "Sequence",
    pretokenizers: [{ type: "Split", pattern: { Regex }, behavior: "Isolated" }, bytes],
  });

  test("gives byte-level BPE with its own pattern, normal form, framing, end tokens and template", async () => {
    const single = [{ SpecialToken: { id: "<s>" } }, { Sequence: { id: "A" } }];
    const { tokenizer, names } = await load(
      [...BYTE_LETTERS, "'S", "Sa", "Ã©"],
      {
        normalizer: { type: "NFC" },
        pre_tokenizer: split(String.raw`(?i:'s)|\-|\p{L}+`),
        post_processor: { type: "Sequence", processors: [{ type: "TemplateProcessing", single }] },
        model: { merges: [["S", "a"], "' S", "Ã ©"] },
      },
      {
        "tokenizer_config.json": {
          eos_token: { content: "</s>" },
          chat_template: [{ name: "default", template: "old" }],
        },
        "generation_config.json": { eos_token_id: [261, 9999] },
        "chat_template.jinja": "new",
      },
    );
    expect(names(tokenizer.encode("'Sae\u0301 <b><|user|>"))).toEqual(["<s>", "'S", "a", "Ã©", "<b>", "<|user|>"]);
    expect([names(tokenizer.endTokens), tokenizer.chatTemplate]).toEqual([["</s>", "<|user|>"], "new"]);
    expect(tokenizer.decode(tokenizer.encode("<|user|><b>"))).toBe("<b>");
  });

  const replace = { type: "Replace", pattern: { String: " " }, content: "▁" };

  // biome-ignore format: a pipeline a line
  test.each([
    ["Llama 2", { normalizer: { type: "Sequence", normalizers: [{ type: "Prepend", prepend: "▁" }, replace] } }, "▁ ▁a </s> ▁a <0x21>"],
    ["Mistral", { pre_tokenizer: { type: "Metaspace", replacement: "▁", prepend_scheme: "first", split: false } }, "▁a </s> a <0x21>"],
    ["Gemma", { normalizer: replace, pre_tokenizer: { type: "Split", pattern: { String: " " }, behavior: "MergedWithPrevious" } }, "▁a </s> a <0x21>"],
  ])("gives SentencePiece as %s has it", async (_, pipeline, expected) => {
    const { tokenizer, names } = await load([...BYTE_TOKENS, "▁", "a", "▁a"], { ...pipeline, model: { merges: ["▁ a"], byte_fallback: true } });
    expect(names(tokenizer.encode(" a</s>a!")).join(" ")).toBe(expected);
    expect(tokenizer.decode(tokenizer.encode("a a!"))).toBe("a a!");
  });

  test.each([
    ['unknown tokenizer "Unigram"', { model: { type: "Unigram" } }],
    ['{"type":"Lowercase"}', { normalizer: { type: "Lowercase" }, pre_tokenizer: bytes }],
    ['{"type":"Whitespace"}', { pre_tokenizer: { type: "Whitespace" } }],
    ['pattern "a++" is not one that JavaScript can match', { pre_tokenizer: split("a++") }],
    ['the token "a" cannot have the id 1000000000', { pre_tokenizer: bytes, model: { merges: [], vocab: { a: 1e9 } } }],
  ])("is refused with: %s", async (cause, pipeline) => {
    await expect(load([], pipeline)).rejects.toThrow(cause);
  });
});
