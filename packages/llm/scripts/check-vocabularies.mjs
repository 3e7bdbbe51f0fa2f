// Runs llama.cpp's tokenizer tests: node check-vocabularies.mjs FOLDER, where each X.gguf has an X.gguf.inp and .out.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { loadTokenizer, TokenizerError } from "../dist/index.js";

const MARKER = "\n__ggml_vocab_test__\n";

async function check(path) {
  const tokenizer = await loadTokenizer(readFileSync(path));
  const texts = readFileSync(`${path}.inp`, "utf8").split(MARKER).slice(0, -1);
  const expected = readFileSync(`${path}.out`, "utf8").split("\n");
  const wrong = texts.filter((text, i) => {
    const tokens = tokenizer.encode(text, { addSpecial: false, parseSpecial: false });
    return tokens.join(" ") !== expected[i].trim() || tokenizer.decode(tokens) !== text;
  });
  if (wrong.length > 0 || texts.length === 0) process.exitCode = 1;
  return [`${texts.length - wrong.length} of ${texts.length}`, ...wrong.map((text) => JSON.stringify(text))].join(
    "\n  ",
  );
}

const [folder] = process.argv.slice(2);
const names = folder ? readdirSync(folder).filter((name) => name.endsWith(".gguf.inp")) : [];
if (names.length === 0) {
  console.error("usage: check-vocabularies.mjs FOLDER, such as llama.cpp's models folder");
  process.exit(2);
}
for (const name of names.map((each) => each.slice(0, -".inp".length))) {
  const result = await check(join(folder, name)).catch((error) => {
    if (!(error instanceof TokenizerError)) throw error;
    return `refused: ${error.message}`;
  });
  console.log(`${name}: ${result}`);
}
