// What a page downloads for weft's programs, and to do one matmul on each peer's Wasm backend: esbuild --minify, gzip -9.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bundleSize, checkSizes, measurePrograms, sizeOf } from "../tools/repo/src/size.mjs";
import { ROOT } from "../tools/repo/src/workspace.mjs";

const peers = {
  "jax-js": {
    source: `import { init, numpy as np } from "@jax-js/jax";
      await init("wasm");
      console.log(await np.matmul(np.ones([4, 4]), np.ones([4, 4])).data());`,
  },
  tfjs: {
    source: `import { matMul, ones, setBackend } from "@tensorflow/tfjs-core";
      import "@tensorflow/tfjs-backend-wasm";
      await setBackend("wasm");
      console.log(await matMul(ones([4, 4]), ones([4, 4])).data());`,
    wasm: "@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-threaded-simd.wasm",
  },
  "ort-web": {
    source: `import { InferenceSession, Tensor } from "onnxruntime-web/wasm";
      const session = await InferenceSession.create("matmul.onnx");
      console.log(await session.run({ a: new Tensor(new Float32Array(16), [4, 4]) }));`,
    wasm: "onnxruntime-web/dist/ort-wasm-simd-threaded.wasm",
  },
};

const here = fileURLToPath(new URL(".", import.meta.url));

const table = {};
const own = await measurePrograms(ROOT);
for (const { name, minified, gzipped, limit } of own) {
  table[`weft, ${name}`] = { "js kB": minified, "js gzip": gzipped, limit };
}
for (const [name, { source, wasm }] of Object.entries(peers)) {
  const js = await bundleSize(source, here);
  table[name] = { "js kB": js.minified, "js gzip": js.gzipped };
  if (!wasm) continue;
  const binary = sizeOf(readFileSync(new URL(`./node_modules/${wasm}`, import.meta.url)));
  Object.assign(table[name], { "wasm kB": binary.minified, "wasm gzip": binary.gzipped });
}
console.table(table);
for (const problem of checkSizes(own)) {
  console.error(problem);
  process.exitCode = 1;
}
