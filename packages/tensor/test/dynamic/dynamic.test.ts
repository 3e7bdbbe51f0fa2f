import { wasm } from "@weft/runtime-wasm";
import {
  arange,
  cat,
  customKernel,
  customOp,
  Dim,
  DTypeError,
  dim,
  full,
  grad,
  IndexError,
  jit,
  linspace,
  manualSeed,
  noGrad,
  ones,
  rand,
  randint,
  ShapeError,
  shard,
  stats,
  TraceError,
  tensor,
  zeros,
} from "@weft/tensor";
import { guardedRelation, guardedSize, sizeMin } from "@weft/tensor/extend";
import { describe, expect, test, vi } from "vitest";
import { effort } from "../../../../tools/repo/src/effort.mjs";
import { failing } from "../support/failing.js";
import { checkDynamicProgram } from "./random-programs.js";

const n = dim("n", { max: 64 });
const m = dim("m", { max: 64 });
const values = (x) => x.toArray();
const count = (length, options) =>
  tensor(
    Array.from({ length }, (_, i) => i),
    options,
  );

function counted(fn, dynamic) {
  const traced = vi.fn(fn);
  return [jit(traced, { dynamic }), () => traced.mock.calls.length];
}

describe("a Dim", () => {
  test.each([
    ["a product divides again", n.mul(8).floorDiv(8), n],
    ["also by a Dim", n.mul(m).add(m).floorDiv(m), n.add(1)],
    ["sums have one form", n.add(m).add(1), m.add(1).add(n)],
    ["products too", n.add(1).mul(n.sub(1)), n.mul(n).sub(1)],
    ["quotients merge", n.floorDiv(2).floorDiv(2), n.floorDiv(4)],
    ["limits decide a minimum", sizeMin(n, 64), n],
    ["one name with the same limits is one Dim", dim("n", { min: 1, max: 64 }), n],
  ])("%s", (_, size, goal) => expect(size).toBe(goal));

  test("it has limits and a name", () => {
    expect([n.mul(2).sub(1).min, n.mul(2).sub(1).max, `${n.mul(2).sub(1)}`]).toEqual([1, 127, "n * 2 - 1"]);
  });

  test.each([
    [() => dim("n"), /max of n must be a whole number/],
    [() => dim("n", { min: 5, max: 4 }), /max of n must be at least 5/],
    [() => dim("n", { min: -1, max: 4 }), /min of n must be at least 0/],
    [() => dim("n", { max: 2 ** 31 }), /below 2\^31/],
    [() => dim("#1", { max: 4 }), /begins with a letter/],
    [() => n.mul(0.5), /Dim.mul: expected a whole number/],
    [() => n.floorDiv(m.sub(1)), /must be positive, but m - 1 can be 0/],
    [() => n + 1, /size n is dynamic, so operators/],
    [() => zeros([n]), /zeros: the Dim n has a value only inside a jitted function/],
    [() => ones([1]).mul(n), /mul: the Dim n has a value only inside/],
    [() => jit((x) => x.add(m), { dynamic: [[n]] })(ones([2])), /add: the Dim m has a value only inside/],
    [() => jit((x) => x, { dynamic: { 0: n } }), /dynamic must be an array/],
    [() => jit((x) => x, { dynamic: [{ 0: "n" }] }), /dynamic\[0\]\[0\] must be a Dim/],
    [() => jit((x) => x, { dynamic: [[n, dim("n", { max: 3 })]] }), /different limits are named n/],
    [() => jit((x) => x, { dynamic: [n] })(ones([2])), /argument 0 must be a whole number.*name the axis/],
    [() => jit((x) => x, { dynamic: [n] })(1.5), /argument 0 must be a whole number, but is 1.5/],
    [() => jit((x) => x, { dynamic: [[n]] })(3), /argument 0 must be a tensor/],
    [() => jit((x) => x, { dynamic: [{ 1: n }] })(ones([2])), /has no dim 1 to be n/],
    [() => jit((x) => x, { dynamic: [[n.floorDiv(2)]] })(ones([2])), /does not tell n/],
  ])("%s is refused", (attempt, message) => expect(attempt).toThrow(message));
});

