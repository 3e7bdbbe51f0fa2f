// Integers give their true value or an error, wherever PyTorch's would not wrap.
import { wasm } from "@weft/runtime-wasm";
import * as weft from "@weft/tensor";
import fc from "fast-check";
import { describe, expect, test } from "vitest";

const { arange, DTypeError, einsum, full, inspect, inspectPlan, jit, randint, shard, tensor, where } = weft;
const of = (dtype) => (data) => tensor(data, { dtype });
const [bools, bytes, ints, words, longs] = ["bool", "uint8", "int32", "uint32", "int64"].map(of);
const [MIN, MAX] = [-(2 ** 31), 2 ** 31 - 1];
const NAMES_INT64 = '{ dtype: "int64" }';

describe("a number that a tensor's dtype lacks", () => {
  const binary = `add sub mul add_ sub_ mul_ pow maximum minimum clamp floorDivide remainder fmod fill_ copy_
    bitwiseAnd bitwiseOr bitwiseXor bitwiseLeftShift bitwiseRightShift`.split(/\s+/);

  test.each([
    ...binary.map((name) => [name, (x, number) => x[name](number)]),
    ["add", (x, alpha) => x.add(x, { alpha })],
    ["sub", (x, number) => weft.sub(number, x)],
    ["pow", (x, number) => weft.pow(number, x)],
    ["div", (x, number) => x.div(number, { roundingMode: "floor" })],
    ["where", (x, number) => where(x.gt(0), number, x)],
    ["maskedFill", (x, number) => x.maskedFill(x.gt(0), number)],
    ["scatter", (x, number) => x.scatter(0, ints([0]), number)],
    ["fullLike", (x, number) => weft.fullLike(x, number)],
  ])("is refused by %s if int32 lacks it too", (name, apply) => {
    for (const [dtype, number] of [
      ["int32", -1e10],
      ["int32", 2 ** 31],
      ["uint8", 2n ** 32n],
      ["uint32", 2 ** 32],
      ["int64", 2n ** 63n],
      ["uint64", -(2 ** 40)],
    ]) {
      expect(() => apply(of(dtype)([1]), number)).toThrow(DTypeError);
      expect(() => apply(of(dtype)([1]), number)).toThrow(new RegExp(`^${name}: `));
    }
  });

  // biome-ignore format: a case a line
  test.each([
    ["wraps in a sum, as in PyTorch", () => bytes([5]).add(-1).mul(257), [4]],
    ["and in a mask", () => words([7]).bitwiseAnd(~3), [4]],
    ["but not as a divisor", () => bytes([200]).remainder(256).add(bytes([200]).floorDivide(300)), [200]],
    ["a bound", () => bytes([200]).minimum(300).maximum(-1), [200]],
    ["or a shift", () => bytes([1]).bitwiseLeftShift(256), [0]],
    ["widens bool", () => bools([true]).mul(1e10), [10n ** 10n]],
    ["counts exactly in int64", () => arange(2 ** 53, 2 ** 53 + 2, { dtype: "int64" }), [2n ** 53n, 2n ** 53n + 1n]],
    ["is compared as a tensor of no dimensions too", () => arange(2).lt(tensor(2n ** 32n)), [true, true]],
  ])("%s", async (_, build, expected) => {
    expect(await build().toArray()).toEqual(expected);
  });

  test("rejects the read where it is the result", async () => {
    await expect(bytes([1]).maximum(300).data()).rejects.toThrow("maximum: uint8 cannot hold 300");
  });

  test("is compared exactly, on either side", async () => {
    const tests = { eq: (a, b) => a <= b && a >= b, ne: (a, b) => !(a <= b && a >= b), lt: (a, b) => a < b };
    Object.assign(tests, { le: (a, b) => a <= b, gt: (a, b) => a > b, ge: (a, b) => a >= b });
    const elements = {
      bool: [0, 1],
      int8: [-128, -1, 127],
      uint8: [0, 44, 255],
      int32: [MIN, 0, 2 ** 24 + 1, MAX],
      uint32: [0, 2 ** 31, 2 ** 32 - 1],
      int64: [-(2n ** 63n), 2n ** 53n + 1n, 2n ** 63n - 1n],
      uint64: [0n, 10n ** 19n + 1n, 2n ** 64n - 1n],
    };
    const numbers = [-1, 300, 3e9, -1e10, 0.5, -0.5, 2 ** 24 + 0.5, 2 ** 53, 2 ** 63, 1e19, 2n ** 64n, NaN, -Infinity];
    const pick = (from) => fc.constantFrom(...from);
    const property = fc.asyncProperty(pick(Object.keys(elements)), pick(Object.keys(tests)), async (dtype, name) => {
      const [data, holds] = [elements[dtype], tests[name]];
      const x = of(dtype)(data);
      const got = weft.stack(numbers.flatMap((number) => [x[name](number), Reflect.get(weft, name)(number, x)]));
      const wanted = numbers.flatMap((n) => [data.map((each) => holds(each, n)), data.map((each) => holds(n, each))]);
      expect(await got.toArray()).toEqual(wanted);
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
    expect(await arange(3).lt(3e9).toArray()).toEqual([true, true, true]);
  });

  test("is no bound of random integers", async () => {
    expect(() => randint(100_000, [1], { dtype: "float16" })).toThrow("randint: float16 cannot hold 99999");
    expect(() => weft.randperm(4000, { dtype: "float16" })).toThrow(DTypeError);
    expect(new Set(await randint(0n, 2n ** 64n, [8], { dtype: "uint64" }).data()).size).toBe(8);
  });
});

describe("a total", () => {
  test.each([
    ["sum", () => full([9_000_000], 255, { dtype: "uint8" }).sum()],
    ["sum", () => arange(100_000).sum()],
    ["sum", () => words([2 ** 32 - 1, 1]).sum()],
    ["einsum", () => einsum("ii", ints([MAX, 0, 0, 1]).reshape([2, 2]))],
    ["cumsum", () => ints([MAX, 1, -1]).cumsum(0)],
    ["prod", () => bytes(Array(64).fill(2)).prod()],
    ["cumprod", () => ints([65536, 65536, 0]).cumprod(0)],
  ])("by %s that does not fit rejects the read", async (name, build) => {
    const error = await build()
      .data()
      .then(undefined, (reason) => reason);
    expect(error).toBeInstanceOf(DTypeError);
    expect(error.message).toMatch(new RegExp(`^${name}: .*${NAMES_INT64}`));
  });

  test("is the true one or rejects, as bigints say", async () => {
    const element = fc.constantFrom(0, 1, -1, 2, -2, 3, 46341, 65536, -32768, MAX, MIN);
    const line = fc.array(element, { minLength: 6, maxLength: 6 });
    const outcomes = new Set();
    const property = fc.asyncProperty(line, fc.constantFrom("sum", "prod", "cumsum", "cumprod"), async (data, name) => {
      let total = name.endsWith("sum") ? 0n : 1n;
      const running = data.map((each) => {
        total = name.endsWith("sum") ? total + BigInt(each) : total * BigInt(each);
        return Number(total);
      });
      const wanted = name.startsWith("cum") ? running : running.slice(-1);
      const fits = wanted.every((each) => each >= MIN && each <= MAX);
      outcomes.add(`${name} ${fits}`);
      const read = ints(data)[name](0).data();
      if (fits) expect([...(await read)]).toEqual(wanted);
      else await expect(read).rejects.toThrow(NAMES_INT64);
    });
    await fc.assert(property, { seed: 1, numRuns: 400 });
    expect(outcomes.size).toBe(8);
  });

  test("in a dtype that is asked for is as in PyTorch", async () => {
    expect(await arange(100_000).sum({ dtype: "int64" }).item()).toBe(4999950000n);
    expect(await ints([MAX, 1]).sum({ dtype: "int32" }).item()).toBe(MIN);
    expect(
      await longs([2n ** 62n, 2n ** 62n])
        .sum()
        .item(),
    ).toBe(-(2n ** 63n));
  });

  test("is checked at each call under jit, and across shards", async () => {
    const total = jit((x) => x.sum());
    expect(await total(ints([1, 2])).item()).toBe(3);
    await expect(total(ints([MAX, 2])).item()).rejects.toThrow(NAMES_INT64);
    expect(await total(ints([MAX, -2])).item()).toBe(MAX - 2);
    const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
    const split = (data) => shard(ints(data), devices, { dim: 0 });
    expect(await split([MAX, MAX, MIN, MIN]).sum().item()).toBe(-2);
    await expect(split([MAX, 0, 1, 0]).sum().item()).rejects.toThrow(NAMES_INT64);
  });

  test("has no check where bounds show that it fits", () => {
    const mask = () => tensor(new Float32Array(4096), { shape: [64, 64] }).gt(0);
    const checksOf = (x) => inspectPlan(x).checks.length;
    const free = [mask().sum(), mask().to("int32").sum(0).cumsum(0), mask().prod(), mask().countNonzero()];
    free.push(bytes([1, 2]).mul(3).sum(), arange(5, 1000).sum(), ints([3, 4]).prod(), randint(9, [99]).sum());
    expect(free.map(checksOf)).toEqual(free.map(() => 0));
    expect(inspect(mask().sum())[0].source).not.toContain("int64");
    expect(checksOf(ints([3, 4]).mul(2).sum())).toBe(1);
  });
});

test("a division can be guarded with where, though both arms are computed", async () => {
  const [x, divisor] = [ints([6, 6]), ints([3, 0])];
  expect(await where(divisor.ne(0), x.floorDivide(divisor), -1).toArray()).toEqual([2, -1]);
});
