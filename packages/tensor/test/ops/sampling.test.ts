import { reference } from "@weft/codegen";
import {
  dim,
  jit,
  manualSeed,
  multinomial,
  ones,
  randint,
  randintLike,
  randLike,
  randperm,
  tensor,
} from "@weft/tensor";
import { beforeEach, expect, test } from "vitest";

beforeEach(() => manualSeed(0));

/** Checks that each outcome comes up within four standard deviations of its share. */
function expectShares(outcomes, shares) {
  const { length } = outcomes;
  const counts = shares.map((_, outcome) => outcomes.filter((each) => each === outcome).length);
  expect(counts.reduce((a, b) => a + b)).toBe(length);
  shares.forEach((p, i) => {
    expect(Math.abs(counts[i] - p * length)).toBeLessThanOrEqual(4 * Math.sqrt(length * p * (1 - p)));
  });
}

test("randint is uniform, even over a range that does not divide 2^32", async () => {
  expectShares(await randint(-2, 3, [5000]).add(2).data(), Array(5).fill(0.2));
  const wide = await randint(-(2 ** 31), 2 ** 30, [5000]).toArray();
  expectShares(
    wide.map((value) => Math.floor(value / 2 ** 30) + 2),
    Array(3).fill(1 / 3),
  );
});

test("randint makes any dtype", async () => {
  const large = await randint(2n ** 62n, 2n ** 62n + 2n, [20], { dtype: "int64" }).toArray();
  expect(new Set(large)).toEqual(new Set([2n ** 62n, 2n ** 62n + 1n]));
  expect(new Set(await randint(2, [20], { dtype: "bool" }).toArray())).toEqual(new Set([false, true]));
  expect(new Set(await randintLike(ones([20]), 1, 3).toArray())).toEqual(new Set([1, 2]));
  expect(String(randLike(ones([2], { dtype: "float16" })))).toBe("float16 tensor of shape [2]");
});

test("a seed gives the same integers on every device, and jit draws what plain calls do", async () => {
  const draw = (device) => [randint(1000, [9], { device }), randperm(9, { device })];
  const twice = (f) => {
    manualSeed(7);
    return Promise.all([...f(), ...f()].map((each) => each.toArray()));
  };
  const plain = await twice(draw);
  expect(plain[1]).not.toEqual(plain[3]);
  expect(plain[1].toSorted()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  expect(await twice(() => draw(reference()))).toEqual(plain);
  expect(await twice(jit(draw))).toEqual(plain);
});

test("randint takes dynamic sizes as its bounds", async () => {
  const draw = (low, x) => x.indexSelect(0, randint(low, x.size(0), [20]));
  const jitted = jit(draw, { dynamic: [dim("low", { min: 0, max: 9 }), [dim("length", { max: 9 })]] });
  for (const [low, length] of [
    [2, 7],
    [0, 1],
    [5, 9],
  ]) {
    const x = tensor(Array.from({ length }, (_, i) => i));
    const [got, want] = [jitted, draw].map((f) => {
      manualSeed(length);
      return f(low, x);
    });
    expect(await got.toArray()).toEqual(await want.toArray());
  }
  expect(() => jitted(3, ones([3]))).toThrow("low must be below high");
});

test("multinomial follows the weights, and never draws a weight of 0", async () => {
  const weights = tensor([0, 1, 0, 3, 4, 0]);
  const shares = [0, 1 / 8, 0, 3 / 8, 1 / 2, 0];
  expectShares(await multinomial(weights, 4000, { replacement: true }).data(), shares);
  expectShares(await multinomial(weights.expand([4000, 6]), 1).data(), shares);
  const rows = await multinomial(weights.expand([4000, 6]), 3).toArray();
  expectShares(
    rows.map(([first]) => first),
    shares,
  );
  expect(new Set(rows.map((row) => row.toSorted().join()))).toEqual(new Set(["1,3,4"]));
});

test.each([
  [[1, -1]],
  [[1, NaN]],
  [[1, Infinity]],
  [
    [
      [1, 1],
      [0, 0],
    ],
  ],
])("multinomial rejects the weights %j", async (data) => {
  await expect(multinomial(tensor(data), 1).data()).rejects.toThrow(/^multinomial: the weights/);
});