describe("arguments", () => {
  test("one trace and one set of kernels serve every size and number", async () => {
    const device = await wasm({ threads: 1 });
    const [f, traces] = counted(
      (x, k) =>
        x
          .reshape([x.size(0), x.size(1), 2, -1])
          .narrow(1, 0, k)
          .sum([1, 3])
          .div(k),
      [{ 1: n }, m],
    );
    const compiled = [];
    for (const [length, k] of [
      [5, 3],
      [1, 1],
      [64, 64],
      [9, 1],
    ]) {
      expect(
        await values(f(tensor(new Float32Array(length * 6).fill(2), { shape: [1, length, 6], device }), k)),
      ).toEqual([[6, 6]]);
      compiled.push(stats(device).kernelsCompiled);
    }
    expect([traces(), new Set(compiled).size]).toEqual([2, 1]);
  });

  test("a size outside its limits names the Dim, before anything is traced or changed", () => {
    const [f, traces] = counted((x) => x, [{ [-1]: n }]);
    expect(() => f(ones([2, 65]))).toThrow(
      new RangeError("jit: dim 1 of argument 0 is 65, but the Dim n is from 1 to 64"),
    );
    expect(() => f(ones([2, 0]))).toThrow(/is 0, but the Dim n/);
    expect(traces()).toBe(0);
  });

  test("two arguments that share a Dim must agree", () => {
    const f = jit((x, { y }) => x.add(y), { dynamic: [[n], { y: [n] }] });
    const message = "jit: dim 0 of argument 1.y is 3, but must be n, and n is 2 by dim 0 of argument 0";
    expect(() => f(ones([2]), { y: ones([3]) })).toThrow(new ShapeError(message));
  });

  test("entries nest as the arguments do, may be formulas, and skip what is left out", async () => {
    const [f, traces] = counted(
      ([a, b], { at }, mask) => [cat([a, b]).select(0, at), mask?.sum()],
      [[[n.mul(2).add(1)], [n.mul(3)]], { at: m }, [n]],
    );
    expect(await values(f([count(3), count(3)], { at: 4 })[0])).toBe(1);
    expect(await values(f([count(7), count(9)], { at: 6 })[0])).toBe(6);
    expect(await values(f([count(5), count(6)], { at: 10 })[0])).toBe(5);
    expect(traces()).toBe(2);
    expect(() => f([count(4), count(3)], { at: 1 })).toThrow(/argument 0\[0\] is 4, but must be n \* 2 \+ 1/);
    expect(() => f([count(5), count(6)], { at: 1 }, ones([3]))).toThrow(ShapeError);
  });

  test("a size that nobody declared may still change", async () => {
    const f = jit((x) => cat([x, x.slice([1])]).sum(0), { dynamic: [[n]] });
    for (const [rows, columns] of [
      [3, 4],
      [5, 6],
      [2, 9],
      [1, 7],
      [4, 4],
    ]) {
      expect(await values(f(ones([rows, columns])))).toEqual(Array(columns).fill(2 * rows - 1));
    }
  });

  test("a Dim whose limits meet is a fixed size", async () => {
    const f = jit((x) => x.add(count(2)), { dynamic: [[dim("one", { max: 1 })]] });
    expect(await values(f(ones([1])))).toEqual([1, 2]);
  });

  test("sizes that are equal only in value join, and gradients go back to each", async () => {
    const f = jit((x, y) => x.reshape([-1, 2]).flatten().mul(y), { dynamic: [[n], [m]] });
    const [x, y] = [count(4, { requiresGrad: true }), full([4], 3, { requiresGrad: true })];
    f(x, y).sum().backward();
    expect([await values(x.grad), await values(y.grad)]).toEqual([
      [3, 3, 3, 3],
      [0, 1, 2, 3],
    ]);
    jit(
      (a, b) => {
        a.grad = b;
      },
      { dynamic: [[n], [m]] },
    )(x, ones([4]));
    expect(await values(x.grad)).toEqual([1, 1, 1, 1]);
  });

  test("a tensor may be given twice, but not also be closed over", async () => {
    const x = count(3);
    expect(await values(jit((a, b) => a.add(b).add(m), { dynamic: [[n], [m]] })(x, x))).toEqual([3, 5, 7]);
    expect(() => jit((a) => a.add(x), { dynamic: [[n]] })(x)).toThrow(/also reaches it in another way/);
  });
});

