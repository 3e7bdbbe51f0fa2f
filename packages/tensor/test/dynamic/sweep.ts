// Runs PyTorch's cases with dynamic sizes. One trace then also serves other sizes, where it must agree with the plain op.
import { dim, grad, jit, stats, Tensor, tensor } from "@weft/tensor";
import { beforeAll, describe, expect, test } from "vitest";
import { call, casesFor, isRecorded } from "../torch-cases/runner.js";

const ERRORS = /^(Shape|Index|Range|Trace|DType)Error$/;

/** The case with each tensor's sizes changed. Its elements go round again where it needs more. */
function resized(testCase, resize) {
  const visit = (item, path) => {
    if (Array.isArray(item)) return item.map((child, i) => visit(child, [...path, i]));
    if (!isRecorded(item)) return item;
    const shape = item.shape.map((size, axis) => resize(size, axis, path));
    const length = shape.reduce((count, size) => count * size, 1);
    return { ...item, shape, data: Array.from({ length }, (_, i) => item.data[i % item.data.length]) };
  };
  const options = Object.entries(testCase.options).map(([key, value]) => [key, visit(value, [key])]);
  return { ...testCase, args: visit(testCase.args, []), options: Object.fromEntries(options) };
}

/** Calls `run` in the place of the case's op, with the arguments in one array, and then reads results and gradients. */
async function outcomeOf(testCase, device, run) {
  const op = function (...args) {
    return run(testCase.call === "method" ? [this, ...args] : args);
  };
  try {
    const { outputs, leaves } = call(testCase, { [testCase.call]: { [testCase.op]: op } }, device);
    const tensors = [...outputs];
    if (testCase.grads) {
      const [{ shape, dtype }] = outputs;
      const data = Array.from({ length: outputs[0].numel() }, (_, i) => ((i * 7) % 5) / 2 - 0.75);
      const gradOutputs = tensor(data, { shape, dtype, device });
      tensors.push(...grad(outputs[0], leaves, { gradOutputs, allowUnused: true }).filter(Boolean));
    }
    const datas = await Promise.all(tensors.map((each) => each.data()));
    return { tensors: tensors.map(({ dtype, shape }, i) => ({ dtype, shape, data: datas[i] })) };
  } catch (error) {
    if (!ERRORS.test(error.name)) throw error;
    return { error };
  }
}

function expectClose(got, want, label) {
  expect(
    got.map(({ dtype, shape }) => `${dtype}[${shape}]`),
    label,
  ).toEqual(want.map(({ dtype, shape }) => `${dtype}[${shape}]`));
  for (const [i, { dtype, data }] of want.entries()) {
    // Sums may go in another order, so the tolerance goes by the largest element.
    const scale = [...data]
      .map(Number)
      .filter(Number.isFinite)
      .reduce((most, x) => Math.max(most, Math.abs(x)), 1);
    const tolerance = dtype.kind !== "float" ? 0 : scale * (dtype.bits === 16 ? 2 ** -7 : 2e-5);
    const isClose = (a, b) => a === b || Object.is(a, b) || Math.abs(Number(a) - Number(b)) <= tolerance;
    const wrong = [...data].flatMap((x, j) =>
      isClose(got[i].data[j], x) ? [] : `[${j}] is ${got[i].data[j]}, not ${x}`,
    );
    expect(wrong.slice(0, 5), `${label}, tensor ${i}`).toEqual([]);
  }
}

/** The shapes of the tensors among some arguments, with a Dim for each size that `dimOf` has one for. */
function declared(item, dimOf, path = []) {
  if (item instanceof Tensor) return item.shape.map((size, axis) => dimOf(size, axis, path));
  if (typeof item !== "object" || item === null || "runtime" in item) return null;
  return Object.fromEntries(Object.entries(item).map(([key, child]) => [key, declared(child, dimOf, [...path, key])]));
}

const RESIZES = [(size) => size, () => 1, (size) => size + 3, (size) => 2 * size + 5, () => 0];

