// What the root package.json takes from the packages, and what the manifests and lockfiles must agree on.
import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { mapTargets, publicExports, readManifest, readPackages, SCOPE } from "./workspace.mjs";

const LOCKFILES = ["pnpm-lock.yaml", "bench/pnpm-lock.yaml"];

/** What a package's `#alias` is called in the root package, where all packages share one `imports` field. */
export const aliasInRoot = (name, alias) => `#${name}/${alias.slice(1)}`;

const targetInRoot = (name, target) => mapTargets(target, (path) => path.replace("./dist/", `./dist/${name}/`));

/** The fields of the root package.json that follow from the packages. */
export function rootFields(packages) {
  const exports = packages.flatMap(({ name, manifest }) =>
    publicExports(manifest).map(([subpath, target]) => [`./${posix.join(name, subpath)}`, targetInRoot(name, target)]),
  );
  const imports = packages.flatMap(({ name, manifest }) =>
    Object.entries(manifest.imports ?? {}).map(([alias, target]) => [
      aliasInRoot(name, alias),
      targetInRoot(name, target),
    ]),
  );
  const dependencies = packages
    .flatMap(({ manifest }) => Object.entries(manifest.dependencies ?? {}))
    .filter(([name]) => !name.startsWith(SCOPE));
  const sideEffects = packages.flatMap(({ name, manifest }) => targetInRoot(name, manifest.sideEffects || []));
  const sorted = (entries) => Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  return {
    version: packages[0].manifest.version,
    sideEffects: sideEffects.length > 0 && sideEffects,
    exports: sorted(exports),
    imports: sorted(imports),
    dependencies: sorted(dependencies),
  };
}

/** Lists stale fields of the root package, stray versions, and download addresses in lockfiles. */
export function checkManifests(root) {
  const packages = readPackages(root);
  const fields = rootFields(packages);
  const manifest = readManifest(root);
  const stale = Object.keys(fields).filter(
    (key) => !isDeepStrictEqual(manifest[key] ?? (key === "sideEffects" ? false : {}), fields[key]),
  );
  const strays = packages.filter((entry) => entry.manifest.version !== fields.version);
  // An address ties the lockfile to the registry of whoever last wrote it.
  const pinned = LOCKFILES.filter(
    (file) => existsSync(join(root, file)) && /[{ ]tarball: /.test(readFileSync(join(root, file), "utf8")),
  );
  return [
    ...stale.map((key) => `package.json: "${key}" does not match the packages: run pnpm sync`),
    ...strays.map(({ name }) => `packages/${name}/package.json: the other packages are at ${fields.version}`),
    ...pinned.map((file) => `${file}: holds a download address`),
  ];
}
