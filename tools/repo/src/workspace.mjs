// Reads the packages. Every tool here starts from their package.json files and keeps no list of its own.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The repository's root folder. */
export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** The prefix of every package's name. */
export const SCOPE = "@weft/";

/** The parsed package.json of a folder. */
export const readManifest = (dir) => JSON.parse(readFileSync(join(dir, "package.json"), "utf8"));

/** Writes files by relative path, making folders as needed. Anything but a string is written as JSON. */
export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), typeof content === "string" ? content : `${JSON.stringify(content, null, 2)}\n`);
  }
}

/** Makes `path` a link to the folder `target`. */
export function linkFolder(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path, "junction");
}

/** The paths of all files under a folder. */
export function filesUnder(dir) {
  if (!existsSync(dir)) return [];
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(join(dir, entry.name)) : [join(dir, entry.name)],
  );
}

/** The published packages as `{ name, dir, manifest }`, where `name` has no scope. Each follows its dependencies. */
export function readPackages(root) {
  const all = readdirSync(join(root, "packages"))
    .map((name) => ({ name, dir: join(root, "packages", name) }))
    .filter(({ dir }) => existsSync(join(dir, "package.json")))
    .map((entry) => ({ ...entry, manifest: readManifest(entry.dir) }));
  const seen = new Set();
  const ordered = [];
  const visit = (entry) => {
    if (seen.has(entry)) return;
    seen.add(entry);
    for (const other of all) if (other.manifest.name in shippedDependencies(entry.manifest)) visit(other);
    ordered.push(entry);
  };
  all.forEach(visit);
  return ordered;
}

/** The dependencies that a user of the package gets or brings, and so the only ones its source may import. */
export const shippedDependencies = ({ dependencies, optionalDependencies, peerDependencies }) => ({
  ...dependencies,
  ...optionalDependencies,
  ...peerDependencies,
});

/** Splits `@weft/codegen/wasm` into the package `@weft/codegen` and the subpath `./wasm`. */
export function splitSpecifier(specifier) {
  const parts = specifier.split("/");
  const name = parts.splice(0, specifier.startsWith("@") ? 2 : 1).join("/");
  return { name, subpath: [".", ...parts].join("/") };
}

/** The subpath of a package's bundle for Node, which only the bundles of other packages import. */
export const BUNDLE = "./internal/bundle";

/** The subpaths that a package promises to its users, each with its target. */
export const publicExports = (manifest) =>
  Object.entries(manifest.exports ?? {}).filter(
    ([subpath]) => !["./internal", BUNDLE, "./package.json"].includes(subpath),
  );

/** Every path in an `exports` or `imports` value, with the conditions that lead to it. */
export function targetsOf(value, conditions = []) {
  if (typeof value === "string") return [{ path: value, conditions }];
  return Object.entries(value ?? {}).flatMap(([key, inner]) => targetsOf(inner, [...conditions, key]));
}

/** An `exports` or `imports` value with each of its paths changed. */
export function mapTargets(value, change) {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((inner) => mapTargets(inner, change));
  return value && Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mapTargets(inner, change)]));
}
