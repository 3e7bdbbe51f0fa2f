// Looks for cliffs: shapes at which an op takes three times as long, for its work, as at a neighbouring shape.
// It needs no peers, so it imports the built packages where they lie.
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { dim, jit, tensor } from "../packages/tensor/dist/index.js";
import { elementsOf, families } from "./sweep/families.mjs";

const TURN_MS = 1;
// The first round compiles, and a shape that looks slow gets the most.
const ROUNDS = 4;
const MOST_ROUNDS = 24;

const { values: options } = parseArgs({
  options: {
    device: { type: "string", default: "wasm" },
    only: { type: "string", default: Object.keys(families).join() },
    modes: { type: "string", default: "fixed,eager,dynamic" },
    ratio: { type: "string", default: "3" },
    all: { type: "boolean", default: false },
  },
});
// Each kernel is optimised before its first call, so none needs warming up.
setFlagsFromString("--no-liftoff");
const runtimes = await import(`../packages/runtime-${options.device}/dist/index.js`);
const { name, renderer, runtime } = await runtimes[options.device]({ threads: 1 });

/** A device with plans of its own. One that had met other sizes would make variables of them by itself. */
const newDevice = () => ({ name, renderer, runtime });

const noise = Float32Array.from({ length: 2 ** 21 }, (_, i) => Math.sin(i * 12.9898 + (i % 7) ** 2));

const filled = (shape, device) => tensor(noise.subarray(0, elementsOf(shape)), { shape, device });

/** For each input, a Dim for each axis that changes along the line, or null. Axes that change alike share one. */
function dimsOf({ sizes, shapes }) {
  const dims = new Map();
  const all = sizes.map(shapes);
  return all[0].map((shape, input) => {
    const axes = [...shape.keys()].flatMap((axis) => {
      const series = all.map((each) => each[input][axis]);
      if (new Set(series).size === 1) return [];
      const key = series.join();
      if (!dims.has(key)) dims.set(key, dim(`n${dims.size}`, { min: Math.min(...series), max: Math.max(...series) }));
      return [[axis, dims.get(key)]];
    });
    return axes.length > 0 ? Object.fromEntries(axes) : null;
  });
}

/** Whether a family can run a line under `dynamic`. A convolution's weights cannot have a Dim. */
const takesDims = ({ hasFixedWeights, weights }, line) => !hasFixedWeights || !dimsOf(line)[weights];

/** The ways to run a line. Each gives a function from a size to the inputs that it made and a call. */
const modes = {
  /** Under `jit`, compiled for each shape. */
  fixed:
    ({ fn, weights }, { shapes }) =>
    (n) => {
      const device = newDevice();
      const inputs = shapes(n).map((shape) => filled(shape, device));
      const held = inputs.slice(weights ?? inputs.length);
      const step = jit((...given) => fn(...given, ...held));
      return { inputs, call: () => step(...inputs.slice(0, weights)) };
    },
  /** Without `jit`, on one device, which makes variables of the sizes that it sees change. */
  eager({ fn }, { shapes }) {
    const device = newDevice();
    return (n) => {
      const inputs = shapes(n).map((shape) => filled(shape, device));
      return { inputs, call: () => fn(...inputs) };
    };
  },
  /** Under `jit`, with one trace for the whole line. */
  dynamic({ fn, weights }, line) {
    const device = newDevice();
    const dims = dimsOf(line);
    const count = dims[weights] === null ? weights : dims.length;
    const shapes = line.shapes(line.sizes[0]);
    const held = shapes.slice(count).map((shape) => filled(shape, device));
    const step = jit((...given) => fn(...given, ...held), { dynamic: dims.slice(0, count) });
    return (n) => {
      const given = line.shapes(n).slice(0, count);
      const inputs = given.map((shape) => filled(shape, device));
      return { inputs, call: () => step(...inputs) };
    };
  },
};

/** The process's own time in milliseconds, to which other programs add little. */
function cpuTime() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** The time of one call, from as many as fill a turn. */
async function time(call) {
  const start = cpuTime();
  let calls = 0;
  do {
    const result = call();
    await result.realize();
    result.dispose();
    calls++;
  } while (cpuTime() - start < TURN_MS);
  return (cpuTime() - start) / calls;
}

const cost = ({ ms, work }) => ms / work;

/** Each point with its quicker neighbour, and how many times slower it is than that. */
const compared = (points) =>
  points.map((point, i) => {
    const [neighbour] = [points[i - 1], points[i + 1]].filter(Boolean).sort((a, b) => cost(a) - cost(b));
    return { ...point, neighbour, ratio: cost(point) / cost(neighbour) };
  });

/** A line's points, compared. Each keeps its least time, and they take turns, since a machine's speed drifts. */
async function sweep(family, line, mode) {
  const at = modes[mode](family, line);
  const points = line.sizes.map((n) => ({ n, work: family.work(line.shapes(n)), ms: Infinity, ...at(n) }));
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const due = compared(points).map(({ ratio }) => round < ROUNDS || ratio >= options.ratio);
    for (const point of points.filter((_, i) => due[i])) point.ms = Math.min(point.ms, await time(point.call));
  }
  for (const input of points.flatMap(({ inputs }) => inputs)) input.dispose();
  return compared(points);
}

function known(table, what, key) {
  if (Object.hasOwn(table, key)) return key;
  throw new Error(`There is no ${what} "${key}". There are ${Object.keys(table).join(", ")}.`);
}

const chosenModes = options.modes.split(",").map((key) => known(modes, "mode", key));
const cliffs = [];
let timed = 0;
for (const key of options.only.split(",").map((each) => known(families, "family", each))) {
  for (const [varied, line] of Object.entries(families[key].lines)) {
    for (const mode of chosenModes.filter((each) => each !== "dynamic" || takesDims(families[key], line))) {
      const label = `${key}, ${varied}, ${mode}`;
      const points = await sweep(families[key], line, mode);
      if (options.all) console.log(`${label}: ${points.map(({ n, ms }) => `${n}=${ms.toPrecision(2)}`).join(" ")}`);
      timed += points.length;
      cliffs.push(...points.filter(({ ratio }) => ratio >= options.ratio).map((point) => ({ ...point, label })));
    }
  }
}
for (const { label, n, ms, neighbour, ratio } of cliffs.sort((a, b) => b.ratio - a.ratio)) {
  const times = `${ms.toPrecision(2)} ms at ${n}, and ${neighbour.ms.toPrecision(2)} ms at ${neighbour.n}`;
  console.log(`${ratio.toFixed(1)} times: ${label}: ${times}`);
}
console.log(`${cliffs.length} cliffs among ${timed} timings.`);
process.exitCode = cliffs.length > 0 ? 1 : 0;
