// Finds source files that import each other. In a cycle, no file can be read first, and which one runs first is luck.
import { relative } from "node:path";
import { readSources, sourceOfSpecifier, sourceOfTarget } from "./sources.mjs";
import { readPackages, targetsOf } from "./workspace.mjs";

/** For each of a package's source files, those of the package that it imports at run time. */
function importGraph({ dir, manifest }) {
  function filesOf(file, specifier) {
    if (specifier.startsWith(".")) return [sourceOfSpecifier(file, specifier)];
    const aliased = specifier.startsWith("#") ? targetsOf(manifest.imports?.[specifier]) : [];
    return aliased.map(({ path }) => sourceOfTarget(dir, path));
  }

  const graph = new Map();
  for (const [file, { references }] of readSources(dir)) {
    const imports = references.filter(({ kind, specifier }) => kind === "import" && specifier !== undefined);
    graph.set(file, new Set(imports.flatMap(({ specifier }) => filesOf(file, specifier))));
  }
  return graph;
}

/** A cycle for each edge that a depth-first search finds to lead back. Without those edges there would be none. */
function cyclesOf(graph) {
  const cycles = [];
  const seen = new Set();
  function visit(file, path) {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file]);
    if (seen.has(file)) return;
    seen.add(file);
    for (const imported of graph.get(file) ?? []) visit(imported, [...path, file]);
  }
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}

/** Lists the import cycles within each package. The layers rule out those between packages. */
export const checkCycles = (root) =>
  readPackages(root).flatMap((entry) =>
    cyclesOf(importGraph(entry)).map(
      (cycle) => `packages/${entry.name}: ${cycle.map((file) => relative(entry.dir, file)).join(" imports ")}`,
    ),
  );
