import { reference } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes, toStorage } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { cat, fromBuffer, jit, profile, stats, tensor, tune } from "@weft/tensor";
import fc from "fast-check";
import { expect, test } from "vitest";

// Small whole numbers, so that every order of summing gives the same result.
const numbers = (length, seed) => Array.from({ length }, (_, i) => ((i * (7 + seed) + (i >> 5) + seed) % 5) - 2);
const filled = (device, shape, seed = 1) =>
  tensor(
    Float32Array.from(
      numbers(
        shape.reduce((a, b) => a * b),
        seed,
      ),
    ),
    { shape, device },
  );

const namesOf = async (work) => (await profile(work)).kernels.map(({ name }) => name.replace(/_[\dnx]+$/, "")).sort();

const [BATCH, INNER, WIDTH] = [9, 37, 45];
const WEIGHT_BYTES = 4 * INNER * WIDTH;

async function setUp() {
  const device = await wasm({ threads: 1 });
  const [x, w, v] = [
    filled(device, [BATCH, INNER]),
    filled(device, [INNER, WIDTH], 2),
    filled(device, [INNER, WIDTH], 4),
  ];
  return { device, x, w, v };
}

test("work on closed-over tensors is done once, for all the functions that need it", async () => {
  const { x, w, v } = await setUp();
  const plain = (x) => x.matmul(w.mul(v).add(1));
  const [first, second] = [jit(plain), jit((x) => plain(x.neg()))];
  expect(await namesOf(() => first(x))).toEqual(["matmul", "mul_add", "pack"]);
  expect(await namesOf(() => first(x))).toEqual(["matmul"]);
  expect(await namesOf(() => second(x))).toEqual(["matmul", "neg"]);
  expect(await first(x).data()).toEqual(await plain(x).data());
});

test("folds on vectors and single numbers share a kernel, whatever their lengths", async () => {
  const device = await wasm({ threads: 1 });
  const gain = tensor([3], { device });
  const [xs, vectors] = [[2], []].map((rows) => [5, 6, 19].map((length) => filled(device, [...rows, length], length)));
  const plain = (xs) => xs.map((x, i) => x.sub(vectors[i].mul(gain).add(gain)));
  const jitted = jit(plain);
  const { kernels, result } = await profile(() => jitted(xs));
  expect(kernels.filter(({ name }) => name.includes("mul")).map(({ launches }) => launches)).toEqual([3]);
  for (const [i, y] of plain(xs).entries()) expect(await result[i].data()).toEqual(await y.data());
});

test("a folded weight is kept only packed, and goes with either of its sources", async () => {
  for (const gone of ["w", "v"]) {
    const { device, x, ...weights } = await setUp();
    const before = stats(device).liveBytes;
    (await jit((x) => x.matmul(weights.w.mul(weights.v)))(x).realize()).dispose();
    const held = stats(device).liveBytes - before;
    expect([held >= WEIGHT_BYTES, held < 1.5 * WEIGHT_BYTES]).toEqual([true, true]);
    weights[gone].dispose();
    expect(stats(device).liveBytes).toBe(before - WEIGHT_BYTES);
  }
});

test("a closed-over input that changes at each call leaves the weights packed", async () => {
  const { device, x, w } = await setUp();
  const [y, state] = [filled(device, [BATCH, WIDTH]), x.clone()];
  const jitted = jit((y) => y.add(state.matmul(w)));
  for (let call = 0; call < 4; call++) {
    await state.add_(1).realize();
    const names = await namesOf(() => jitted(y));
    expect(names).toEqual(call < 2 ? ["add", "matmul", "pack"] : ["add", "matmul"]);
    expect(await jitted(y).data()).toEqual(await y.add(state.matmul(w)).data());
  }
});

test("nothing is folded if the weights take over a quarter of the device", async () => {
  const roomy = reference();
  const runtime = Object.assign(reference().runtime, { maxBufferBytes: 3 * WEIGHT_BYTES });
  for (const [device, launches] of [
    [roomy, 1],
    [{ ...roomy, runtime }, 2],
  ]) {
    const [x, w] = [filled(device, [2, INNER]), filled(device, [INNER, WIDTH])];
    const jitted = jit((x) => x.matmul(w.mul(2)));
    await jitted(x).realize();
    expect(await namesOf(() => jitted(x))).toHaveLength(launches);
  }
});

test("what is made from a user's own buffer is not kept, since that may change unseen", async () => {
  const device = reference();
  const { runtime } = Object.assign(device, { runtime: Object.assign(device.runtime, { wrap: (own) => own }) });
  const buffer = runtime.alloc(dtypes.float32, 4);
  const [x, w] = [
    tensor(
      [
        [1, 1],
        [1, 1],
      ],
      { device },
    ),
    fromBuffer(buffer, { device, shape: [2, 2] }),
  ];
  const jitted = jit((x) => x.matmul(w.mul(2)).sum());
  const before = stats(device).liveBytes;
  for (const value of [1, 2, 3, 4]) {
    runtime.write(buffer, toStorage(dtypes.float32, [value, 0, 0, 0]));
    using y = jitted(x);
    expect(await y.item()).toBe(4 * value);
  }
  expect(stats(device).liveBytes).toBe(before);
});

