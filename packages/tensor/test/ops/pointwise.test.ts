// Pointwise ops beyond PyTorch's recorded cases: whole ranges, special values, integers and second derivatives.
import * as weft from "@weft/tensor";
import { DTypeError, inspect, pow, setDefaultDevice, tensor } from "@weft/tensor";
import { beforeAll, describe, expect, test } from "vitest";
import { functions, worstOnSamples } from "../../scripts/samples.mjs";
import { cpuDevices } from "../torch-cases/runner.js";

const of = (dtype) => (data) => tensor(data, { dtype });
const [bools, bytes, ints, longs, halves, doubles] = ["bool", "uint8", "int32", "int64", "float16", "float64"].map(of);
const near = (value) => expect.toSatisfy((got) => Math.abs(got - value) <= 2e-5 * Math.abs(value));
const upTo = (length, f) => Array.from({ length }, (_, i) => f(i));

describe.each(cpuDevices)("on %s", (_, makeDevice) => {
  beforeAll(async () => setDefaultDevice(await makeDevice()));

  // biome-ignore format: a case a line
  test.each([
    ["a negative base", () => tensor([-2, -9, -2, -2]).pow(tensor([3, 0.5, -2, 2 ** 24 + 2])), [-8, NaN, 0.25, Infinity]],
    ["and with a number for the exponent", () => tensor([-2, -9]).pow(3).add(tensor([4, -9]).pow(0.5)), [-6, NaN]],
    ["0 to the power of 0", () => tensor([0, NaN]).pow(0), [1, 1]],
    ["powers of 1 and -1", () => tensor([1, -1, -1]).pow(tensor([NaN, -Infinity, NaN])), [1, 1, NaN]],
    ["powers of -0 and -Infinity", () => tensor([-0, -0, -0, -Infinity, -Infinity]).pow(tensor([3, -3, 0.5, 3, 0.5])), [-0, -Infinity, 0, -Infinity, Infinity]],
    ["whole powers are exact", () => pow(tensor([3, 10, 7, 5]), tensor([2, 7, 8, 10])), [9, 1e7, 7 ** 8, 5 ** 10]],
    ["integer powers wrap", () => ints([3, 2, -3]).pow(ints([21, 32, 3])), [1870418611, 0, -27]],
    ["negative integer powers", () => ints([1, -1, -1, 2, 0]).pow(ints([-3, -3, -2, -1, -1])), [1, -1, 1, 0, 0]],
    ["powers of int64", () => longs([3n]).pow(39), [3n ** 39n]],
    ["sines far out", () => tensor([1e5, 1e10, 0.5]).sin(), [near(0.035749), near(-0.487506), near(Math.sin(0.5))]],
    ["a cosine far out is no shifted sine", () => tensor(1e10).cos(), near(0.87312)],
    ["the float32 nearest to a multiple of π/2", () => tensor([16367173 * 2 ** 72]).cos(), [Math.fround(Math.cos(16367173 * 2 ** 72))]],
    ["and the float64", () => doubles([6381956970095103 * 2 ** 797]).cos(), [-4.687165924254628e-19]],
    ["a sine of a sine", () => tensor([1, 2, 3, 1e9, 5]).sin().mul(2 ** 40).sin().abs().le(1).all(), true],
    ["sines of special values", () => tensor([-0, Infinity, -Infinity, NaN, 2 ** -149]).sin(), [-0, NaN, NaN, NaN, 2 ** -149]],
    ["float16", () => halves([0.5, 60000]).sin().add(halves([1, -14]).exp2().log2()), [1.4794921875, -13.0390625]],
    ["exp2 at its ends", () => tensor([-Infinity, -150, -149, 127, 128, NaN]).exp2(), [0, 0, 2 ** -149, 2 ** 127, Infinity, NaN]],
    ["log2 at its ends", () => tensor([-1, -0, 2 ** -149, 1, Infinity]).log2(), [NaN, -Infinity, -149, 0, Infinity]],
    ["log10 of powers of ten", () => tensor(upTo(11, (i) => 10 ** i)).log10(), upTo(11, (i) => i)],
    ["and in float64", () => doubles(upTo(23, (i) => Number(`1e${i}`))).log10(), upTo(23, (i) => i)],
    ["cosh just below overflow", () => tensor([-89.4, 89.5]).cosh(), [near(Math.cosh(Math.fround(89.4))), Infinity]],
    ["outside a domain", () => tensor([-1e10, 0.5]).acosh().isnan().logicalAnd(tensor([2, -2]).asin().isnan()), [true, true]],
    ["hypot neither overflows nor underflows", () => tensor([3 * 2 ** 125, 3 * 2 ** -140, NaN]).hypot(tensor([2 ** 127, 2 ** -138, -Infinity])), [5 * 2 ** 125, 5 * 2 ** -140, Infinity]],
    ["logaddexp of like infinities", () => tensor([-Infinity, Infinity]).logaddexp(tensor([-Infinity, Infinity])), [-Infinity, Infinity]],
    ["a number's sign of zero", () => tensor([2]).copysign(-0), [-2]],
    ["a tie rounds to even", () => tensor([0.5, 1.5, 2.5, -0.5]).round(), [0, 2, 2, -0]],
    ["rounding to hundreds", () => tensor([1250, -1351]).round({ decimals: -2 }), [1200, -1400]],
    ["the floor of a quotient that is whole", () => tensor([41]).div(41).floor(), [1]],
    ["floored integers", () => ints([-7, 7]).remainder(ints([2, -2])), [1, -1]],
    ["truncated integers", () => ints([-7, 7]).fmod(ints([2, -2])), [-1, 1]],
    ["a floored quotient keeps the sign of zero", () => tensor([-1, -0, 3e38]).floorDivide(tensor([-2, 2, 1e-3])), [0, -0, Infinity]],
    ["large floored quotients", () => tensor([1e7, -1e7, 2 ** 100]).floorDivide(tensor([3, 3, -3])), [3333333, -3333334, Math.fround(-(2 ** 100) / 3)]],
    ["shifts past the width", () => ints([1, 1, 1]).bitwiseLeftShift(ints([31, 32, -1])), [-(2 ** 31), 0, 0]],
    ["keep the sign", () => ints([-8, -8, 8]).bitwiseRightShift(ints([1, 40, 32])), [-4, -1, 0]],
    ["if there is one", () => bytes([255, 255]).bitwiseRightShift(bytes([7, 8])), [1, 0]],
    ["the sign of bool and uint8", () => bools([true, false]).sign().add(bytes([200, 0]).sign()), [2, 0]],
    ["ceil of integers", () => bytes([0, 200]).ceil(), [0, 200]],
    ["int64 is finite", () => longs([2n ** 63n - 1n]).isfinite(), [true]],
    ["nanToNum keeps to its dtype", () => halves([NaN, Infinity, -Infinity]).nanToNum({ nan: 2 }), [2, 65504, -65504]],
    ["and leaves integers alone", () => longs([-(2n ** 63n)]).nanToNum(), [-(2n ** 63n)]],
    ["lerp reaches its ends", () => tensor([0.1, 0.1]).lerp(tensor([3, 3]), tensor([0, 1])), [Math.fround(0.1), 3]],
  ])("%s", async (_, build, expected) => {
    expect(await build().toArray()).toEqual(expected);
  });
});

