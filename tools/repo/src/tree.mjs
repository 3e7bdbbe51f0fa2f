// Builds the root package: all packages in one tree, joined by relative imports, because a git install cannot
// resolve `workspace:*`. It runs where npm has installed the root's dependencies and nothing else.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, relative, sep } from "node:path";
import { aliasInRoot } from "./manifests.mjs";
import { isCode, referencesOf } from "./references.mjs";
import { run } from "./run.mjs";
import { filesUnder, linkFolder, readPackages, SCOPE, splitSpecifier } from "./workspace.mjs";

const NOT_COPIED = ["node_modules", "dist", "test", ".turbo"];

/** Runs each package's own build on a copy, linked as the workspace would link it. */
function buildCopies(root, packages, stage) {
  const base = "tsconfig.base.json";
  if (existsSync(join(root, base))) cpSync(join(root, base), join(stage, base));
  // A build ends with one of these tools.
  if (existsSync(join(root, "tools"))) linkFolder(join(root, "tools"), join(stage, "tools"));
  const env = { ...process.env, PATH: join(root, "node_modules/.bin") + delimiter + process.env.PATH };
  for (const { name, dir, manifest } of packages) {
    const copy = join(stage, "packages", name);
    for (const entry of readdirSync(dir)) {
      if (!NOT_COPIED.includes(entry)) cpSync(join(dir, entry), join(copy, entry), { recursive: true });
    }
    linkFolder(copy, join(stage, "node_modules", manifest.name));
    run(copy, manifest.scripts.build, [], { env, shell: true });
  }
}

/** The file in the tree that a specifier such as `@weft/uop/internal` means. */
function fileInTree(tree, packages, specifier) {
  const { name, subpath } = splitSpecifier(specifier);
  const entry = packages.find(({ manifest }) => manifest.name === name);
  const target = entry?.manifest.exports[subpath];
  if (typeof target !== "string") {
    throw new Error(`${specifier} is not exported as one file; choose between files with "imports" instead`);
  }
  return join(tree, entry.name, target.replace("./dist/", ""));
}

function rewriteImports(tree, packages, name, file) {
  function rewrite(specifier) {
    if (specifier.startsWith("#")) return aliasInRoot(name, specifier);
    if (!specifier.startsWith(SCOPE)) return specifier;
    const path = relative(dirname(file), fileInTree(tree, packages, specifier)).replaceAll(sep, "/");
    return path.startsWith(".") ? path : `./${path}`;
  }

  let code = readFileSync(file, "utf8");
  // From the end, so that the earlier offsets stay right.
  for (const { specifier, start, end } of referencesOf(file, code).reverse()) {
    if (specifier !== undefined) code = code.slice(0, start) + JSON.stringify(rewrite(specifier)) + code.slice(end);
  }
  writeFileSync(file, code);
}

/** Writes `dist/<package>/` under `root`. Files keep their places within a package, so workers are still found. */
export function buildTree(root) {
  const packages = readPackages(root);
  const [stage, tree] = [join(root, ".stage"), join(root, "dist")];
  for (const folder of [stage, tree]) rmSync(folder, { recursive: true, force: true });
  try {
    buildCopies(root, packages, stage);
    for (const { name } of packages)
      cpSync(join(stage, "packages", name, "dist"), join(tree, name), { recursive: true });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
  for (const { name } of packages) {
    for (const file of filesUnder(join(tree, name)).filter(isCode)) rewriteImports(tree, packages, name, file);
  }
}
