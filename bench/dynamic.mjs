// What a variable size costs: one function under `dynamic`, by turns with the same function compiled for each size.
// It needs no peers, so it imports the built packages where they lie.
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import { dim, jit, stats, tensor } from "../packages/tensor/dist/index.js";
import { N, rows } from "./dynamic/list.mjs";
import { otherLoad } from "./lib/machine.mjs";
import { median } from "./lib/util.mjs";

const WARM_UP_MS = 25;
const TURN_MS = 2;
const LEAST_TURNS = 5;
// Of the largest element. The two may add in different orders.
const TOLERANCE = 1e-4;

const { values: options } = parseArgs({
  options: {
    device: { type: "string", default: "wasm" },
    threads: { type: "string", default: "1" },
    only: { type: "string", default: Object.keys(rows).join() },
    sizes: { type: "string" },
    max: { type: "string", default: "4096" },
    ms: { type: "string", default: "200" },
  },
});
const runtimes = await import(`../packages/runtime-${options.device}/dist/index.js`);
const { name, renderer, runtime } = await runtimes[options.device]({ threads: Number(options.threads) });

/** A device with plans of its own. One that had met other sizes would make variables of them by itself. */
const newDevice = () => ({ name, renderer, runtime });

function filled(shape, seed, device, scale = 1) {
  const length = shape.reduce((a, b) => a * b);
  const data = Float32Array.from({ length }, (_, i) => scale * Math.sin(seed + i * 12.9898 + (i % 7) ** 2));
  return tensor(data, { shape, device });
}

/** A row's function under `jit`, as a function from a size to a call at that size. */
function prepare({ args, weights = [], fn }, device, dynamic) {
  const held = weights.map((shape, i) => filled(shape, -1 - i, device, 0.1));
  const step = jit((...given) => fn(...given, ...held), dynamic && { dynamic });
  return (n) => {
    const sized = (size) => (size === N ? n : size);
    const given = args.map((shape, i) => (shape === N ? n : filled(shape.map(sized), i, device)));
    return () => step(...given);
  };
}

function dynamicFor({ args }) {
  const length = dim("n", { max: Number(options.max) });
  const axesOf = (shape) => shape.flatMap((size, axis) => (size === N ? [[axis, length]] : []));
  return args.map((shape) => (shape === N ? length : shape.includes(N) ? Object.fromEntries(axesOf(shape)) : null));
}

/** The time of one call, from as many as fill `ms`. */
async function time(call, ms) {
  const start = performance.now();
  let calls = 0;
  do {
    const result = call();
    await result.realize();
    result.dispose();
    calls++;
  } while (performance.now() - start < ms);
  return (performance.now() - start) / calls;
}

async function check(label, calls) {
  const [actual, expected] = await Promise.all(calls.map((call) => call().data()));
  const largest = expected.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  const isClose = (x, i) => Math.abs(x - expected[i]) <= TOLERANCE * largest;
  if (actual.length !== expected.length || !actual.every(isClose)) throw new Error(`${label}: the results differ`);
}

async function compare(calls) {
  // The engine optimises a kernel in the background, once it has run for a while.
  for (const call of [...calls, ...calls]) {
    await time(call, WARM_UP_MS);
    await setTimeout(WARM_UP_MS / 2);
  }
  const turns = [];
  for (const start = performance.now(); turns.length < LEAST_TURNS || performance.now() - start < options.ms; ) {
    turns.push([await time(calls[0], TURN_MS), await time(calls[1], TURN_MS)]);
  }
  return { ratio: median(turns.map(([dynamic, fixed]) => dynamic / fixed)), ms: median(turns.map(([, ms]) => ms)) };
}

const print = (...cells) => console.log(`| ${cells.join(" | ")} |`);
console.log(`Node ${process.versions.node}; load from other processes ${(await otherLoad()).toFixed(2)}`);
console.log("Each cell is the size: the time under dynamic over the fixed time (the fixed time in ms).\n");
const ratios = [];
for (const key of options.only.split(",")) {
  const row = rows[key];
  if (!row) throw new Error(`There is no row "${key}". The rows are ${Object.keys(rows).join(", ")}.`);
  const device = newDevice();
  const dynamicAt = prepare(row, device, dynamicFor(row));
  const cells = [];
  let kernels;
  for (const n of options.sizes?.split(",").map(Number) ?? row.sizes ?? [1, 7, 128, 500]) {
    const calls = [dynamicAt(n), prepare(row, newDevice())(n)];
    await check(`${key} at ${n}`, calls);
    // At first the engine is still busy with the compiler's own code.
    if (ratios.length === 0) for (const call of calls) await time(call, 20 * WARM_UP_MS);
    const { ratio, ms } = await compare(calls);
    kernels ??= stats(device).kernelsCompiled;
    if (stats(device).kernelsCompiled > kernels) throw new Error(`${key}: the size ${n} compiled more kernels`);
    ratios.push(ratio);
    cells.push(`${n}: ${ratio.toFixed(2)} (${ms.toPrecision(2)})`);
  }
  print(key, ...cells);
}
const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
console.log(
  `\nGeometric mean ${mean.toFixed(2)}; ${ratios.filter((ratio) => ratio > 1.15).length} of ${ratios.length} over 1.15.`,
);
