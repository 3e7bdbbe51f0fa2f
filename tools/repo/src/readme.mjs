// Runs the example in a README.
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { lexer, walkTokens } from "marked";
import { runNode } from "./run.mjs";
import { linkFolder, readManifest, readPackages, writeFiles } from "./workspace.mjs";

const LANGUAGES = ["js", "javascript", "ts", "typescript"];
const TIMEOUT_MS = 100_000;

function examplesOf(markdown) {
  const examples = [];
  walkTokens(lexer(markdown), (token) => {
    if (token.type === "code" && LANGUAGES.includes(token.lang?.split(" ")[0])) examples.push(token.text);
  });
  return examples;
}

/** A project in which `@weft/x` and `weft/x` both lead to the built packages. */
function linkedProject(root, scratch) {
  const dir = mkdtempSync(join(scratch, "example-"));
  const manifest = readManifest(root);
  const modules = join(dir, "node_modules");
  writeFiles(join(modules, manifest.name), { "package.json": manifest });
  for (const entry of readPackages(root)) {
    linkFolder(entry.dir, join(modules, entry.manifest.name));
    linkFolder(join(entry.dir, "dist"), join(modules, manifest.name, "dist", entry.name));
  }
  for (const name of Object.keys(manifest.dependencies ?? {})) {
    linkFolder(join(root, "node_modules", name), join(modules, name));
  }
  return dir;
}

/**
 * Runs a README's first JavaScript or TypeScript block with plain Node, or the first after `skip`, in a folder that has
 * `files`. Throws if it fails, or if there is none.
 */
export function runFirstExample(root, readme, scratch, { skip = 0, files = {} } = {}) {
  const example = examplesOf(readFileSync(readme, "utf8"))[skip];
  if (example === undefined) throw new Error(`${readme} has no js or ts example`);
  const dir = linkedProject(root, scratch);
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(dir, name), bytes);
  writeFiles(dir, { "example.mjs": transformSync(example, { loader: "ts", target: "node20" }).code });
  return runNode(dir, "example.mjs", { timeout: TIMEOUT_MS });
}
