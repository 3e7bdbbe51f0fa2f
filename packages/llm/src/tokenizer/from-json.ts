// The vocabulary in a Hugging Face folder. tokenizer.json describes a pipeline of steps; the pipelines of SentencePiece
// and byte-level BPE are recognised, and any other step is refused by name.
import type { FileSource, Folder, ReadOptions } from "@weft/nn";
import { findFile, readJson, readText, requireFile } from "@weft/nn/files";
import { quote, TokenizerError } from "../errors.js";
import { isObject, type JsonObject } from "../json.js";
import { GPT2_WORDS, patternOf } from "./pre-tokenizers.js";
import {
  type ByteLevelModel,
  END_NAMES,
  INFILL_TOKENS,
  type SentencePieceModel,
  TokenType,
  type Vocabulary,
} from "./vocabulary.js";

type Refuse = (cause: string) => never;

const objectIn = (value: unknown): JsonObject => (isObject(value) ? value : {});
const listIn = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);

/** A stage's steps, with sequences flattened. */
function stepsOf(stage: unknown): JsonObject[] {
  if (!isObject(stage)) return [];
  return stage.type === "Sequence"
    ? listIn(stage.normalizers ?? stage.pretokenizers ?? stage.processors).flatMap(stepsOf)
    : [stage];
}

function mergesOf({ merges }: JsonObject, refuse: Refuse): string[] {
  if (!Array.isArray(merges)) return refuse("its model has no list of merges");
  return merges.map((pair) => (Array.isArray(pair) ? `${pair[0]} ${pair[1]}` : String(pair)));
}

/** The patterns by which a step splits text. */
function patternsOf(step: JsonObject, refuse: Refuse): RegExp[] {
  const { Regex: source } = objectIn(step.pattern);
  if (step.type === "ByteLevel" && !step.add_prefix_space)
    return step.use_regex === false ? [] : [patternOf(GPT2_WORDS)];
  if (step.type === "Digits") return [step.individual_digits ? /\p{N}/gu : /\p{N}+/gu];
  if (step.type !== "Split" || step.behavior !== "Isolated" || typeof source !== "string")
    return refuse(`unknown pre-tokenizer or normalizer ${quote(step)}`);
  try {
    return [patternOf(source)];
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return refuse(`the pre-tokenizer's pattern ${quote(source)} is not one that JavaScript can match`);
  }
}

function byteLevelOf(model: JsonObject, steps: readonly JsonObject[], refuse: Refuse): ByteLevelModel {
  if (steps.at(-1)?.type !== "ByteLevel") refuse(`unknown pre-tokenizer ${quote(steps.at(-1))} after ByteLevel`);
  const patterns = steps.flatMap((step) => patternsOf(step, refuse));
  return {
    kind: "byte-level",
    merges: mergesOf(model, refuse),
    patterns,
    takesWholeWords: model.ignore_merges === true,
  };
}

function sentencePieceOf(model: JsonObject, steps: readonly JsonObject[], refuse: Refuse): SentencePieceModel {
  let needsSpace: SentencePieceModel["needsSpace"] = () => false;
  let splitsAtSpaces = false;
  let escapesSpaces = false;
  for (const step of steps) {
    const isAboutSpaces = objectIn(step.pattern).String === " ";
    if (step.type === "Prepend" && step.prepend === "▁") needsSpace = () => true;
    else if (step.type === "Replace" && isAboutSpaces && step.content === "▁") escapesSpaces = true;
    else if (step.type === "Metaspace" && step.replacement === "▁") {
      const scheme = step.add_prefix_space === false ? "never" : (step.prepend_scheme ?? "always");
      needsSpace = (text, isFirst) => (scheme === "always" || (scheme === "first" && isFirst)) && !/^[ ▁]/.test(text);
      splitsAtSpaces = step.split !== false;
      escapesSpaces = true;
      // Gemma splits at spaces after it has replaced them all, which does nothing.
    } else if (!(step.type === "Split" && isAboutSpaces && escapesSpaces))
      refuse(`unknown pre-tokenizer or normalizer ${quote(step)}`);
  }
  if (!escapesSpaces) refuse("its pipeline is neither SentencePiece's nor byte-level BPE's");
  return { kind: "sentencepiece", order: { merges: mergesOf(model, refuse) }, needsSpace, splitsAtSpaces };
}

function pipelineOf(json: JsonObject, refuse: Refuse): Pick<Vocabulary, "model" | "normalForm"> {
  const model = objectIn(json.model);
  if ((model.type ?? "BPE") !== "BPE") refuse(`unknown tokenizer ${quote(model.type)}; weft has only BPE`);
  for (const key of ["continuing_subword_prefix", "end_of_word_suffix"])
    if (model[key]) refuse(`weft has no BPE with a ${key}`);
  const all = [...stepsOf(json.normalizer), ...stepsOf(json.pre_tokenizer)];
  const normalForm = ["NFC", "NFD", "NFKC", "NFKD"].find((form) => form === all[0]?.type);
  const steps = normalForm ? all.slice(1) : all;
  const isByteLevel = steps.some(({ type }) => type === "ByteLevel");
  return { model: (isByteLevel ? byteLevelOf : sentencePieceOf)(model, steps, refuse), normalForm };
}

/** Many models leave `special` off such tokens, and llama.cpp's converter makes them control tokens all the same. */
const LOOKS_SPECIAL = /^(<\|.*\|>|<｜.*｜>|<unused.*>|<pad>|<mask>|<2mass>|\[@BOS@\])$/s;

