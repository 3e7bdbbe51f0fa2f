// Inputs on which tensor compilers are known to go wrong. limits.test.ts has those that meet a device's limits.
import { reference } from "@weft/codegen";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { F } from "@weft/nn";
import { arange, cat, full, IndexError, inspect, ones, setDefaultDevice, tensor, where, zeros } from "@weft/tensor";
import { beforeAll, describe, expect, test } from "vitest";
import { deviceForFile, firstDifference, isGpu, pattern } from "../support/device.ts";

const device = await deviceForFile();

const [MIN, MAX] = [-(2 ** 31), 2 ** 31 - 1];
const ints = (data) => tensor(data, { dtype: "int32" });
const trunc = (a, b) => a.div(b, { roundingMode: "trunc" });
const twice = (data, f) => f(tensor(data));
const near = (value, tolerance = 2e-5) =>
  expect.toSatisfy((got) => Math.abs(got - value) <= tolerance * Math.abs(value));

function gradient(data, f) {
  const x = tensor(data, { requiresGrad: true });
  f(x).sum().backward();
  return x.grad;
}

function readThenOverwrite(a) {
  const earlier = a.flip([0]).add(1);
  return cat([a.zero_(), earlier]);
}

// The simplifier knows the bounds of an `arange`, so it tries rules there that it cannot try on data.
// biome-ignore format: a case a line
const everywhere = [
  ["a floored quotient", () => ints([-7, 7]).floorDivide(ints([2, -2])), [-4, -4]],
  ["a floored remainder", () => ints([-7, 7]).remainder(ints([2, -2])), [1, -1]],
  ["a truncated quotient", () => trunc(ints([-7]), 2), [-3]],
  ["a truncated remainder", () => ints([-7, 7, 7]).fmod(ints([2, -2, -3])), [-1, 1, 1]],
  ["x / 0 and MIN / -1", () => trunc(ints([5, MIN]), ints([0, -1])), [5, MIN]],
  ["x % 0 and MIN % -1", () => ints([5, MIN]).fmod(ints([0, -1])), [0, 0]],
  ["a constant divisor of 0", () => trunc(ints([5]), 0), [5]],
  ["shifts of 32 or more", () => cat([ints([1, 1]).bitwiseLeftShift(ints([32, 33])), ints([-8]).bitwiseRightShift(40)]), [0, 0, -1]],
  ["a float saturates as an int32", () => tensor([1e20, -1e20, -2.7]).to("int32"), [MAX, MIN, -2]],
  ["and as a uint32", () => tensor([1e20, -1]).to("uint32"), [2 ** 32 - 1, 0]],
  ["MAX + 1 is negative", () => arange(2).add(MAX).lt(0), [false, true]],
  ["200 + 100 is below 50 in a byte", () => tensor(Uint8Array.of(200)).add(100).lt(50), [true]],
  ["a multiple that wraps", () => arange(2).mul(2 ** 30).mul(3).remainder(3), [0, 2]],
  ["a narrowing cast has new bounds", () => arange(200, 301).to("uint8").clamp(100).slice(60), 100],
  ["(4x + 1) / 4 from -1", () => trunc(arange(-1, 2).mul(4).add(1), 4), [0, 0, 1]],
  ["(x / 2 + 2) / 2 from -1", () => trunc(trunc(arange(-1, 3), 2).add(2), 2), [1, 1, 1, 1]],
  ["(3x + 1) / 4 up to 2", () => trunc(arange(3).mul(3).add(1), 4), [0, 1, 1]],
  ["divisors whose product wraps", () => trunc(trunc(ints([MAX, MIN]), 65536), 65536), [0, 0]],
  ["lanes that wrap", () => arange(6, 10).remainder(8), [6, 7, 0, 1]],
  ["a guard under a select", () => where(arange(3).gt(0), trunc(ints(8), arange(3).clamp(1)), 0), [0, 8, 4]],
  ["constants wrap", () => full([1], 123456789, { dtype: "int32" }).mul(987654321), [-67153019]],
  ["MIN and a negative number as constants", () => ints([1]).sub(-1).add(MIN), [MIN + 2]],
  ["round ties to even", () => tensor([2.5, 3.5, -2.5]).round(), [2, 4, -2]],
  ["padding comes after the op", () => F.pad(tensor([0]).exp(), [1, 1]), [0, near(1), 0]],
  ["a slice inside the padding", () => F.pad(tensor([0]).exp(), [3, 0], { value: 7 }).slice([0, 2]), [7, 7]],
  ["masked lanes do not trap", () => cat([ints([1]), trunc(ints([6]), ints([3]))]), [1, 2]],
  ["an update may read its own flip", () => twice([1, 2, 4], (a) => a.add_(a.flip([0]))), [5, 4, 5]],
  ["or its own shift", () => twice([1, 2, 4], (a) => a.copy_(a.roll(1))), [4, 1, 2]],
  ["or itself", () => twice([1, 2], (a) => a.copy_(a).mul_(a)), [1, 4]],
  ["an earlier reader keeps the earlier value", () => twice([1, 2], readThenOverwrite), [0, 0, 3, 2]],
  ["an input that folds away", () => ints([5, 6]).mul(0).add(ints([1, 2])), [1, 2]],
  ["an empty input", () => cat([tensor([]).exp(), tensor([1])]), [1]],
  ["indices past 2^31", () => arange(50000).reshape([-1, 1]).expand([50000, 50000]).flatten().narrow(0, 2.5e9 - 50001, 2), [49998, 49999]],
  ["argmax takes the first of a tie", () => tensor([1, 3, 3]).argmax(), 1],
  ["logsumexp of nothing but -Infinity", () => tensor([-Infinity, -Infinity]).logsumexp(0), -Infinity],
  ["(-2)^3 and 0^0", () => tensor([-2, 0]).pow(tensor([3, 0])), [near(-8), 1]],
  ["and with constant exponents", () => cat([tensor([-2]).pow(3), tensor([0]).pow(0)]), [-8, 1]],
  ["sines far out", () => tensor([1e5, 1e10]).sin(), [near(0.0357488), near(-0.487506)]],
  ["a cosine far out", () => tensor(1e10).cos(), near(0.87312)],
  ["sigmoid's gradient far out", () => gradient([-100], (x) => x.sigmoid()), [expect.closeTo(0, 30)]],
  ["prod's gradient with a zero", () => gradient([2, 0, 3], (x) => x.prod()).abs(), [0, near(6), 0]],
  ["max shares a tie", () => gradient([3, 3, 1], (x) => x.max()), [near(0.5), near(0.5), 0]],
  ["so does amax", () => gradient([3, 3, 1], (x) => x.amax(0)), [near(0.5), near(0.5), 0]],
  ["max with a dim does not", () => gradient([3, 3, 1], (x) => x.max(0).values), [1, 0, 0]],
  ["where hides a NaN that it does not choose", () => gradient([-1, 4], (x) => where(x.gt(0), x, NaN)), [0, 1]],
];