describe("inside the function", () => {
  const inside = (fn, x = ones([3, 2])) => jit(fn, { dynamic: [[n]] })(x);

  test("size gives a Dim, and shape only what is fixed", () => {
    const seen = [];
    inside((x) => seen.push(x.size(0), x.size(-1), x.size(), x.shape[1], x.shape.length, `${x}`));
    expect(seen).toEqual([n, 2, [n, 2], 2, 2, "float32 tensor of shape [n, 2]"]);
    expect(seen[0]).toBeInstanceOf(Dim);
    expect([ones([3, 2]).size(0), ones([3, 2]).size()]).toEqual([3, [3, 2]]);
    for (const read of [(x) => x.shape[0], (x) => [...x.shape], (x) => x.numel()]) {
      expect(() => inside(read)).toThrow(TraceError);
      expect(() => inside(read)).toThrow(/use size\(0\)/);
    }
    expect(inside((x) => zeros(x.shape)).shape).toEqual([3, 2]);
  });

  test("results and fields give numbers", () => {
    const state = { rows: 0, shape: [], log: new Map() };
    const f = jit(
      (x, own) => {
        own.rows = x.size(0);
        own.shape = x.shape;
        own.log.set("twice", x.size(0).mul(2));
        return { sizes: x.size(), more: x.size(0).add(1) };
      },
      { dynamic: [[n]] },
    );
    for (const rows of [3, 5, 1, 8]) {
      expect(f(ones([rows, 2]), state)).toEqual({ sizes: [rows, 2], more: rows + 1 });
      expect(state).toEqual({ rows, shape: [rows, 2], log: new Map([["twice", 2 * rows]]) });
    }
  });

  test.each([
    ["an operand", (k) => count(3, { dtype: "int32" }).mul(k).clamp(null, k).add(count(3).lt(k))],
    ["a fill", (k) => full([2], k)],
    [
      "data",
      (k) =>
        tensor(
          [
            [1, k],
            [k, 4],
          ],
          { dtype: "int32" },
        ),
    ],
    ["an end of a range", (k) => arange(k, 20, { step: 3 })],
    ["one of a range that falls", (k) => arange(k, -2, { step: -2, dtype: "float32" })],
    ["a count of steps", (k) => linspace(0, 1, k)],
    ["a count to keep", (k) => count(9).topk(k).values],
    ["a count of draws", (k) => cat([rand([k]), randint(9, [k])])],
  ])("a Dim can be %s", async (_, fn) => {
    const f = jit(fn, { dynamic: [dim("k", { max: 9 })] });
    for (const k of [5, 1, 9, 2]) {
      const results = [f, fn].map((each) => {
        manualSeed(k);
        return each(k);
      });
      expect([results[0].dtype, await values(results[0])]).toEqual([results[1].dtype, await values(results[1])]);
    }
  });

  test.each([
    ["a narrow that does not fit", (x) => x.narrow(0, 2, 3), IndexError, /^narrow: .*\(in this call n is 4\)/, 4],
    ["a reshape that leaves some over", (x) => x.reshape([-1, 3]), ShapeError, /^reshape: \[-1, 3\]/, 4],
    ["a size that differs from a fixed one", (x) => x.add(ones([6])), ShapeError, /^add: cannot broadcast/, 4],
    ["a size of 1 that would broadcast", (x) => x.add(ones([6])), TraceError, /never broadcasts/, 1],
    ["a size of 1 that would be dropped", (x) => x.squeeze(), TraceError, /^squeeze: /, 1],
    ["fewer chunks", (x) => x.chunk(3), TraceError, /^chunk: /, 4],
    [
      "a size that the dtype cannot hold",
      (x) => full([1], x.size(0).mul(8), { dtype: "int8" }),
      DTypeError,
      /int8 cannot hold/,
      16,
    ],
  ])("each call is checked for %s, and then changes nothing", async (_, fn, type, message, bad) => {
    const calls = zeros([]);
    const [f, traces] = counted((x) => [calls.add_(1), fn(x)], [[n]]);
    expect(() => f(ones([bad]))).toThrow(type);
    f(ones([6]));
    expect(() => f(ones([bad]))).toThrow(message);
    f(ones([6]));
    expect([await calls.item(), traces()]).toEqual([2, 2]);
  });

  test("what no trace can follow is refused by name", () => {
    const copy = customKernel({ name: "copy", define: (k, x) => k.output(x.dtype, x.shape) });
    expect(() => inside(copy)).toThrow(/^copy: a custom kernel is written for fixed sizes/);
    expect(() => inside((x) => shard(x, [x.device], { dim: 0 }))).toThrow(/^shard: .* dynamic size/);
    expect(() => inside((x) => x.split(2))).toThrow(/^split: the number of parts/);
    expect(() => inside((x) => x.sum(x.size(0)))).toThrow(/^sum: dim must be a fixed number/);
    expect(() => inside((x) => x.narrow(0, 0, 65))).toThrow(IndexError);
  });

  test("a guard traces again when its answer changes", async () => {
    const [f, traces] = counted((x) => (guardedRelation(x.size(0), "<", 4) ? x.sum() : x.mean()), [[n]]);
    expect(await Promise.all([2, 3, 8, 1, 9, 10].map((size) => f(ones([size])).item()))).toEqual([2, 3, 1, 1, 1, 1]);
    expect(traces()).toBe(4);
    const root = jit((x) => Math.sqrt(guardedSize(x.size(0))), { dynamic: [[n]] });
    expect([4, 9, 4].map((size) => root(ones([size])))).toEqual([2, 3, 2]);
  });

  test("indices and integer sums are checked against each call's size", async () => {
    const pick = jit((x, at) => x.indexSelect(0, at), { dynamic: [[n]] });
    const at = tensor([4], { dtype: "int32" });
    expect(await values(pick(count(5), at))).toEqual([4]);
    await expect(pick(count(4), at).data()).rejects.toThrow(/shape \[n\]; found 4 \(in this call n is 4\)/);
    const total = jit((k) => full([k], 2 ** 29, { dtype: "int32" }).sum(), { dynamic: [n] });
    expect(await total(3).item()).toBe(3 * 2 ** 29);
    await expect(total(4).item()).rejects.toThrow(/does not fit int32/);
  });

  test("a size may be 0 if its Dim says so", async () => {
    const [f, traces] = counted(
      (past, x) => [cat([past, x]).cumsum(0), past.sum(), past.var()],
      [[dim("past", { min: 0, max: 9 })]],
    );
    for (const size of [0, 3, 0, 2]) {
      const [joined, total, spread] = await Promise.all(f(ones([size]), ones([1])).map(values));
      expect([joined.length, joined.at(-1), total, spread]).toEqual([size + 1, size + 1, size, size ? 0 : NaN]);
    }
    expect(traces()).toBe(2);
  });

  test("all the calls in which one Dim is 0 share their kernels", async () => {
    const device = await wasm({ threads: 1 });
    const f = jit((past, x) => cat([past, x]).sum().add(past.sum()), {
      dynamic: [[dim("past", { min: 0, max: 9 })], [n]],
    });
    const compiled = [];
    for (const [past, size] of [
      [0, 3],
      [3, 1],
      [0, 1],
      [0, 40],
      [9, 2],
    ]) {
      const [a, b] = [past, size].map((length) => tensor(Array(length).fill(1), { device }));
      expect(await f(a, b).item()).toBe(2 * past + size);
      compiled.push(stats(device).kernelsCompiled);
    }
    expect(compiled.at(-1)).toBe(compiled[1]);
  });

  test("a nested function keeps its limits, and its Dims stand for the sizes that it is given", async () => {
    const k = dim("k", { max: 4 });
    const inner = jit((x, { by }) => [x.add(arange(k)).mul(by.add(1)), by], { dynamic: [[k], { by: m }] });
    const fn = (x) => inner(x.slice([1]), { by: 2 });
    for (const outer of [jit(fn), jit(fn, { dynamic: [[n]] })]) {
      const [y, by] = outer(ones([4]));
      expect([await values(y), by]).toEqual([[3, 6, 9], 2]);
      expect(() => outer(ones([6]))).toThrow(/the Dim k is from 1 to 4/);
    }
  });
});

