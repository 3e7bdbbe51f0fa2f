// Checks WebGPU's results: the plans that only large tensors get against Wasm's, and then as much of `checkBackend` as
// fits in so many seconds. It prints a line for each, and exits with 1 if any fails.
import { checkBackend } from "@weft/conformance";
import { F } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { webgpu } from "@weft/runtime-webgpu";
import { tensor } from "@weft/tensor";
import { maxError } from "../lib/check.mjs";
import { sizeOf } from "../workloads.mjs";

const TOLERANCE = 1e-4;
const whole = (x, count) =>
  x
    .abs()
    .mul(count - 1)
    .to("int32");

// biome-ignore format: a table
const cases = {
  "a vector times a matrix": [[[3001], [3001, 777]], (x, w) => x.matmul(w)],
  "a linear layer": [[[131, 768], [515, 768]], (x, w) => F.linear(x, w)],
  "a deep convolution": [[[1, 256, 7, 7], [256, 256, 3, 3]], (x, w) => F.conv2d(x, w, null, { padding: 1 })],
  "column variances": [[[3000, 500]], (x) => x.var(0)],
  "a softmax of short rows": [[[65536, 10]], (x) => x.softmax(-1)],
  "a softmax of a vocabulary": [[[50257]], (x) => x.mul(5).softmax(-1)],
  "a transpose": [[[1031, 777]], (x) => x.transpose(0, 1).neg()],
  "a scan": [[[1000003]], (x) => whole(x, 10).cumsum(0)],
  "a scatter": [[[5000], [1000003]], (x, y) => x.scatter(0, whole(y, 5000), y)],
  "a histogram": [[[5000], [1000003]], (x, y) => x.scatterAdd(0, whole(y, 5000), y.abs())],
  "a scatter of rows": [[[100, 256], [2000, 256]], (x, y) => x.scatterAdd(0, whole(y, 100), y)],
};

async function check(name, work) {
  try {
    console.log(`- ${name}: ${await work()}`);
  } catch (error) {
    console.log(`- FAIL ${name}: ${error.message}`);
    process.exitCode = 1;
  }
}

const deadline = 1000 * Number(process.argv[2]);
const gpu = await webgpu().catch((error) => {
  console.log(error.message);
  process.exit(1);
});
console.log(`Adapter: ${JSON.stringify(gpu.adapter)}\n\nFeatures: ${[...gpu.gpuDevice.features].join(", ")}\n`);

const devices = [gpu, await wasm()];
for (const [name, [shapes, fn]] of Object.entries(cases)) {
  await check(name, async () => {
    const arrays = shapes.map((shape) => Float32Array.from({ length: sizeOf(shape) }, (_, i) => Math.sin(i * 12.9898)));
    const on = (device) => fn(...arrays.map((data, i) => tensor(data, { shape: shapes[i], device }))).data();
    const error = maxError(...(await Promise.all(devices.map(on))));
    if (!(error <= TOLERANCE)) throw new Error(`a relative error of ${error} against Wasm`);
    return `a relative error of ${error.toPrecision(2)} against Wasm`;
  });
}

await check("checkBackend", async () => {
  let [asked, late] = [0, 0];
  const filter = () => {
    // `checkBackend` refuses to run nothing.
    if (asked++ > 0 && performance.now() > deadline) late++;
    return late === 0;
  };
  const { passed, skipped } = await checkBackend(gpu, { filter, runs: 20 });
  return `${passed.length} checks passed, ${skipped.length} do not apply, and ${late} were left out for want of time`;
});
gpu.destroy();
