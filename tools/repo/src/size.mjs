// What a page downloads to run a program: one file from esbuild --minify, then gzip -9.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

/** The programs whose size is held, each with the package that resolves its imports and its limit in gzipped kB. */
export const PROGRAMS = [
  {
    name: "one matmul",
    from: "tensor",
    limit: 185,
    source: `import { tensor } from "@weft/tensor";
      console.log(await tensor([[1, 2], [3, 4]]).matmul(tensor([[5, 6], [7, 8]])).data());`,
  },
  {
    name: "UOp with simplify",
    from: "symbolic",
    limit: 30,
    source: `import { simplify } from "@weft/symbolic";
      import { UOp } from "@weft/uop";
      console.log(String(simplify(UOp.variable("x", 0, 7).mul(8).add(3).floorMod(4))));`,
  },
  { name: "all of @weft/dtype", from: "dtype", limit: 4, source: `export * from "@weft/dtype";` },
  {
    name: "@weft/run with its Wasm half",
    from: "run",
    limit: 12,
    source: `export * from "@weft/run";`,
    without: ["@weft/runtime-webgpu/internal"],
    worker: "../runtime-wasm/dist/threads/weft-thread.js",
  },
  {
    name: "the WebGPU half of @weft/run",
    from: "run",
    limit: 8,
    source: `export * from "@weft/runtime-webgpu/internal";`,
  },
];

/** The `{ minified, gzipped }` sizes of some files, in kB of 1,000 bytes, rounded up so that a limit is exact. */
export function sizeOf(...files) {
  const kB = (parts) => Math.ceil(parts.reduce((sum, { length }) => sum + length, 0) / 100) / 10;
  return { minified: kB(files), gzipped: kB(files.map((bytes) => gzipSync(bytes, { level: 9 }))) };
}

/** A program bundled for a browser, with its imports resolved from `resolveDir`, but for the `external` ones. */
async function bundle(source, resolveDir, external = []) {
  // One file, so that what would be loaded lazily is counted too.
  const options = { bundle: true, minify: true, format: "esm", write: false, logLevel: "silent", external };
  const { outputFiles } = await build({ stdin: { contents: source, resolveDir }, ...options });
  return outputFiles[0].contents;
}

/** The size of a program bundled for a browser. */
export const bundleSize = async (source, resolveDir) => sizeOf(await bundle(source, resolveDir));

/** The size of one of `PROGRAMS`, with that of its worker's script if it names one. */
async function measure({ from, source, without, worker }, root) {
  const dir = join(root, "packages", from);
  const files = [await bundle(source, dir, without)];
  if (worker) files.push(await bundle(readFileSync(join(dir, worker), "utf8"), dirname(join(dir, worker))));
  return sizeOf(...files);
}

/** Each of `PROGRAMS` with its `{ minified, gzipped }` sizes, as the built packages under `root` give them. */
export const measurePrograms = (root) =>
  Promise.all(PROGRAMS.map(async (program) => ({ ...program, ...(await measure(program, root)) })));

/** Lists a problem for each measured program that is too large. */
export const checkSizes = (programs) =>
  programs
    .filter(({ gzipped, limit }) => gzipped > limit)
    .map(({ name, gzipped, limit }) => `${name} is ${gzipped} kB gzipped; the limit is ${limit} kB`);