describe("state and gradients", () => {
  test("a cache is written in place at a dynamic position, and read at the cost of what is filled", async () => {
    const base = await wasm({ threads: 1 });
    let work = 0;
    const run = (launches) => {
      for (const launch of launches) work += launch.work;
      base.runtime.run(launches);
    };
    const runtime = new Proxy(base.runtime, {
      get: (target, key) => (key === "run" ? run : (target[key]?.bind?.(target) ?? target[key])),
    });
    const device = { ...base, runtime };
    const cache = await tensor(new Float32Array(2 * 4096 * 8), { shape: [1, 2, 4096, 8], device }).realize();
    const position = dim("position", { min: 0, max: 4095 });
    const [decode, traces] = counted(
      (x, at) => {
        cache.indexCopy_(2, arange(at, at.add(1), { device }), x);
        const filled = cache.narrow(2, 0, at.add(1));
        return x.mul(0).matmul(filled.transpose(2, 3)).softmax(-1).matmul(filled).mul(at.add(1));
      },
      [null, position],
    );
    const token = tensor(Array(16).fill(1), { shape: [1, 2, 1, 8], device });
    const costs = [];
    const compiled = new Set();
    for (const [i, at] of [0, 1, 255, 1023, 4095].entries()) {
      work = 0;
      expect((await decode(token, at).data())[0]).toBeCloseTo(i + 1, 4);
      costs.push(work);
      compiled.add(stats(device).kernelsCompiled);
    }
    expect([traces(), compiled.size]).toEqual([2, 1]);
    expect(costs[3] / costs[2]).toBeCloseTo(4, 0);
    expect(costs[4] / costs[3]).toBeCloseTo(4, 0);
    expect(stats(device).peakBytes).toBeLessThan(1.5 * cache.numel() * 4);
  });

  test("an argument is updated in place, and its gradient adds up, at any size", async () => {
    const [f, traces] = counted(
      (x) => {
        x.square().sum().backward();
        noGrad(() => x.add_(1));
      },
      [[n]],
    );
    for (const size of [2, 5, 1, 3]) {
      const x = count(size, { requiresGrad: true });
      f(x);
      f(x);
      expect([await values(x), await values(x.grad)]).toEqual([
        await values(count(size).add(2)),
        await values(count(size).mul(4).add(2)),
      ]);
    }
    // Two for a tensor with no gradient yet, and two for one with.
    expect(traces()).toBe(4);
  });

  test("gradients flow through calls of several sizes at once, with one set of kernels", async () => {
    const device = await wasm({ threads: 1 });
    const w = tensor([2], { device, requiresGrad: true });
    const f = jit((x) => x.mul(w).square().mean(), { dynamic: [[n]] });
    const compiled = new Set();
    for (const [a, b] of [
      [2, 4],
      [1, 8],
      [16, 2],
    ]) {
      w.grad = null;
      f(tensor(Array(a).fill(1), { device }))
        .add(f(tensor(Array(b).fill(3), { device })))
        .backward();
      expect(await values(w.grad)).toEqual([4 + 36]);
      compiled.add(stats(device).kernelsCompiled);
    }
    expect(compiled.size).toBe(1);
  });

  test("a gradient through a call is differentiated again, also through a custom op", async () => {
    const cube = customOp({
      forward(context, x) {
        context.saveForBackward(x);
        return x.pow(3);
      },
      backward: ({ savedTensors: [x] }, g) => g.mul(x.square()).mul(3),
    });
    const f = jit((x) => cube(x).mul(x.size(0)), { dynamic: [[n]] });
    for (const size of [3, 1, 4]) {
      const x = count(size, { requiresGrad: true });
      const [first] = grad(f(x).sum(), x, { createGraph: true });
      expect(await values(grad(first.sum(), x)[0])).toEqual(await values(count(size).mul(6 * size)));
    }
  });

  test("calls hold no memory once their results are disposed", async () => {
    const device = await wasm({ threads: 1 });
    const w = await tensor([2], { device, requiresGrad: true }).realize();
    const f = jit((x) => x.mul(w).cumsum(0).sum(), { dynamic: [[n]] });
    const live = new Set();
    for (const size of [3, 9, 1, 40, 7]) {
      const x = count(size, { device });
      const y = f(x);
      const [g] = grad(y, w);
      await g.data();
      for (const each of [x, y, g]) each.dispose();
      live.add(stats(device).liveBytes);
    }
    expect(live.size).toBe(1);
  });

  test("a call that the device refuses changes nothing, and its results can be read later", async () => {
    const { device, state } = failing(await wasm({ threads: 1 }));
    const total = await zeros([], { device }).realize();
    const step = jit((x) => total.add_(x.slice([1]).mul(x.size(0)).sum()).clone(), { dynamic: [[n]] });
    const pure = jit((x) => cat([x.slice([1]), arange(x.size(0), { device })]).mul(x.size(0)), { dynamic: [[n]] });
    const x = count(3, { device });
    state.compiles = false;
    await expect(step(x).item()).rejects.toThrow("no compiler");
    const later = pure(x);
    state.compiles = true;
    expect([await total.item(), await values(later), await step(x).item()]).toEqual([0, [3, 6, 0, 3, 6], 9]);
  });

  test("work moves between devices, and runs on a mesh", async () => {
    const [a, b] = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
    const moved = jit((x) => x.add(1).to(b).cumsum(0).to(a), { dynamic: [[n]] });
    const [split, traces] = counted((x) => x.mul(x.size(0)).sum(), [[n]]);
    const inside = jit((x) => shard(x, [a, b], { dim: 1 }).sum(), { dynamic: [[n]] });
    for (const size of [3, 1, 6]) {
      expect(await inside(ones([size, 3])).item()).toBe(3 * size);
      expect((await values(moved(zeros([size], { device: a })))).at(-1)).toBe(size);
      expect(await split(shard(ones([size]), [a, b], { dim: 0 })).item()).toBe(size * size);
    }
    expect(traces()).toBe(2);
  });
});

test(
  "random programs give what they give without jit",
  async () => {
    const [device, plain] = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
    const runs = Number(process.env.WEFT_RUNS ?? effort(3, 500));
    let agreed = 0;
    for (let seed = 1; seed <= runs; seed++) agreed += await checkDynamicProgram(seed, device, plain);
    expect(agreed).toBeGreaterThan(2 * runs);
  },
  effort(120_000, 1_800_000),
);
