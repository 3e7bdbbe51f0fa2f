// Small vocabularies of both kinds.
import { loadTokenizer } from "@weft/llm";
import { gguf } from "./gguf.mjs";

export const BYTE_TOKENS = Array.from(
  { length: 256 },
  (_, i) => `<0x${i.toString(16).toUpperCase().padStart(2, "0")}>`,
);

let spare = 256;
/** How a byte-level vocabulary spells each byte. */
export const BYTE_LETTERS = Array.from({ length: 256 }, (_, i) =>
  String.fromCharCode(i <= 32 || (i >= 127 && i <= 160) || i === 173 ? spare++ : i),
);

export const spell = (text) => Array.from(Buffer.from(text), (byte) => BYTE_LETTERS[byte]).join("");

async function load(groups, fields, metadata = {}) {
  const tokens = groups.flatMap(([, group]) => group);
  const all = {
    tokens,
    token_type: Int32Array.from(groups.flatMap(([type, group]) => group.map(() => type))),
    ...fields(tokens),
  };
  const prefixed = Object.entries(all).map(([key, value]) => [`tokenizer.ggml.${key}`, value]);
  const tokenizer = await loadTokenizer(gguf({ ...Object.fromEntries(prefixed), ...metadata }));
  return { tokenizer, tokens, names: (ids) => ids.map((id) => tokens[id]) };
}

/** Of the pieces, the earlier merge first. */
export const sentencePiece = ({ pieces = [], control = [], userDefined = [], metadata = {}, ...fields } = {}) =>
  load(
    [
      [2, ["<unk>"]],
      [3, ["<s>", "</s>", ...control]],
      [6, BYTE_TOKENS],
      [1, pieces],
      [4, userDefined],
    ],
    (tokens) => ({ model: "llama", scores: Float32Array.from(tokens, (_, i) => -i), ...fields }),
    metadata,
  );

export const byteLevel = ({ merges = [], pieces = [], control = [], userDefined = [], ...fields } = {}) =>
  load(
    [
      [3, ["<s>", "</s>", ...control]],
      [1, [...new Set([...BYTE_LETTERS, ...merges.map((pair) => pair.replace(" ", "")), ...pieces])]],
      [4, userDefined],
    ],
    () => ({ model: "gpt2", pre: "gpt-2", merges, bos_token_id: 0, eos_token_id: 1, ...fields }),
  );
