// Runs PyTorch's recorded calls on a device. README.md has the format and the rules for comparing.
import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import * as weft from "@weft/tensor";
import { beforeAll, describe, expect, test } from "vitest";

// Through the test runner and not the file system, so that this also runs in a browser.
const files = import.meta.glob("./cases/*.jsonl", { query: "?raw", import: "default", eager: true });

const allCases = Object.values(files).flatMap((text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line)),
);

/** The devices that every machine has, as names and factories. */
export const cpuDevices = [
  ["wasm", () => wasm({ threads: 1 })],
  ["reference", () => reference()],
];

/** Whether an argument of a case is a tensor. */
export const isRecorded = (value) => typeof value?.dtype === "string" && Array.isArray(value.data);
const isSpecial = (value) => ["NaN", "Infinity", "-Infinity", "-0"].includes(value);

function elementsOf({ dtype, data }) {
  if (dtype === "int64") return data.map(BigInt);
  return data.map((value) => (dtype === "float32" ? Math.fround(Number(value)) : Number(value)));
}

/** An argument as weft takes it. Tensors that require a gradient are added to `leaves`. */
function decode(value, device, leaves) {
  if (Array.isArray(value)) return value.map((item) => decode(item, device, leaves));
  if (!isRecorded(value)) return isSpecial(value) ? Number(value) : value;
  const { shape, dtype, requiresGrad } = value;
  const tensor = weft.tensor(elementsOf(value), { shape, dtype, device, requiresGrad });
  if (requiresGrad) leaves.push(tensor);
  return tensor;
}

/** Makes the case's call, and gives its outputs and the tensors that require a gradient. */
export function call(testCase, namespaces, device) {
  const leaves = [];
  const args = decode(testCase.args, device, leaves);
  const options = Object.entries(testCase.options).map(([key, value]) => [key, decode(value, device, leaves)]);
  // An op that is given no tensor has to be told where to make one.
  if (!testCase.args.flat().some(isRecorded)) options.push(["device", device]);
  if (options.length > 0) args.push(Object.fromEntries(options));
  const op = namespaces[testCase.call][testCase.op];
  const result = testCase.call === "method" ? op.call(...args) : op(...args);
  // An op whose shape depends on data gives a promise.
  const isOne = result instanceof weft.Tensor || result instanceof Promise;
  return { outputs: isOne ? [result] : Array.isArray(result) ? result : [result.values, result.indices], leaves };
}

async function compare(label, got, want, { rtol, atol, tags }, slack) {
  expect(got.shape, `the shape of ${label}`).toEqual(want.shape);
  const dtype = want.dtype === "int64" && tags.includes("any-int") ? "int32" : want.dtype;
  expect(got.dtype.name, `the dtype of ${label}`).toBe(dtype);
  const [actual, expected] = [await got.data(), elementsOf(want)];
  const matches = (a, b) => {
    if (got.dtype.kind !== "float") return BigInt(a) === BigInt(b);
    if (!Number.isFinite(b) || (b === 0 && tags.includes("signed-zero") && a === 0)) return Object.is(a, b);
    return Math.abs(a - b) <= slack * (atol + rtol * Math.abs(b));
  };
  const wrong = expected.flatMap((value, i) =>
    matches(actual[i], value) ? [] : [`[${i}] is ${actual[i]}, not ${value}`],
  );
  expect(wrong.slice(0, 5), `${label}, with rtol ${rtol} and atol ${atol}`).toEqual([]);
}

async function expectRefusal(testCase, namespaces, device) {
  const attempt = () => call(testCase, namespaces, device);
  const namesTheOp = new RegExp(`^${testCase.op}: `);
  if (!testCase.tags.includes("data-dependent")) return expect(attempt).toThrow(namesTheOp);
  await expect((async () => (await attempt().outputs[0]).data())()).rejects.toThrow(namesTheOp);
}

async function runCase(testCase, namespaces, device, slack) {
  if (testCase.error) return expectRefusal(testCase, namespaces, device);
  const { outputs, leaves } = call(testCase, namespaces, device);
  expect(outputs).toHaveLength(testCase.outputs.length);
  for (const [i, output] of outputs.entries())
    await compare(`output ${i}`, await output, testCase.outputs[i], testCase, slack);
  if (!testCase.grads) return;
  outputs[0].backward(decode(testCase.cotangent, device, []));
  expect(leaves.map(({ grad }) => grad !== null)).toEqual(testCase.grads.map((grad) => grad !== null));
  for (const [i, { grad }] of leaves.entries())
    if (grad) await compare(`gradient ${i}`, grad, testCase.grads[i], testCase, slack);
}

/** The cases whose kind of call is among the namespaces. */
export const casesFor = (namespaces) => allCases.filter((testCase) => testCase.call in namespaces);
const exists = (testCase, namespaces) => typeof namespaces[testCase.call][testCase.op] === "function";

/** The ops that have a case which the namespaces cannot call, in alphabetical order. */
export function missingOps(namespaces) {
  const missing = casesFor(namespaces).filter((testCase) => !exists(testCase, namespaces));
  return [...new Set(missing.map(({ op }) => op))].sort();
}

/**
 * Declares a test for every case of each op that exists. `namespaces` has an object of ops for each kind of call that is
 * to be run: `method`, `function` or `functional`. With `gpu`, the GPU rule applies. With `isSample`, only each op's first
 * case that has a result is run, and its refusals. `half` leaves out the results of every other op, from the first or the second on.
 */
export function describeCases(name, makeDevice, namespaces, { gpu = false, isSample = false, half } = {}) {
  const suits = ({ tags }) => !gpu || !(tags.includes("nonfinite") || tags.includes("dtype:float64"));
  describe(`PyTorch's cases on ${name}`, () => {
    let device: unknown;
    beforeAll(async () => {
      device = await makeDevice();
    });
    const seen = new Set();
    for (const testCase of casesFor(namespaces)) {
      if (!exists(testCase, namespaces) || !suits(testCase)) continue;
      const key = `${testCase.call} ${testCase.op}`;
      const isFirst = !seen.has(key);
      // A refusal compiles next to nothing, so none is left out.
      if (!testCase.error) seen.add(key);
      const isInHalf = half === undefined || seen.size % 2 === half;
      if (!isSample || (isFirst && isInHalf) || testCase.error)
        test(testCase.id, () => runCase(testCase, namespaces, device, gpu ? 16 : 1));
    }
  });
}
