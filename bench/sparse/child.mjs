// The process that times one sparse product and its peer, by turns. Its own, so that its peak memory is that row's.
import { wasm } from "@weft/runtime-wasm";
import { csr } from "@weft/sparse";
import { jit, setDefaultDevice, tensor } from "@weft/tensor";
import { maxError } from "../lib/check.mjs";
import { median, threads } from "../lib/util.mjs";
import { products } from "./list.mjs";

const SLICE_MS = 150;

const [name, rounds] = process.argv.slice(2);
const { side, count, inOneRow = 0, width, peer } = products[name];

let state = 1;
function random() {
  state = (Math.imul(state, 1664525) + 1013904223) | 0;
  return (state >>> 0) / 2 ** 32;
}
const place = () => Math.floor(random() * side);
const numbers = (length) => new Float32Array(length).map(() => 2 * random() - 1);

const pointers = new Int32Array(side + 1);
for (let i = 0; i < count; i++) pointers[place() + 1]++;
pointers[side / 2] += inOneRow;
for (let row = 0; row < side; row++) pointers[row + 1] += pointers[row];
const columns = new Int32Array(count + inOneRow).map(place);
for (let row = 0; row < side; row++) columns.subarray(pointers[row], pointers[row + 1]).sort();
const [values, operand] = [numbers(columns.length), numbers(side * (width ?? 1))];

function multiply(pointers, columns, values, x, y) {
  for (let row = 0; row < y.length; row++) {
    let sum = 0;
    for (let at = pointers[row], end = pointers[row + 1]; at < end; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
  }
}

function inJavaScript() {
  const y = new Float32Array(side);
  return { run: () => multiply(pointers, columns, values, operand, y), read: () => y };
}

/** The matrix is closed over, as a weight is. */
function inWeft(matrix) {
  const x = tensor(operand, { shape: width ? [side, width] : [side] });
  const product = jit((x) => matrix.matmul(x));
  let y;
  return {
    async run() {
      y?.dispose();
      y = await product(x).realize();
    },
    read: () => y.data(),
  };
}

function denseMatrix() {
  const dense = new Float32Array(side * side);
  for (let row = 0; row < side; row++) {
    for (let at = pointers[row]; at < pointers[row + 1]; at++) dense[row * side + columns[at]] += values[at];
  }
  return tensor(dense, { shape: [side, side] });
}

setDefaultDevice(await wasm({ threads }));
const sparse = inWeft(csr(tensor(pointers), tensor(columns), tensor(values), [side, side]));
const jobs = [sparse, peer === "loop" ? inJavaScript() : inWeft(denseMatrix())];
const times = [[], []];
// Round 0 is the warm-up.
for (let round = 0; round <= rounds; round++) {
  for (const [i, job] of jobs.entries()) {
    for (const end = performance.now() + SLICE_MS; performance.now() < end; ) {
      const start = performance.now();
      await job.run();
      if (round > 0) times[i].push(performance.now() - start);
    }
  }
}
const relativeError = maxError(await sparse.read(), await jobs[1].read());
const [sparseMs, peerMs] = times.map(median);
process.send({ sparseMs, peerMs, relativeError, peakMiB: process.resourceUsage().maxRSS / 1024 }, () => process.exit());