// WGSL may regroup, divide by a reciprocal, flush denormals, and ignore NaN and the sign of 0.
// biome-ignore format: a case a line
const onCpus = [
  ["x / x at 0", () => twice([0], (x) => x.div(x)), [NaN]],
  ["x - x at Infinity", () => twice([Infinity], (x) => x.sub(x)), [NaN]],
  ["3y / y at 0", () => twice([0], (y) => y.mul(3).div(y)), [NaN]],
  ["-0 + 0", () => tensor([-0]).add(0), [0]],
  ["0 and -0 are two constants", () => twice([1], (x) => cat([x.div(full([1], 0)), x.div(full([1], -0))])), [Infinity, -Infinity]],
  ["factors are not regrouped", () => tensor([1e-30, 0]).mul(1e30).mul(1e30), [near(1e30), 0]],
  ["a constant divisor is no reciprocal", () => cat([tensor([41]).div(41).floor(), tensor([1e-39]).div(1e-39)]), [1, 1]],
  ["a sine may be NaN", () => tensor([NaN, 1]).sin().lt(2), [false, true]],
  ["not less is not at least", () => twice([NaN], (x) => cat([x.lt(1).logicalNot(), x.ge(1)])), [true, false]],
  ["NaN is 0 as an integer", () => tensor([NaN]).to("int32"), [0]],
  ["padding hides NaN and Infinity", () => F.pad(tensor([NaN, Infinity]).mul(2), [1, 1]), [0, NaN, Infinity, 0]],
  ["(-9)^0.5", () => cat([tensor([-9]).pow(0.5), tensor([-9]).pow(tensor([0.5]))]), [NaN, NaN]],
  ["the mean of nothing", () => zeros([0, 2]).mean(0), [NaN, NaN]],
];

