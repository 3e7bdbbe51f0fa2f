import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { checkSizes, measurePrograms } from "../src/size.mjs";
import { folder } from "./fixture.mjs";

/** Measures the programs against stand-ins for the packages, which hold so many bytes of noise that gzip cannot shrink. */
async function check(bytes) {
  const files = {};
  for (const [name, exported] of Object.entries({
    tensor: "tensor",
    symbolic: "simplify",
    dtype: "dtypes",
    run: "loadProgram",
  })) {
    const noise = createHash("shake256", { outputLength: bytes[name] }).update("noise").digest("base64");
    files[`packages/${name}/package.json`] = { name: `@weft/${name}`, type: "module", exports: "./index.js" };
    files[`packages/${name}/index.js`] = `export const ${exported} = () => "${noise}";`;
  }
  files["node_modules/@weft/uop/index.js"] = "export const UOp = {};";
  files["node_modules/@weft/runtime-webgpu/internal.js"] = "export const createWebGpuRuntime = {};";
  files["packages/runtime-wasm/dist/threads/weft-thread.js"] = "addEventListener();";
  return checkSizes(await measurePrograms(folder(files)));
}

const within = { tensor: 128_000, symbolic: 29_000, dtype: 3_500, run: 11_000 };

test("programs within their limits pass", async () => expect(await check(within)).toEqual([]));

test.each([
  [{ tensor: 186_000 }, /^one matmul .* limit is 185 kB/],
  [{ symbolic: 30_100 }, /^UOp with simplify .* limit is 30 kB/],
  [{ dtype: 4_100 }, /^all of @weft\/dtype .* limit is 4 kB/],
  [{ run: 12_100 }, /^@weft\/run with its Wasm half .* limit is 12 kB/],
])("%o fails", async (over, problem) =>
  expect(await check({ ...within, ...over })).toEqual([expect.stringMatching(problem)]),
);
