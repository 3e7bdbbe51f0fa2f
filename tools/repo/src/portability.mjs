// Keeps Node's API out of every file that a browser might load.
import { isBuiltin } from "node:module";
import { relative } from "node:path";
import { transformSync } from "esbuild";
import { readSources, sourceOfSpecifier, sourceOfTarget } from "./sources.mjs";
import { readPackages, targetsOf } from "./workspace.mjs";

const NODE_GLOBALS = [
  "process",
  "Buffer",
  "global",
  "require",
  "__dirname",
  "__filename",
  "setImmediate",
  "clearImmediate",
];

/** The globals of Node that the code reads. esbuild replaces a name only where no declaration shadows it. */
function nodeGlobalsIn(code) {
  const marker = (name) => `__node_global_${name}__`;
  const spellings = (name) => [name, `globalThis.${name}`].map((spelling) => [spelling, marker(name)]);
  const define = Object.fromEntries(NODE_GLOBALS.flatMap(spellings));
  const replaced = transformSync(code, { loader: "ts", define }).code;
  return NODE_GLOBALS.filter((name) => replaced.includes(marker(name)));
}

/** The files that only Node loads: those reached through a `node` condition, and in no other way. */
function nodeOnlyFiles({ dir, manifest }, sources) {
  const targets = targetsOf([manifest.exports, manifest.imports]);
  const isForNode = ({ conditions }) => conditions.includes("node");
  const fileOf = ({ path }) => sourceOfTarget(dir, path);

  function reach(starts) {
    const reached = new Set(starts);
    for (const file of reached) {
      for (const { kind, specifier } of sources.get(file)?.references ?? []) {
        const isLoaded = kind === "url" || (kind === "import" && specifier?.startsWith("."));
        if (isLoaded) reached.add(sourceOfSpecifier(file, specifier));
      }
    }
    return reached;
  }

  const shared = reach(targets.filter((target) => !isForNode(target)).map(fileOf));
  return [...reach(targets.filter(isForNode).map(fileOf))].filter((file) => !shared.has(file));
}

/** Lists each use of Node's modules or globals that is not behind a `node` condition. */
export function checkPortability(root) {
  return readPackages(root).flatMap((entry) => {
    const sources = readSources(entry.dir);
    for (const file of nodeOnlyFiles(entry, sources)) sources.delete(file);
    return [...sources].flatMap(([file, { code, references }]) => {
      const modules = references.map(({ specifier }) => specifier ?? "").filter(isBuiltin);
      const globals = file.endsWith(".d.ts") ? [] : nodeGlobalsIn(code);
      return [...modules, ...globals].map(
        (name) => `${relative(root, file)}: ${name} is Node's alone: put it behind a "node" condition in package.json`,
      );
    });
  });
}
