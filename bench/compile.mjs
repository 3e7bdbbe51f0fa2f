// How long the compiler takes from tensor calls to compiled Wasm: for one op, and for models of two depths.
// It needs no peers, so it imports the built packages where they lie.
import { parseArgs } from "node:util";
import { F } from "../packages/nn/dist/index.js";
import { wasm } from "../packages/runtime-wasm/dist/index.js";
import { jit, stats, tensor } from "../packages/tensor/dist/index.js";
import { otherLoad } from "./lib/machine.mjs";
import { median } from "./lib/util.mjs";

const OP_LIMIT_MS = 20;
// Ten times the layers may take this many times as long. The rest is for noise and the garbage collector.
const GROWTH_LIMIT = 13;

const { values: options } = parseArgs({
  options: {
    only: { type: "string", default: "ops,distinct,repeated" },
    depths: { type: "string", default: "10,100" },
    runs: { type: "string", default: "3" },
  },
});
const [wanted, depths, runs] = [options.only.split(","), options.depths.split(",").map(Number), Number(options.runs)];
const real = await wasm({ threads: 1 });

/** A device that has compiled nothing yet, and that does nothing but compile. */
const compilingDevice = () => ({
  name: "compile-only",
  renderer: real.renderer,
  runtime: {
    maxBufferBytes: real.runtime.maxBufferBytes,
    compile: (code, program) => real.runtime.compile(code, program),
    alloc: () => ({}),
    free() {},
    write() {},
    run() {},
    read: () => Promise.reject(new Error("nothing was computed")),
  },
});

/** Times the work that `prepare` returns. It gets a function that makes a tensor of some shape. */
async function timeCompiling(prepare) {
  const device = compilingDevice();
  const input = (shape, requiresGrad = false) =>
    tensor(new Float32Array(shape.reduce((a, b) => a * b)), { shape, device, requiresGrad });
  const work = prepare(input);
  const start = performance.now();
  await work().realize();
  const ms = performance.now() - start;
  const kernels = stats(device).kernelsCompiled;
  if (kernels === 0) throw new Error("nothing was compiled");
  return { ms, kernels };
}

// Each gives an input's shape, its weights' shapes and the op, for a number that no other trial has.
const ops = {
  matmul: (n) => [[100 + 7 * n, 200 + 3 * n], [[200 + 3 * n, 300 + 5 * n]], (x, w) => x.matmul(w)],
  convolution: (n) => [
    [2, 16 + n, 28 + n, 28 + n],
    [[32 + n, 16 + n, 3, 3], [32 + n]],
    (x, w, b) => F.conv2d(x, w, b, { padding: 1 }),
  ],
  softmax: (n) => [[64 + n, 1000 + 9 * n], [], (x) => x.softmax(1)],
};
const [WARM_UPS, TRIALS] = [15, 15];

function timeOp(name, trial, isJitted) {
  const [shape, weightShapes, op] = ops[name](trial);
  return timeCompiling((input) => {
    const [x, weights] = [input(shape), weightShapes.map((each) => input(each))];
    const apply = (given) => op(given, ...weights);
    return () => (isJitted ? jit(apply) : apply)(x);
  });
}

/** A training step, forward and backward under `jit`, of layers that are each linear, normalised and then GELU. */
const timeModel = (depth, areDistinct) =>
  timeCompiling((input) => {
    const widthAt = (layer) => (areDistinct ? 64 + layer : 64);
    const layers = Array.from({ length: depth }, (_, i) =>
      [[widthAt(i + 1), widthAt(i)], [widthAt(i + 1)]].map((shape) => input(shape, true)),
    );
    const step = jit((x) => {
      const apply = (y, [w, b]) => F.gelu(F.layerNorm(F.linear(y, w, b), b.shape));
      const loss = layers.reduce(apply, x).square().mean();
      loss.backward();
      return loss;
    });
    const x = input([32, widthAt(0)]);
    return () => step(x);
  });

const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);
const misses = [];
console.log(`Node ${process.versions.node}; load from other processes ${(await otherLoad()).toFixed(2)}\n`);

if (wanted.includes("ops")) {
  const times = new Map(Object.keys(ops).map((name) => [name, [[], []]]));
  for (let round = 0; round < WARM_UPS + TRIALS; round++) {
    for (const [name, ways] of times) {
      for (const [way, list] of ways.entries()) {
        const { ms } = await timeOp(name, 2 * round + way, way === 1);
        if (round >= WARM_UPS) list.push(ms);
      }
    }
  }
  row("op", "median ms", "slowest", "under `jit`", "slowest");
  row("---", "--:", "--:", "--:", "--:");
  for (const [name, ways] of times) {
    row(name, ...ways.flatMap((list) => [median(list), Math.max(...list)].map((ms) => ms.toFixed(1))));
    if (ways.some((list) => median(list) > OP_LIMIT_MS)) misses.push(`${name} takes over ${OP_LIMIT_MS} ms`);
  }
  console.log();
}

const kinds = ["distinct", "repeated"].filter((kind) => wanted.includes(kind));
if (kinds.length > 0) {
  row("layers", ...depths.flatMap((depth) => [`${depth}: ms`, "kernels"]), "growth");
  row("---", ...depths.flatMap(() => ["--:", "--:"]), "--:");
}
for (const kind of kinds) {
  for (let i = 0; i < 2; i++) await timeModel(depths[0], kind === "distinct");
  const results = depths.map(() => []);
  for (let run = 0; run < runs; run++) {
    for (const [i, depth] of depths.entries()) results[i].push(await timeModel(depth, kind === "distinct"));
  }
  const times = results.map((list) => median(list.map(({ ms }) => ms)));
  const growth = times.at(-1) / times[0];
  row(kind, ...times.flatMap((ms, i) => [ms.toFixed(0), results[i][0].kernels]), growth.toFixed(1));
  if (growth > (GROWTH_LIMIT / 10) * (depths.at(-1) / depths[0]))
    misses.push(`${kind} layers grow faster than linearly`);
}

for (const miss of misses) console.error(`Missed: ${miss}.`);
process.exitCode = misses.length > 0 ? 1 : 0;
