// Joins a built package's modules into one file for Node, which takes about a millisecond to load each. Bundlers keep
// the modules, to drop what a program does not use. Every entry file becomes a list of names from `#all-<name>`,
// which package.json points at one or the other, so a process has one copy of the package however it reaches it.
import { renameSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, posix, relative, sep } from "node:path";
import { build, buildSync } from "esbuild";
import { BUNDLE, readManifest, SCOPE, splitSpecifier } from "./workspace.mjs";

const urlFrom = (from, to) => `./${relative(dirname(from), to).replaceAll(sep, posix.sep)}`;
const modulesOf = (entry) => entry.replace(/\.js$/, ".modules.js");
const everythingFrom = (from, files) => files.map((file) => `export * from "${urlFrom(from, file)}";\n`).join("");

const WORKER_URL = /new URL\("([^"]+)", import\.meta\.url\)/g;

/** Puts each worker's script in its URL, so that the worker starts wherever an app's own bundler moves the code. */
const inliningWorkers = {
  name: "inlining-workers",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace(WORKER_URL, (_, file) => {
        const options = { bundle: true, format: "esm", platform: "node", write: false, minifyWhitespace: true };
        const [{ text }] = buildSync({ ...options, entryPoints: [join(dirname(path), file)] }).outputFiles;
        return `new URL("data:text/javascript," + encodeURIComponent(${JSON.stringify(text)}))`;
      }),
    })),
};

/** The entry file that an alias stands for, if it is for one alone. */
const entryOf = (targets) => targets.default.replace(/\.all\.js$/, ".js");

/** Whether the package exports a bundle that has the entry of a subpath. */
const bundles = ({ exports, imports }, subpath) =>
  BUNDLE in exports && !Object.values(imports).some((targets) => entryOf(targets) === exports[subpath]);

/**
 * Has a bundle import another package's bundle directly, and not through the entry files, of which Node would have to
 * find and load each. Every other package stays an import, but for the `libraries`.
 */
const linkingPackages = (dir, libraries) => ({
  name: "linking-packages",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[@a-z]/ }, ({ path, kind }) => {
      const { name, subpath } = splitSpecifier(path);
      if (kind === "entry-point" || libraries.includes(name)) return undefined;
      const isBundled =
        name.startsWith(SCOPE) && bundles(readManifest(join(dir, "..", name.slice(SCOPE.length))), subpath);
      return { path: isBundled ? posix.join(name, BUNDLE) : path, external: true };
    }),
});

/** Has the bundle of a folder take the rest of its package from the index, so that a process has one copy of that. */
const throughIndex = {
  name: "through-index",
  setup: ({ onResolve }) => onResolve({ filter: /^\.\.\// }, () => ({ path: "../index.js", external: true })),
};

/** Marks the comment at the head of a library's file, which has its copyright and licence, as one to keep. */
const keepingNotices = {
  name: "keeping-notices",
  setup: ({ onLoad }) =>
    onLoad({ filter: /node_modules/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace(/^(?:\s*\/\/.*\n)+/, (notice) => `/*!\n${notice}*/\n`),
    })),
};

/** Makes the bundle of some entries, for an alias. An import of any of the `others` stays an import. */
async function bundleEntries(dir, alias, targets, entries, others, libraries) {
  const [bundle, all] = [targets.node, targets.default].map((path) => join(dir, path));
  const options = { absWorkingDir: dir, bundle: true, external: others, format: "esm", platform: "node" };

  const { metafile } = await build({
    ...options,
    packages: "external",
    entryPoints: entries,
    outdir: "unwritten",
    write: false,
    metafile: true,
  });
  writeFileSync(all, everythingFrom(all, entries));
  const plugins = [linkingPackages(dir, libraries), keepingNotices, inliningWorkers];
  if (dirname(bundle) !== join(dir, "dist")) plugins.push(throughIndex);
  await build({ ...options, entryPoints: [all], outfile: bundle, plugins });

  writeFileSync(all, everythingFrom(all, entries.map(modulesOf)));
  for (const { entryPoint, exports: names } of Object.values(metafile.outputs)) {
    const entry = join(dir, entryPoint);
    renameSync(entry, modulesOf(entry));
    writeFileSync(entry, `export { ${names.join(", ")} } from "${alias}";\n`);
  }
}

/**
 * Bundles the package in `dir`, which `tsc` has just built. An alias for `<entry>.all.js` stands for that entry alone,
 * which then loads without the others, and one for `all.js` for the rest. The `libraries` are dependencies of many small
 * modules, which become part of the bundle.
 */
export async function bundleForNode(dir, libraries = []) {
  const { exports, imports } = readManifest(dir);
  const entries = Object.entries(exports).flatMap(([subpath, path]) => (subpath === BUNDLE ? [] : join(dir, path)));
  const aliases = Object.entries(imports).filter(([alias]) => alias.startsWith("#all-"));
  const alone = aliases.map(([, targets]) => join(dir, entryOf(targets)));
  for (const [i, [alias, targets]] of aliases.entries()) {
    const own = entries.includes(alone[i]) ? [alone[i]] : entries.filter((entry) => !alone.includes(entry));
    const others = entries.filter((entry) => !own.includes(entry));
    await bundleEntries(dir, alias, targets, own, others, libraries);
  }
}
