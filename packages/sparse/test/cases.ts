// Properties of every format against plain loops over the dense matrix. They run here on Wasm, and on every device too.
import { fromDense, matmul, sddmm } from "@weft/sparse";
import { tensor } from "@weft/tensor";
import fc from "fast-check";
import { expect, test } from "vitest";
import { LONG_TRIAL, matrix, operand, randomInts, scattered, times, trials, turned } from "./matrices.js";

async function expectElements(got, want) {
  const data = await got.data();
  expect(data.length).toBe(want.length);
  const at = data.findIndex((value, i) => value !== want[i]);
  expect(at < 0 ? "equal" : `element ${at} is ${data[at]}, not ${want[at]}`).toBe("equal");
}

/** Checks a dense result, sends a random gradient back through it, and gives that gradient. */
async function checkAndBackward(result, shape, want, next) {
  expect(result.shape).toEqual(shape);
  await expectElements(result, want);
  const [grad, data] = operand(shape, next, result.device);
  result.backward(grad.detach());
  return data;
}

const expectValuesGrad = ({ values, places }, denseGrad) =>
  expectElements(
    values.grad,
    places.map((place) => denseGrad[place]),
  );

async function expectSortedRows({ rowPointers, columns }, strictly) {
  const [pointers, indices] = [new Set(await rowPointers.data()), await columns.data()];
  expect(indices.every((column, i) => pointers.has(i) || column >= indices[i - 1] + Number(strictly))).toBe(true);
}

export const properties = {
  async "times a dense matrix or vector"(a, { height, depth, width }, next, device) {
    const tail = width === 1 ? [] : [width];
    const [x, xs] = operand([depth, ...tail], next, device);
    const g = await checkAndBackward(
      a.sparse.matmul(x),
      [height, ...tail],
      times(a.dense, xs, height, depth, width),
      next,
    );
    await expectElements(x.grad, times(turned(a.dense, height, depth), g, depth, height, width));
    await expectValuesGrad(a, times(g, turned(xs, depth, width), height, width, depth));
  },

  async "is multiplied by a dense matrix"(a, { height, depth, width }, next, device) {
    const [x, xs] = operand([width, height], next, device);
    const g = await checkAndBackward(
      matmul(x, a.sparse),
      [width, depth],
      times(xs, a.dense, width, height, depth),
      next,
    );
    await expectElements(x.grad, times(g, turned(a.dense, height, depth), width, depth, height));
    await expectValuesGrad(a, times(turned(xs, width, height), g, height, width, depth));
  },

  async "samples a dense product"(a, { height, depth, width }, next, device) {
    const [[l, ls], [r, rs]] = [operand([height, width], next, device), operand([width, depth], next, device)];
    const full = times(ls, rs, height, width, depth);
    const result = sddmm(a.sparse, l, r);
    expect(result.format).toBe(a.sparse.format);
    const want = a.places.map((place, i) => full[place] * a.data[i]);
    const g = await checkAndBackward(result.values, a.values.shape, want, next);
    const weighted = scattered(
      g.map((each, i) => each * a.data[i]),
      a.places,
      height * depth,
    );
    await expectElements(l.grad, times(weighted, turned(rs, width, depth), height, depth, width));
    await expectElements(r.grad, times(turned(ls, height, width), weighted, width, height, depth));
    await expectElements(
      a.values.grad,
      a.places.map((place, i) => full[place] * g[i]),
    );
  },

  async "times a sparse matrix"(a, { height, depth }, next, device) {
    const b = matrix(["csr", "csc", "coo", "bsr", "semiStructured"][next(5)], [depth, 8], 40, next, device);
    const result = await a.sparse.matmul(b.sparse);
    await expectSortedRows(result, true);
    const g = await checkAndBackward(result.toDense(), [height, 8], times(a.dense, b.dense, height, depth, 8), next);
    await expectValuesGrad(a, times(g, turned(b.dense, depth, 8), height, 8, depth));
    await expectValuesGrad(b, times(turned(a.dense, height, depth), g, depth, height, 8));
  },

  async "converts, transposes and coalesces"(a, { height, depth }, next) {
    const { sparse } = a;
    const conversions = [
      [sparse.format, () => sparse],
      ["csr", () => sparse.toCsr()],
      ["csc", () => sparse.toCsc()],
      ["coo", () => sparse.toCoo()],
      ["bsr", () => sparse.toBsr([2, 4])],
      [sparse.format, () => sparse.coalesce()],
    ];
    for (const [format, convert] of conversions) {
      a.values.grad = null;
      const converted = await convert();
      expect(converted.format).toBe(format);
      await expectValuesGrad(a, await checkAndBackward(converted.toDense(), [height, depth], a.dense, next));
    }
    a.values.grad = null;
    const g = await checkAndBackward(
      sparse.transpose().toDense(),
      [depth, height],
      turned(a.dense, height, depth),
      next,
    );
    await expectValuesGrad(a, turned(g, depth, height));

    expect(sparse.nnz).toBe(a.places.length);
    if (sparse.format !== "csr") await expectSortedRows(sparse.toCsr(), false);
    const merged = await sparse.toCsr().coalesce();
    expect(merged.nnz).toBe(new Set(a.places).size);
    await expectSortedRows(merged, true);
  },

  async "comes from its dense form"(a, { height, depth }, next, device) {
    const { format } = a.sparse;
    const dense = tensor(Float32Array.from(a.dense), { shape: [height, depth], device, requiresGrad: true });
    const made = await fromDense(dense, { format, blockShape: format === "bsr" ? [4, 2] : undefined });
    expect(made.format).toBe(format);
    const g = await checkAndBackward(made.toDense(), [height, depth], a.dense, next);
    await expectElements(
      dense.grad.mul(dense.ne(0)),
      g.map((each, i) => (a.dense[i] ? each : 0)),
    );
    if (/csr|csc|coo/.test(format)) expect(made.nnz).toBe(a.dense.filter(Boolean).length);
  },
};

/** Tests a property of a format on the long trial, and on `runs` random ones. */
export function testProperty(format, name, device, { runs, seed }) {
  test(`${format} ${name}`, () => {
    const holds = (trial) => {
      const next = randomInts(trial.seed);
      const a = matrix(format, [trial.height, trial.depth], trial.longest, next, device);
      return properties[name](a, trial, next, device);
    };
    const options = { seed, numRuns: runs + 1, examples: [[LONG_TRIAL]], endOnFailure: true };
    return fc.assert(fc.asyncProperty(trials, holds), options);
  });
}