/** The sizes of a case that its op needs as numbers: kernels, channels, and whatever decides a number of parts. */
function fixedSizesOf({ op, args: [x, other], options }) {
  if (op.startsWith("conv"))
    return [...other.shape, x.shape.at(1 - other.shape.length), other.shape[1] * (options.groups ?? 1)];
  if (op === "batchNorm" || op === "groupNorm") return [x.shape[1]];
  if (op === "scaledDotProductAttention")
    return [x.shape.at(-1), ...(options.enableGqa ? [x.shape.at(-3), other.shape.at(-3)] : [])];
  return op === "chunk" || (op === "split" && typeof other === "number") ? [x.shape.at(options.dim ?? 0)] : [];
}

async function sweep(testCase, namespaces, device, resizes) {
  const op = namespaces[testCase.call][testCase.op];
  const plain = (args) => (testCase.call === "method" ? op.call(...args) : op(...args));
  // Equal sizes share a Dim. Sizes of 0 and 1 mean more than a count, and so stay fixed.
  const fixed = new Set([0, 1, ...fixedSizesOf(testCase)]);
  const dimOf = (size) => (fixed.has(size) ? null : dim(`n${size}`, { min: 0, max: 4 * size + 8 }));
  let [traces, jitted] = [0, undefined];
  const dynamic = (args) => {
    const counted = (given) => {
      traces++;
      return plain(given);
    };
    jitted ??= jit(counted, { dynamic: [declared(args, dimOf)] });
    return jitted(args);
  };
  for (const resize of resizes) {
    const variant = resized(testCase, (size) => (fixed.has(size) ? size : resize(size)));
    const before = stats(device).kernelsCompiled;
    const got = await outcomeOf(variant, device, dynamic);
    const compiled = stats(device).kernelsCompiled - before;
    const want = await outcomeOf(variant, device, plain);
    const label = `at ${resize}`;
    const isOwn = resize(7) === 7;
    if (want.error) expect(got.error, `${label}, where the plain op says ${want.error}`).toBeDefined();
    // At other sizes, a Dim of 1 may be dropped or repeated, which no trace can follow.
    else if (got.error)
      expect(!isOwn && resize(7) < 2 && got.error.name === "TraceError", `${label}: ${got.error.stack}`).toBe(true);
    else expectClose(got.tensors, want.tensors, label);
    const isEmpty = resize(7) === 0 || got.tensors?.some(({ data }) => data.length === 0);
    if (!isOwn && !isEmpty && !got.error) expect(compiled, `kernels compiled ${label}`).toBe(0);
  }
  expect(traces).toBeLessThanOrEqual(2);
}

/** Declares a test for every case. `gpu` leaves out those that a GPU cannot run, and `isSample` all but each op's first, at two sizes. */
export function describeDynamicCases(makeDevice, namespaces, { gpu = false, isSample = false } = {}) {
  describe("PyTorch's cases with dynamic sizes", () => {
    let device: unknown;
    beforeAll(async () => {
      device = await makeDevice();
    });
    const seen = new Set();
    for (const testCase of casesFor(namespaces)) {
      const { op, args, tags, error, id } = testCase;
      const hasSize = args.flat().some((item) => isRecorded(item) && item.shape.some((size) => size > 1));
      if (error || !hasSize || tags.includes("data-dependent") || tags.includes("empty")) continue;
      if (gpu && (tags.includes("nonfinite") || tags.includes("dtype:float64"))) continue;
      // Ops that keep the shape and take no option are nearly all pointwise, and one stands for them in a sample.
      const isPlain =
        args.every(isRecorded) &&
        Object.keys(testCase.options).length === 0 &&
        `${args[0].shape}` === `${testCase.outputs[0].shape}`;
      const kind = isPlain || id.endsWith("/broadcast") ? args.length : op;
      if (!isSample || !seen.has(kind))
        test(id, () => sweep(testCase, namespaces, device, isSample ? RESIZES.slice(0, 2) : RESIZES));
      seen.add(kind);
    }
  });
}
