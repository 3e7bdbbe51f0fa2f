// What a page downloads to run a program: one file from esbuild --minify, then gzip -9.
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

/** The programs whose size is held, each with the package that resolves its imports and its limit in gzipped kB. */
export const PROGRAMS = [
  {
    name: "one matmul",
    from: "tensor",
    limit: 160,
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
];

/** The `{ minified, gzipped }` sizes of some bytes, in kB of 1,000 bytes, rounded up so that a limit is exact. */
export function sizeOf(bytes) {
  const kB = ({ length }) => Math.ceil(length / 100) / 10;
  return { minified: kB(bytes), gzipped: kB(gzipSync(bytes, { level: 9 })) };
}

/** The size of a program bundled for a browser, with its imports resolved from `resolveDir`. */
export async function bundleSize(source, resolveDir) {
  // One file, so that what would be loaded lazily is counted too.
  const options = { bundle: true, minify: true, format: "esm", write: false, logLevel: "silent" };
  const { outputFiles } = await build({ stdin: { contents: source, resolveDir }, ...options });
  return sizeOf(outputFiles[0].contents);
}

/** Each of `PROGRAMS` with its `{ minified, gzipped }` sizes, as the built packages under `root` give them. */
export const measurePrograms = (root) =>
  Promise.all(
    PROGRAMS.map(async (program) => ({
      ...program,
      ...(await bundleSize(program.source, join(root, "packages", program.from))),
    })),
  );

/** Lists a problem for each measured program that is too large. */
export const checkSizes = (programs) =>
  programs
    .filter(({ gzipped, limit }) => gzipped > limit)
    .map(({ name, gzipped, limit }) => `${name} is ${gzipped} kB gzipped; the limit is ${limit} kB`);