describe("on Wasm alone", () => {
  beforeAll(async () => setDefaultDevice(await cpuDevices[0][1]()));

  const limits = { exp2: 1, log2: 1, log10: 1, sin: 1, cos: 1, exp: 1.1, log: 1.1, sinh: 6 };
  test.each(functions)("%s is accurate over its whole domain", async (name) => {
    for (const dtype of ["float32", "float64"]) {
      const limit = name === "pow" && dtype === "float64" ? 48 : (limits[name] ?? 5);
      const { ulps, at } = await worstOnSamples(name, dtype, 203);
      expect(ulps, `${dtype} at ${at}`).toBeLessThanOrEqual(limit);
    }
  });

  test.each([
    [Float32Array, 127],
    [Float64Array, 1023],
  ])("fmod of a %o is exact, however large the quotient", async (ArrayType, top) => {
    const a = ArrayType.from(upTo(1001, (i) => Math.sin(i) * 2 ** (i % 7 ? (i * 37) % (top - 10) : 3)));
    const b = ArrayType.from(upTo(1001, (i) => Math.cos(i * 3) + (i % 2 ? 1.01 : -1.01)));
    expect(await tensor(a).fmod(tensor(b)).data()).toEqual(a.map((each, i) => each % b[i]));
  });

  test("a sine is the same in every lane and alone, whatever the other lanes need", async () => {
    const values = [0.3, -1e20, Math.PI, NaN, 3000, 4000, -0];
    const alone = await Promise.all(values.map((value) => tensor(value).sin().item()));
    const pick = (from) => upTo(61, (i) => from[(i * i + (i >> 2)) % from.length]);
    expect(await tensor(pick(values)).sin().toArray()).toEqual(pick(alone));
  });

  test("a sine and a cosine share one branch for large arguments, and stay in vectors", () => {
    const [{ source }] = inspect(tensor(new Float32Array(64)).tan());
    expect(source.match(/for .*exact/g)).toHaveLength(1);
    expect(source).toMatch(/float32x4/);
  });

  test("a sine fuses with a matmul and with a sum", async () => {
    const x = tensor(upTo(64, (i) => (i % 8) * (i > 40 ? 1e4 : 1))).reshape([8, 8]);
    const products = await x.matmul(x).data();
    const sines = Array.from(products, Math.sin);
    expect([...(await x.matmul(x).sin().data())]).toEqual(sines.map(near));
    expect(await tensor(products).sin().sum().item()).toEqual(near(sines.reduce((a, b) => a + b)));
  });

  const unary = "exp2 expm1 log2 log10 log1p sin cos tan sinc asin acos atan sinh cosh asinh atanh deg2rad".split(" ");
  const binary = "pow atan2 hypot ldexp xlogy logaddexp logaddexp2 remainder fmod copysign".split(" ");
  const smooth = [
    ...unary.map((name) => [name, (x) => x[name]()]),
    ...binary.map((name) => [name, (x) => x.mul(3)[name](x.square().add(0.2))]),
    ["acosh", (x) => x.add(1).acosh()],
    ["lerp", (x) => x.lerp(x.exp(), x.square())],
  ];
  test.each(smooth)("%s has a first and a second derivative", async (_, f) => {
    const [points, step] = [[0.3, 0.7], 1e-4];
    const x = doubles(points).requiresGrad_();
    const [first] = weft.grad([f(x).sum()], [x], { createGraph: true });
    const [second] = weft.grad([first.mul(x).sum()], [x]);
    const around = doubles([-step, 0, step].map((offset) => points.map((point) => point + offset)));
    const [below, at, above] = await f(around).toArray();
    const slopes = points.map((_, i) => (above[i] - below[i]) / (2 * step));
    const bends = points.map((point, i) => slopes[i] + (point * (above[i] - 2 * at[i] + below[i])) / step ** 2);
    expect(await first.toArray()).toEqual(slopes.map(near));
    expect(await second.toArray()).toEqual(bends.map((bend) => expect.closeTo(bend, 4)));
  });

  // biome-ignore format: a case a line
  test.each([
    ["frac", () => ints([1]).frac()],
    ["floor", () => bools([true]).floor()],
    ["round", () => ints([1]).round({ decimals: 1 })],
    ["hypot", () => ints([1]).hypot(ints([1]))],
    ["lerp", () => ints([1]).lerp(ints([1]), 1)],
    ["remainder", () => bools([true]).remainder(true)],
    ["bitwiseOr", () => ints([1]).bitwiseOr(0.5)],
    ["bitwiseLeftShift", () => bools([true]).bitwiseLeftShift(true)],
    ["pow", () => longs([2n]).pow(-1n)],
  ])("%s refuses a dtype", (name, attempt) => {
    expect(attempt).toThrow(DTypeError);
    expect(attempt).toThrow(new RegExp(`^${name}: `));
  });

  test("an op of a table is a function and an ordinary method", async () => {
    expect(await weft.remainder(7, tensor([4])).toArray()).toEqual([3]);
    expect(() => weft.sin(1)).toThrow(/^sin: expected a tensor/);
    expect(() => tensor([1]).atan2()).toThrow(/^atan2: /);
    for (const key in tensor([1])) expect(["shape", "dtype", "device"]).toContain(key);
  });
});

test("each pointwise function has its own name, and so has its method", () => {
  const { neg, exp, atan2, bitwiseAnd, lerp, add, clamp } = weft;
  for (const [name, op] of Object.entries({ neg, exp, atan2, bitwiseAnd, lerp, add, clamp })) {
    expect([op.name, weft.Tensor.prototype[name].name]).toEqual([name, name]);
  }
});
