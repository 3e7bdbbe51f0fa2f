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

/** Bundles the package in `dir`, which `tsc` has just built. */
export async function bundleForNode(dir) {
  const { exports, imports } = readManifest(dir);
  const entries = Object.values(exports).map((path) => join(dir, path));
  const alias = Object.keys(imports).find((key) => key.startsWith("#all-"));
  const [bundle, all] = [imports[alias].node, imports[alias].default].map((path) => join(dir, path));
  const options = { absWorkingDir: dir, bundle: true, packages: "external", format: "esm", platform: "node" };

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
