// What a page downloads to run a program: one file from esbuild --minify, then gzip -9.
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const LIMIT_KB = 70;

/** The smallest useful weft program. */
export const MATMUL_PROGRAM = `import { tensor } from "@weft/tensor";
  console.log(await tensor([[1, 2], [3, 4]]).matmul(tensor([[5, 6], [7, 8]])).data());`;

/** The `{ minified, gzipped }` sizes of some bytes, in kB of 1,000 bytes. */
export function sizeOf(bytes) {
  const kB = ({ length }) => Math.round(length / 100) / 10;
  return { minified: kB(bytes), gzipped: kB(gzipSync(bytes, { level: 9 })) };
}

/** The size of a program bundled for a browser, with its imports resolved from `resolveDir`. */
export async function bundleSize(source, resolveDir) {
  // One file, so that what would be loaded lazily is counted too.
  const options = { bundle: true, minify: true, format: "esm", write: false, logLevel: "silent" };
  const { outputFiles } = await build({ stdin: { contents: source, resolveDir }, ...options });
  return sizeOf(outputFiles[0].contents);
}

/** Lists a problem if a one-matmul program of this size is too large. */
export const checkSize = ({ gzipped }) =>
  gzipped > LIMIT_KB ? [`a program that does one matmul is ${gzipped} kB gzipped; the limit is ${LIMIT_KB} kB`] : [];