/** The tokens that were added to the model's own, by both files. */
function addedTokens(json: JsonObject, config: JsonObject): JsonObject[] {
  const configured = Object.entries(objectIn(config.added_tokens_decoder)).map(([id, token]) => ({
    ...objectIn(token),
    id: Number(id),
  }));
  return [...listIn(json.added_tokens).map(objectIn), ...configured];
}

function tokensOf(
  model: JsonObject,
  added: readonly JsonObject[],
  refuse: Refuse,
): Pick<Vocabulary, "tokens" | "types"> {
  const vocab = isObject(model.vocab) ? model.vocab : refuse("its model has no vocab");
  const spellings = Object.keys(vocab);
  // Ids may leave gaps, but no file is mostly gaps.
  const limit = 2 * (spellings.length + added.length) + 1024;
  const tokens = new Array<string>(limit).fill("");
  const types = new Uint8Array(limit).fill(TokenType.unused);
  let count = 0;
  function add(text: unknown, id: unknown, type: number): void {
    if (typeof text !== "string" || typeof id !== "number" || !Number.isInteger(id) || id < 0 || id >= limit)
      refuse(`the token ${quote(text)} cannot have the id ${quote(id)}`);
    tokens[id] = text;
    types[id] = text === model.unk_token ? TokenType.unknown : type;
    count = Math.max(count, id + 1);
  }
  const isByte = (text: string): boolean => model.byte_fallback === true && /^<0x[0-9A-F]{2}>$/.test(text);
  for (const text of spellings) add(text, vocab[text], isByte(text) ? TokenType.byte : TokenType.normal);
  for (const { content, id, special } of added) {
    const text = String(content);
    // Gemma's "</s>" is a tag of HTML.
    const isControl = special || LOOKS_SPECIAL.test(text) || (END_NAMES.includes(text) && text !== "</s>");
    add(content, id, isControl ? TokenType.control : TokenType.userDefined);
  }
  return { tokens: tokens.slice(0, count), types: types.slice(0, count) };
}

/** The names of the tokens that the post-processor puts first and last. */
function framingOf(json: JsonObject): unknown[] {
  const single = listIn(stepsOf(json.post_processor).find(({ type }) => type === "TemplateProcessing")?.single);
  return [single[0], single.at(-1)].map((piece) => objectIn(objectIn(piece).SpecialToken).id);
}

/** A configuration has one template, or several by name. */
function templateIn({ chat_template: given }: JsonObject): string | undefined {
  const template = Array.isArray(given) ? given.map(objectIn).find(({ name }) => name === "default")?.template : given;
  return typeof template === "string" ? template : undefined;
}

function vocabularyOf(json: JsonObject, config: JsonObject, generation: JsonObject, refuse: Refuse): Vocabulary {
  const pipeline = pipelineOf(json, refuse);
  const added = addedTokens(json, config);
  const { tokens, types } = tokensOf(objectIn(json.model), added, refuse);
  function idOf(token: unknown): number | undefined {
    const text = isObject(token) ? token.content : token;
    const id = typeof text === "string" && text ? tokens.lastIndexOf(text) : -1;
    return id < 0 ? undefined : id;
  }
  const [first, last] = framingOf(json);
  const bos = idOf(config.bos_token ?? first);
  const eos = idOf(config.eos_token ?? last);
  const endNames = [...END_NAMES, ...INFILL_TOKENS.flatMap(({ names, isEnd }) => (isEnd ? names : []))];
  const named = added
    .map(({ id }) => Number(id))
    .filter((id) => types[id] === TokenType.control && endNames.includes(tokens[id]));
  const idsWith = (flag: string): Set<number> =>
    new Set(added.filter((token) => token[flag]).map(({ id }) => Number(id)));
  return {
    ...pipeline,
    tokens,
    types,
    bos,
    eos,
    addsBos: Boolean(config.add_bos_token ?? first),
    addsEos: Boolean(config.add_eos_token ?? last),
    endTokens: [eos, generation.eos_token_id, named]
      .flat()
      .filter((id): id is number => typeof id === "number" && id in tokens),
    stripsBefore: idsWith("lstrip"),
    stripsAfter: idsWith("rstrip"),
    chatTemplate: templateIn(config),
  };
}

/** Progress is that of tokenizer.json, since the other files are small. */
export async function vocabularyOfFolder(name: string, folder: Folder, options: ReadOptions): Promise<Vocabulary> {
  const { signal } = options;
  async function optional<T>(
    file: string,
    read: (name: string, source: FileSource, options: ReadOptions) => Promise<T>,
  ): Promise<T | undefined> {
    const source = await findFile(folder, file, signal);
    return source && read(`${name}: ${file}`, source, { signal });
  }
  const json = await readJson(
    `${name}: tokenizer.json`,
    await requireFile(name, folder, "tokenizer.json", signal),
    options,
  );
  const [config = {}, generation = {}, template] = await Promise.all([
    optional("tokenizer_config.json", readJson),
    optional("generation_config.json", readJson),
    optional("chat_template.jinja", readText),
  ]);
  return vocabularyOf(json, { ...config, chat_template: template ?? config.chat_template }, generation, (cause) => {
    throw new TokenizerError(`${name}: tokenizer.json: ${cause}`);
  });
}