test("a folded constant whose making is later found to have failed is made again", async () => {
  const device = reference();
  let isFailing = true;
  device.runtime.confirm = async () => {
    if (isFailing) throw new Error("out of memory");
  };
  const [x, w] = [filled(device, [2, 3]), filled(device, [3, 4])];
  const jitted = jit((x) => x.matmul(w.mul(2)));
  await jitted(x).realize();
  isFailing = false;
  expect(await namesOf(() => jitted(x))).toEqual(["matmul", "mul"]);
  expect(await namesOf(() => jitted(x))).toEqual(["matmul"]);
});

test("a kernel that reads a folded weight can be tuned", async () => {
  const { x, w, v } = await setUp();
  const jitted = jit((x) => x.matmul(w.mul(v)));
  const { kernels } = await tune(() => jitted(x), { budgetMs: 100 });
  expect(kernels.map(({ name, rejected }) => [name, rejected])).toEqual([["matmul_9x45", 0]]);
  expect(await jitted(x).data()).toEqual(await x.matmul(w.mul(v)).data());
});

// Each function of two weights, on tensors and on arrays. The arrays give the weight that the input is multiplied by.
const SIZE = 32;
const zip = (a, b, combine) => a.map((value, i) => combine(value, b[i], i));
const product = (a, b) =>
  a.map((_, at) =>
    a
      .slice(at - (at % SIZE))
      .slice(0, SIZE)
      .reduce((sum, value, k) => sum + value * b[k * SIZE + (at % SIZE)], 0),
  );
const upper = (t) => t.narrow(0, 0, SIZE / 2);
// biome-ignore format: a function a line
const FUNCTIONS = [
  [(x, a) => x.matmul(a), (a) => a],
  [(x, a) => x.matmul(a.mul(2)), (a) => a.map((p) => 2 * p)],
  [(x, a) => x.matmul(a.mul(3)), (a) => a.map((p) => 3 * p)],
  [(x, a, b) => x.matmul(a.sub(b)), (a, b) => zip(a, b, (p, q) => p - q)],
  [(x, a, b) => x.matmul(a.matmul(b)), product],
  [(x, a, b) => x.matmul(cat([upper(a), upper(b)])), (a, b) => [a, b].flatMap((each) => each.slice(0, each.length / 2))],
  [(x, a, b) => x.matmul(a.mul(b)).add(x.matmul(a.mul(b).add(1))), (a, b) => zip(a, b, (p, q) => 2 * p * q + 1)],
  [(x, a, b) => x.matmul(a.mul(b)).add(x.mul(a.mul(b).sum(0))), (a, b) => zip(a, b, (p, q, at) => p * q + (at % (SIZE + 1) ? 0 : zip(a, b, (r, s, i) => (i % SIZE === at % SIZE ? r * s : 0)).reduce((r, s) => r + s)))],
];

test.each([
  ["Wasm", () => wasm({ threads: 1 }), 16],
  ["the reference device, which checks every access", () => reference({ renderer: wasmRenderer() }), 2],
])(
  "on %s, folded constants are right whatever was written or replaced, and none is left over",
  async (_, open, numRuns) => {
    const device = await open();
    const which = fc.nat(2);
    const functions = fc.array(fc.tuple(fc.nat(FUNCTIONS.length - 1), which, which), { minLength: 4, maxLength: 4 });
    const call = fc.tuple(fc.constant("call"), fc.nat(3), fc.constantFrom(1, 9));
    const change = fc.tuple(fc.constantFrom("add", "row", "replace", "swap", "jitted row"), which, fc.nat(4));
    const actions = fc.array(fc.oneof(call, call, change), { minLength: 15, maxLength: 25 });
    const history = fc.asyncProperty(fc.noBias(functions), fc.noBias(actions), async (chosen, order) => {
      const before = stats(device).liveBytes;
      const arrays = [1, 2, 4].map((seed) => numbers(SIZE * SIZE, seed));
      const weights = [1, 2, 4].map((seed) => filled(device, [SIZE, SIZE], seed));
      const jitted = chosen.map(([form, a, b]) =>
        jit((x, weights) => FUNCTIONS[form][0](x, weights.at(a), weights.at(b))),
      );
      // An instance counts by identity, so its tensors are closed over and are not arguments.
      const holder = new (class {
        all = weights;
        at = (i) => this.all[i];
      })();
      const setRow = jit((weight, index, row) => void weight.indexCopy_(0, index, row));
      for (const [action, i, n] of order) {
        if (action === "call") {
          using x = filled(device, [n, SIZE]);
          using y = jitted[i](x, holder);
          const [form, a, b] = chosen[i];
          const expected = product(numbers(n * SIZE, 1), FUNCTIONS[form][1](arrays[a], arrays[b]));
          expect([...(await y.data())].map((value) => value + 0)).toEqual(expected);
        } else if (action === "add") {
          weights[i].add_(1);
          arrays[i] = arrays[i].map((value) => value + 1);
        } else if (action === "replace") {
          weights[i].dispose();
          [weights[i], arrays[i]] = [filled(device, [SIZE, SIZE], n), numbers(SIZE * SIZE, n)];
        } else if (action === "swap") {
          for (const list of [weights, arrays]) [list[0], list[i]] = [list[i], list[0]];
        } else {
          using index = tensor([n], { dtype: "int32", device });
          using row = filled(device, [1, SIZE], n);
          if (action === "row") weights[i].indexCopy_(0, index, row);
          else setRow(weights[i], index, row);
          arrays[i].splice(n * SIZE, SIZE, ...numbers(SIZE, n));
        }
      }
      for (const weight of weights) (await weight.realize()).dispose();
      expect(stats(device).liveBytes).toBe(before);
    });
    await fc.assert(history, { seed: 1, numRuns, endOnFailure: true });
  },
);
