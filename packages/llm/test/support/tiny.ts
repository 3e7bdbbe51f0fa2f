import { gguf } from "./gguf.mjs";
import { randomModel, SHAPES } from "./make-gguf.mjs";

/** A model that is quick to compile and to run. */
export const SHAPE = { ...SHAPES["tiny-llama"], width: 32, ffn: 32, heads: 2, kv: 1, head: 16 };

export const TEMPLATE =
  "{% for m in messages %}<s>{{ m.role }}:{{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}<s>assistant:{% endif %}";

/** Its file. `edit` may change the tensors. */
export function tinyFile({ metadata, type = "F32", shape, edit = (tensors) => tensors } = {}) {
  const model = randomModel(
    { ...SHAPE, ...shape, metadata: { "tokenizer.chat_template": TEMPLATE, ...metadata } },
    type,
  );
  return gguf(model.metadata, edit(model.tensors));
}

/** All of a reply, and why it ended. */
export async function collect(reply) {
  const [tokens, texts] = [[], []];
  for (;;) {
    const { done, value } = await reply.next();
    if (done) return { tokens, text: texts.join(""), texts, reason: value };
    tokens.push(value.token);
    texts.push(value.text);
  }
}