describe.each(isGpu ? [device] : [device, reference()])("on $name", (device) => {
  beforeAll(() => setDefaultDevice(device));

  test.each(isGpu ? everywhere : [...everywhere, ...onCpus])("%s", async (_, build, expected) => {
    expect(await build().toArray()).toEqual(expected);
  });

  test("an empty reduction writes its result over memory that was used", async () => {
    for (const [length, result] of [
      [3, zeros([0, 3]).sum(0)],
      [4, ones([2, 0]).matmul(ones([0, 2]))],
    ]) {
      const dirty = await Promise.all([1, 2, 3].map((i) => arange(length).add(i).to("float32").realize()));
      for (const used of dirty) used.dispose();
      expect(await result.data()).toEqual(new Float32Array(length));
    }
    expect(() => zeros([0]).max()).toThrow("no elements");
  });

  test.each([3, -1])("gather refuses %i", async (index) => {
    const picked = tensor([10, 20, 30]).gather(0, ints([index]));
    await expect(picked.data()).rejects.toThrow(IndexError);
  });

  test("one op on floats and then on integers is two kernels", async () => {
    const square = (x) => x.mul(x).toArray();
    expect([await square(tensor([3, 65536])), await square(ints([3, 65536]))]).toEqual([
      [9, 2 ** 32],
      [9, 0],
    ]);
  });

  test("a result that was read outlives later work", async () => {
    const earlier = await tensor([0, 1]).add(1).data();
    await tensor([7, 8]).add(1).data();
    expect([...earlier]).toEqual([1, 2]);
  });

  test("a diamond 60 deep, forward and back", async () => {
    const diamond = (x) => Array.from({ length: 60 }).reduce((sofar) => sofar.add(sofar).mul(0.5), x);
    expect([await diamond(tensor([3])).item(), await gradient([3], diamond).item()]).toEqual([3, 1]);
  });
});

describe("at size", () => {
  beforeAll(() => setDefaultDevice(device));

  test.each([4, 8, 16, 64, 256])("a width of %i, and one more and less", async (width) => {
    for (const n of [width - 1, width, width + 1]) {
      const data = pattern(n * n, n);
      const x = tensor(data, { shape: [n, n] });
      const wanted = data.map((_, i) => {
        const [row, column] = [i - (i % n), (i % n) * n];
        let sum = 1;
        for (let k = 0; k < n; k++) sum += data[row + k] * data[column + k];
        return sum;
      });
      expect(firstDifference(await x.matmul(x.transpose(0, 1)).add(1).data(), wanted)).toBe(-1);
      expect(await x.slice(0).abs().sum().item()).toBe(data.subarray(0, n).reduce((a, b) => a + Math.abs(b), 0));
    }
  });

  test("each special value is the same in every lane and in the tail", async () => {
    const length = 19;
    for (const value of isGpu ? [Infinity, -Infinity] : [NaN, Infinity, -Infinity, -0, 2 ** -140]) {
      for (let at = 0; at < length; at++) {
        const data = new Float32Array(length).fill(-1).with(at, value);
        const x = tensor(data);
        expect(await x.clamp(-2).data()).toEqual(data.map((element) => Math.max(element, -2)));
        expect(await x.max().item()).toBe(Math.max(...data));
      }
    }
  });

  test("a maximum and then a sum in one kernel", async () => {
    const data = pattern(3001).with(2999, 9);
    const total = data.reduce((sum, x) => sum + Math.exp(x - 9), 0);
    expect(await tensor(data).softmax(0).toArray()).toEqual([...data].map((x) => near(Math.exp(x - 9) / total)));
  });

  test("workgroups fit the 128 threads of WebGPU's compatibility mode", () => {
    const x = tensor(pattern(512 * 512), { shape: [512, 512] });
    const kernels = inspect(x.matmul(x).softmax(1).sum().add(x), { renderer: wgslRenderer({ maxThreads: 128 }) });
    const threads = kernels.map(({ source }) => Number(/@workgroup_size\((\d+)\)/.exec(source)[1]));
    expect(Math.max(...threads)).toBe(128);
  });

  test("20 million ones sum to 20 million", async () => {
    expect(await tensor(new Float32Array(2e7).fill(1)).sum().item()).toEqual(near(2e7, 1e-5));
  });

  test("more tensors than a function has parameters", async () => {
    const terms = Array.from({ length: 1100 }, () => tensor([1, 2]));
    expect(await terms.reduce((sum, term) => sum.add(term)).toArray()).toEqual([1100, 2200]);
  });

  test("5,000 chained sines", async () => {
    const chain = (sin, x) => Array.from({ length: 5000 }).reduce((sofar) => sin(sofar), x);
    // Each sine may be an ULP out.
    expect(await chain((x) => x.sin(), tensor([1])).item()).toEqual(near(chain(Math.sin, 1), 5000 * 2 ** -23));
  });
});
