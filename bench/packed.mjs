// Times products by packed matrices of each GGUF type, in billions of multiply-adds a second.
//   node bench/packed.mjs [wasm|native] [TYPE,TYPE]
// One row of activations meets 100 million weights, which no cache holds. 128 rows meet four matrices.
import { loadWeight } from "../packages/llm/dist/index.js";
import { GGML_FORMATS } from "../packages/llm/dist/quant/formats.js";
import { native } from "../packages/runtime-native/dist/index.js";
import { wasm } from "../packages/runtime-wasm/dist/index.js";
import { jit, randn } from "../packages/tensor/dist/index.js";
import { median } from "./lib/util.mjs";

const [name = "wasm", types = Object.keys(GGML_FORMATS).join()] = process.argv.slice(2);
const device = await { wasm, native }[name]({ threads: 2 });
const shape = [3072, 1024];
const weights = shape[0] * shape[1];

/** The median rate of a function that multiplies `rows` rows by each of the matrices. */
async function rate(matrices, rows) {
  const x = await randn([rows, shape[1]], { device }).realize();
  const forward = jit((input) => matrices.map((matrix) => matrix.forward(input)));
  const times = [];
  // The first runs compile, and the engine then optimises.
  for (let spent = 0; spent < 600 || times.length < 9; spent += times.length > 2 ? times.at(-1) : 0) {
    const start = performance.now();
    const results = forward(x);
    await results.at(-1).realize();
    times.push(performance.now() - start);
    for (const result of results) result.dispose();
  }
  return ((matrices.length * rows * weights) / median(times.slice(times.length / 3)) / 1e6).toFixed(0);
}

console.log("type\t1 row\t128 rows");
for (const type of types.split(",")) {
  const { blockSize, blockBytes } = GGML_FORMATS[type];
  // Wherever a float lies in these bytes, it is a plain one.
  const bytes = new Uint8Array((weights / blockSize) * blockBytes).fill(0x2b);
  const matrices = [];
  while (matrices.length < 32) matrices.push(await loadWeight({ type, shape, bytes }, { device }));
  console.log([type, await rate(matrices, 1), await rate(matrices.slice(0, 4), 128)].join("\t"));
  for (const matrix of matrices) matrix.dispose();
}
