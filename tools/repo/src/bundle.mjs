// Joins a built package's modules into one file for Node, which takes about a millisecond to load each. Bundlers keep
// the modules, to drop what a program does not use. Every entry file becomes a list of names from `#all-<name>`,
// which package.json points at one or the other, so a process has one copy of the package however it reaches it.
import { renameSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, posix, relative, sep } from "node:path";
import { build, buildSync } from "esbuild";
import { readManifest } from "./workspace.mjs";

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

/** Makes the bundle of some entries, for an alias. An import of any of the `others` stays an import. */
async function bundleEntries(dir, alias, targets, entries, others) {
  const [bundle, all] = [targets.node, targets.default].map((path) => join(dir, path));
  const options = {
    absWorkingDir: dir,
    bundle: true,
    external: others,
    packages: "external",
    format: "esm",
    platform: "node",
  };

  const { metafile } = await build({
    ...options,
    entryPoints: entries,
    outdir: "unwritten",
    write: false,
    metafile: true,
  });
  writeFileSync(all, everythingFrom(all, entries));
  await build({ ...options, entryPoints: [all], outfile: bundle, plugins: [inliningWorkers] });

  writeFileSync(all, everythingFrom(all, entries.map(modulesOf)));
  for (const { entryPoint, exports: names } of Object.values(metafile.outputs)) {
    const entry = join(dir, entryPoint);
    renameSync(entry, modulesOf(entry));
    writeFileSync(entry, `export { ${names.join(", ")} } from "${alias}";\n`);
  }
}

/**
 * Bundles the package in `dir`, which `tsc` has just built. An alias for `all.js` stands for all of its entries, and one
 * for `<entry>.all.js` for that entry alone, which then loads without the others.
 */
export async function bundleForNode(dir) {
  const { exports, imports } = readManifest(dir);
  const entries = Object.values(exports).map((path) => join(dir, path));
  for (const [alias, targets] of Object.entries(imports)) {
    if (!alias.startsWith("#all-")) continue;
    const named = join(dir, targets.default.replace(/\.all\.js$/, ".js"));
    const own = entries.includes(named) ? [named] : entries;
    const others = entries.filter((entry) => !own.includes(entry));
    await bundleEntries(dir, alias, targets, own, others);
  }
}
