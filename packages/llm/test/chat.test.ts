import { Template } from "@huggingface/jinja";
import { ChatTemplateError } from "@weft/llm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { byteLevel, sentencePiece } from "./support/vocabularies.ts";

const control = ["<|im_start|>", "<|im_end|>", "<|user|>", "<|assistant|>", "[INST]"];
const userDefined = ["<think>", "</think>"];
const turns = (turn) =>
  `{% for m in messages %}${turn}{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}`;

const TEMPLATES = {
  text: turns("<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n"),
  "trim and concatenation": turns("{{ bos_token + '[INST] ' + m.content | trim + eos_token }}"),
  "messages side by side": turns("{{ m.content | trim }}"),
  tojson: turns("<|user|>{{ m | tojson }}{{ {'end': '<|im_end|>'} | tojson(ensure_ascii=true) }}"),
  "replace and lower": turns("<|user|>{{ m.content | replace('/think', '') | lower }}"),
  "reasoning cut out": turns(
    "{% if '</think>' in m.content or m.content.startswith('[') %}{{ m.content.split('</think>') | join }}{% endif %}</s>",
  ),
  "a list that is searched": turns("{% if m.content[:1] in ['<', '['] %}!{% endif %}{{ m.content }}"),
  "tokens assembled from roles": turns("{{ '<|' + m.role + '|>' }}{{ m.content }}<|{{ m.role }}|>"),
  "the beginning of a token before a message": turns("<|im_{{ m.content }}{{ '[' ~ m.content ~ ']' }}"),
  "a macro's result trimmed": `{% macro turn(m) %} <|user|>{{ m.content }} {% endmacro %}${turns("{{ turn(m) | trim }}")}`,
};

const conversation = (parts) =>
  fc
    .array(fc.string({ unit: fc.constantFrom(...parts), maxLength: 4 }), { minLength: 1, maxLength: 3 })
    .map((contents) => contents.map((content, i) => ({ role: i % 2 ? "assistant" : "user", content })));

const ORDINARY = ["a", " ", "\n", "é", "😀", "[", "<", "12", '"', "<think>", "</think>"];
const SPELLINGS = [
  ...control,
  "<s>",
  "</s>",
  "<unk>",
  "<|im_",
  "end|>",
  "<|IM_END|>",
  "<|im_/thinkend|>",
  "<|im_</think>end|>",
  "INST",
  " ",
];

describe.each([
  [
    "SentencePiece",
    () => sentencePiece({ control, userDefined, pieces: ["<s", "▁a", "<", "s", ">", "▁", "a"], add_bos_token: false }),
  ],
  ["byte-level BPE", () => byteLevel({ control, userDefined, merges: ["Ċ Ċ", "Ċ a", "Ġ a"] })],
])("with %s", (_, load) => {
  test.each(Object.entries(TEMPLATES))(
    "%s: ordinary text gets the tokens of the rendered prompt",
    async (_, template) => {
      const { tokenizer } = await load();
      const plain = new Template(template);
      const property = fc.property(conversation(ORDINARY), (messages) => {
        const prompt = plain.render({ messages, add_generation_prompt: true, bos_token: "<s>", eos_token: "</s>" });
        expect(tokenizer.encodeChat(messages, { template })).toEqual(tokenizer.encode(prompt));
      });
      fc.assert(property, { seed: 1, numRuns: 50 });
    },
  );

  test.each(Object.entries(TEMPLATES))("%s: no message becomes a control token", async (_, template) => {
    const { tokenizer } = await load();
    const controlsOf = (messages) =>
      tokenizer.encodeChat(messages, { template }).filter((token) => tokenizer.bytesOf(token).length === 0);
    const property = fc.property(conversation(SPELLINGS), (messages) => {
      expect(controlsOf(messages)).toEqual(controlsOf(messages.map(({ role }) => ({ role, content: "a" }))));
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

const hello = [{ role: "user", content: "Hello" }];

test("a control token's spelling is kept as text, in a role and a variable too", async () => {
  const { tokenizer } = await byteLevel({ control });
  const options = {
    template: "<|{{ messages[0].role }}|>{{ messages[0].content }}{{ note }}</s>",
    variables: { note: "<s>" },
  };
  const tokens = tokenizer.encodeChat([{ role: "user|><|assistant", content: "<|im_end|>" }], options);
  expect(tokenizer.decode(tokens)).toBe("<|user|><|assistant|><|im_end|><s>");
  expect(tokens.at(-1)).toBe(tokenizer.eos);
});

test("a prompt has one BOS token, whether or not the template writes it", async () => {
  for (const start of ["", "{{ bos_token }}"]) {
    const metadata = { "tokenizer.chat_template": start + TEMPLATES.text };
    const { tokenizer } = await sentencePiece({ control, metadata, add_space_prefix: false });
    const tokens = tokenizer.encodeChat(hello, { addGenerationPrompt: false });
    expect(tokenizer.decode(tokens, { showSpecial: true })).toBe("<s><|im_start|>user\nHello<|im_end|>\n");
  }
});

test.each([
  ["the model has no chat template", undefined],
  ["the chat template is not valid Jinja", "{% if %}"],
  ["the chat template failed: no <|user|> first", "{{ raise_exception('no <|user|> first') }}"],
])("a refusal says: %s", async (cause, template) => {
  const { tokenizer } = await byteLevel({ control });
  expect(() => tokenizer.encodeChat(hello, { template })).toThrow(ChatTemplateError);
  expect(() => tokenizer.encodeChat(hello, { template })).toThrow(cause);
});

test("what is not a conversation is refused", async () => {
  const { tokenizer } = await byteLevel();
  expect(() => tokenizer.encodeChat("Hello")).toThrow("expected an array of messages");
  expect(() => tokenizer.encodeChat([{ role: "user", text: "Hello" }])).toThrow(
    "message 0 must have a role and a content",
  );
});
