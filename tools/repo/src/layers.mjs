// Holds imports and dependencies to the order of the layers.
import { isBuiltin } from "node:module";
import { dirname, join, relative } from "node:path";
import { isInside, readSources, sourceOfSpecifier, sourceOfTarget } from "./sources.mjs";
import { publicExports, readPackages, SCOPE, shippedDependencies, splitSpecifier, targetsOf } from "./workspace.mjs";

/** A package uses only the rows above its own. */
const LAYERS = [
  ["dtype"],
  ["uop", "runtime"],
  ["fuzz"],
  ["symbolic"],
  ["codegen"],
  ["schedule"],
  ["runtime-wasm", "runtime-webgpu", "runtime-webgl", "runtime-native"],
  ["run"],
  ["tensor"],
  ["nn"],
  ["export"],
  ["onnx", "sparse", "llm", "conformance", "viz"],
];

const rowOf = (name) => LAYERS.findIndex((row) => row.includes(name));
const isRuntime = (name) => name.startsWith("runtime-");

/** Why the package `from` may not use the package named `dependency`, or undefined if it may. */
function edgeProblem(from, dependency, { shipped }) {
  if (!dependency.startsWith(SCOPE)) return undefined;
  const to = dependency.slice(SCOPE.length);
  if (rowOf(to) < 0 || rowOf(to) >= rowOf(from)) return `${to} is not in a layer above ${from}`;
  if (shipped && from === "tensor" && isRuntime(to) && to !== "runtime-wasm") {
    return "of the runtimes, tensor may use only runtime-wasm";
  }
  return undefined;
}

function dependencyProblems({ name, manifest }) {
  const shipped = shippedDependencies(manifest);
  return Object.keys({ ...shipped, ...manifest.devDependencies })
    .map((dependency) => edgeProblem(name, dependency, { shipped: dependency in shipped }))
    .filter(Boolean);
}

/** The folders of the renderers, which are codegen's public subpaths. */
function rendererFolders({ name, dir, manifest }) {
  if (name !== "codegen") return [];
  return publicExports(manifest)
    .filter(([subpath]) => subpath !== ".")
    .map(([subpath]) => join(dir, "src", subpath));
}

const BACK_END_RULE = "renderers and runtimes use only public exports";

function packageProblem({ name, manifest }, specifier, isBackEnd) {
  if (isBuiltin(specifier)) return undefined;
  const { name: dependency, subpath } = splitSpecifier(specifier);
  const edge = edgeProblem(name, dependency, { shipped: true });
  if (edge) return edge;
  if (!(dependency in shippedDependencies(manifest))) return `${dependency} is not among the package's dependencies`;
  return isBackEnd && dependency.startsWith(SCOPE) && subpath === "./internal" ? BACK_END_RULE : undefined;
}

/** A renderer lives beside codegen's private modules, but may take from them only what the index exports. */
function privateImportProblem(sources, index, target, names) {
  if (target === index) return undefined;
  const exported = (sources.get(index)?.references ?? [])
    .filter(({ specifier }) => sourceOfSpecifier(index, specifier ?? "") === target)
    .flatMap((reference) => reference.names);
  const hidden = exported.includes("*") ? [] : names.filter((name) => !exported.includes(name));
  return hidden.length > 0 ? `${BACK_END_RULE}, and the index does not export ${hidden.join(", ")}` : undefined;
}

function importProblems(root, entry) {
  const { name, dir, manifest } = entry;
  const sources = readSources(dir);
  const renderers = rendererFolders(entry);
  const index = sourceOfTarget(dir, "./dist/index.js");

  function problemOf(file, { kind, specifier, names }) {
    const renderer = renderers.find((folder) => isInside(folder, file) || file === `${folder}.ts`);
    const isBackEnd = isRuntime(name) || renderer !== undefined;
    if (specifier === undefined) return "a computed import cannot be checked";
    if (specifier.startsWith("#")) {
      return targetsOf(manifest.imports?.[specifier])
        .map(({ path }) => (path.startsWith(".") ? relativeTo(file, sourceOfTarget(dir, path)) : path))
        .map((target) => problemOf(file, { kind, specifier: target, names }))
        .find(Boolean);
    }
    if (kind !== "url" && !specifier.startsWith(".")) return packageProblem(entry, specifier, isBackEnd);
    const target = sourceOfSpecifier(file, specifier);
    if (!isInside(join(dir, "src"), target)) return "it leaves the package's source";
    return renderer && !isInside(renderer, target) ? privateImportProblem(sources, index, target, names) : undefined;
  }

  return [...sources].flatMap(([file, { references }]) =>
    references.flatMap((reference) => {
      const problem = problemOf(file, reference);
      return problem
        ? [`${relative(root, file)}:${reference.line}: ${reference.specifier ?? "import()"}: ${problem}`]
        : [];
    }),
  );
}

const relativeTo = (file, target) => `./${relative(dirname(file), target)}`;

/** Lists each import and dependency that goes against the layers. */
export function checkLayers(root) {
  return readPackages(root).flatMap((entry) => {
    const where = `packages/${entry.name}/package.json`;
    if (rowOf(entry.name) < 0) return [`${where}: give ${entry.name} a row in tools/repo/src/layers.mjs`];
    return [...dependencyProblems(entry).map((problem) => `${where}: ${problem}`), ...importProblems(root, entry)];
  });
}
