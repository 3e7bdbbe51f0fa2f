import type { Folder, ReadOptions } from "@weft/nn";
import { isFolder } from "@weft/nn/files";
import { readOptions } from "@weft/tensor/extend";
import { type Gguf, type GgufSource, openGguf } from "../gguf/load.js";
import { vocabularyOfGguf } from "./from-gguf.js";
import { vocabularyOfFolder } from "./from-json.js";
import { Tokenizer } from "./tokenizer.js";

const NAME = "loadTokenizer";

const isOpen = (source: unknown): source is Gguf =>
  typeof Object(source).read === "function" && "metadata" in Object(source);

/**
 * The tokenizer of a GGUF file, of which only the header is read, or of a Hugging Face folder with a `tokenizer.json`.
 * It rejects with a `TokenizerError` if that is of a kind that weft lacks.
 */
export async function loadTokenizer(source: GgufSource | Gguf | Folder, options?: ReadOptions): Promise<Tokenizer> {
  const reading = readOptions(NAME, options, ["onProgress", "signal"]);
  if (isOpen(source)) return new Tokenizer(vocabularyOfGguf(NAME, source.metadata));
  if (isFolder(source)) return new Tokenizer(await vocabularyOfFolder(NAME, source, reading));
  const file = await openGguf(NAME, source, reading);
  file.close();
  return new Tokenizer(vocabularyOfGguf(NAME, file.metadata));
}
