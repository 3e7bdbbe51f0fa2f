import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import {
  arange,
  customKernel,
  customOp,
  DeviceError,
  DTypeError,
  dim,
  GradientError,
  grad,
  IndexError,
  inspect,
  inspectPlan,
  jit,
  manualSeed,
  noGrad,
  ones,
  profile,
  rand,
  randn,
  ShapeError,
  scan,
  shard,
  stats,
  TraceError,
  tensor,
  tune,
  whileLoop,
  withRules,
  zeros,
} from "@weft/tensor";
import { rule, UPat } from "@weft/uop";
import { describe, expect, test } from "vitest";

const ints = (data, options) => tensor(data, { dtype: "int32", ...options });
const read = (...tensors) => Promise.all(tensors.map((x) => x.toArray()));
const running = (total, x) => [total.add(x), total.add(x)];
const sums = (xs) => scan(running, zeros(xs.size().slice(1), { device: xs.device }), xs);
const halved = (x) =>
  whileLoop(
    (value) => value.gt(1),
    (value) => value.div(2),
    x,
  );

/** How much each counter of a device grows while `work` runs. */
async function growth(device, work) {
  const before = stats(device);
  await work();
  return Object.fromEntries(Object.entries(stats(device)).map(([key, count]) => [key, count - before[key]]));
}

describe("scan", () => {
  test("carries, scans and stacks trees, and calls its body once", async () => {
    let calls = 0;
    const body = ({ sum, pair: [a, b], label }, { x, flags }) => {
      calls++;
      return [
        { label, pair: [b, a.add(b)], sum: sum.add(x) },
        { both: [a, flags[0].logicalNot()], none: null },
      ];
    };
    const first = { sum: tensor(0), pair: [ints(0), ints(1)], label: "same" };
    const [last, ys] = scan(body, first, { x: tensor([1, 2, 3, 4]), flags: [tensor([true, false, false, true])] });
    expect(await read(last.sum, ...last.pair, ...ys.both)).toEqual([
      10,
      3,
      5,
      [0, 1, 1, 2],
      [false, true, true, false],
    ]);
    expect([calls, last.label, ys.none]).toEqual([1, "same", null]);
  });

  test("with no steps gives the first carry, empty rows, and their gradients", async () => {
    const [first, w] = [tensor([1, 2]), tensor([3, 4])].map((x) => x.requiresGrad_());
    const [last, ys] = scan((h, x) => [h.mul(w).add(x), h], first, zeros([0, 2]));
    expect(ys.shape).toEqual([0, 2]);
    expect(await read(last, ...grad(last.sum(), [first, w]))).toEqual([
      [1, 2],
      [1, 1],
      [0, 0],
    ]);
  });

  test("takes empty carries and rows", async () => {
    const [[none, sum], rows] = scan(
      ([e, s], x) => [[e.neg(), s.add(x).add(e.sum())], e],
      [zeros([0]), tensor(0)],
      ones([3]),
    );
    expect([none.shape, rows.shape, await sum.item(), await none.toArray()]).toEqual([[0], [3, 0], 3, []]);
  });

  test("compiles as many kernels for a long sequence as for a short one, and takes memory only for its rows", async () => {
    const at = async (length) => {
      const device = await wasm({ threads: 1 });
      const xs = await randn([length, 8], { device }).realize();
      const { kernelsCompiled, peakBytes } = await growth(device, () => sums(xs)[1].realize());
      return { kernelsCompiled, spare: peakBytes - 32 * length };
    };
    expect(await at(2000)).toEqual(await at(40));
  });

  test("stops compiling as its length, its batch and its constants change", async () => {
    const device = await wasm({ threads: 1 });
    const run = async (length, batch, rate) => {
      const [last] = scan(
        (h, x) => [h.add(x.mul(rate)), null],
        zeros([batch], { device }),
        ones([length, batch], { device }),
      );
      expect(await last.toArray()).toEqual(Array(batch).fill(length * rate));
    };
    for (const sizes of [
      [5, 3, 2],
      [7, 4, 3],
    ])
      await run(...sizes);
    const later = await growth(device, async () => {
      for (const sizes of [
        [9, 6, 4],
        [2, 2, 5],
        [300, 17, 6],
      ])
        await run(...sizes);
    });
    expect(later.kernelsCompiled).toBe(0);
  });

  test("has one trace for every length of a Dim, 0 included", async () => {
    let traces = 0;
    const dynamic = [{ 0: dim("length", { min: 0, max: 100 }), 1: dim("batch", { max: 8 }) }];
    const f = jit(
      (xs) => {
        traces++;
        return sums(xs);
      },
      { dynamic },
    );
    for (const [length, batch] of [
      [3, 2],
      [1, 1],
      [0, 3],
      [100, 8],
    ]) {
      const rows = Array.from({ length }, (_, i) => Array(batch).fill(i + 1));
      expect(await read(...f(ones([length, batch])))).toEqual([Array(batch).fill(length), rows]);
    }
    expect(traces).toBe(2);
  });

  test("sees a closed-over tensor as it is at each call of a jitted function, and reads it packed", async () => {
    const device = await wasm({ threads: 1 });
    const w = await ones([128, 128], { device }).realize();
    const f = jit((xs) =>
      scan((h, x) => [h.add(x).matmul(w.transpose(0, 1)), null], zeros([4, 128], { device }), xs)[0].mean(),
    );
    const xs = ones([2, 4, 128], { device });
    const { result, kernels } = await profile(() => f(xs));
    expect(kernels.map(({ name }) => name.split("_")[0])).toContain("pack");
    w.mul_(0.5);
    expect(await read(result, f(xs), f(xs))).toEqual([129 * 128, 65 * 64, 65 * 64]);
  });

  test("sums a weight's gradient in one product, after the loop", async () => {
    const w = randn([32, 32]).requiresGrad_();
    const { kernels } = await profile(() => {
      const [last] = scan((h, x) => [h.matmul(w).add(x).tanh(), null], ones([2, 32]), randn([10, 2, 32]));
      return grad(last.sum(), w);
    });
    expect(
      kernels.filter(({ name }) => name.endsWith("_32x32") && name.includes("matmul")).map(({ launches }) => launches),
    ).toEqual([1]);
  });

  test("adds a lookup's gradient to its table in place", async () => {
    const table = ones([100, 2]).requiresGrad_();
    const lookUp = (sum, indices) => [sum.add(table.indexSelect(0, indices).sum()), null];
    const indices = ints([0, 1, 1, 1, 2, 0]).reshape([3, 2]);
    const { result, kernels } = await profile(() => grad(scan(lookUp, tensor(0), indices)[0], table)[0]);
    expect(await result.slice([0, 4], 0).toArray()).toEqual([2, 3, 1, 0]);
    expect(kernels.filter(({ name, launches }) => launches >= 3 && /200|100/.test(name))).toEqual([]);
  });

  test.each([false, true])("sums a 16-bit gradient in float32, with createGraph %s", async (createGraph) => {
    const [scale, table] = [[1], [50, 1]].map((shape) => ones(shape, { dtype: "bfloat16", requiresGrad: true }));
    const body = (_, index) => [null, table.indexSelect(0, index).mul(scale).to("float32")];
    const [, ys] = scan(body, null, zeros([1024, 1], { dtype: "int32" }));
    const [ofScale, ofTable] = grad(ys.sum(), [scale, table], { createGraph });
    expect([ofScale.dtype.name, ofTable.dtype.name]).toEqual(["bfloat16", "bfloat16"]);
    expect(await read(ofScale, ofTable.slice([0, 2], 0))).toEqual([[1024], [1024, 0]]);
  });

  test("packs a weight that is trained, anew for each step", async () => {
    const device = await wasm({ threads: 1 });
    const w = await ones([128, 128], { device }).realize();
    const step = jit((xs) => {
      const [last] = scan((_, x) => [x.matmul(w.transpose(0, 1)), null], zeros([4, 128], { device }), xs);
      w.mul_(2);
      return last.mean();
    });
    const xs = ones([4, 4, 128], { device });
    const { result, kernels } = await profile(() => [step(xs), step(xs), step(xs)]);
    expect(await read(...result)).toEqual([128, 256, 512]);
    expect(kernels.find(({ name }) => name.startsWith("pack")).launches).toBe(3);
  });

  test("takes sizes that are equal only in the call", async () => {
    const dynamic = [{ 0: dim("n", { max: 9 }) }, { 0: dim("m", { max: 9 }) }];
    const f = jit((a, b) => grad(scan((sum, [p, q]) => [b.mul(p).add(sum).mul(q), null], a, [a, b])[0].sum(), b)[0], {
      dynamic,
    });
    expect(await f(ones([2]), ones([2]).requiresGrad_()).toArray()).toEqual([6, 8]);
    expect(() => f(ones([2]), ones([3]).requiresGrad_())).toThrow(/lengths differ/);
  });

  test("has a user's tensor rules run in its body", async () => {
    const x = UPat.var("x");
    const wrong = rule("neg-is-abs", x.neg(), ({ x }) => x.alu("ABS"));
    const device = withRules(await wasm({ threads: 1 }), { tensor: [wrong] });
    expect(await scan((_, row) => [null, row.neg()], null, tensor([1, 2], { device }))[1].toArray()).toEqual([1, 2]);
  });

  test("draws anew in each iteration, and its gradient sees the same draws", async () => {
    const noisy = (xs) => scan((_, row) => scan((c, x) => [c, x.mul(rand([]))], null, row), null, xs)[1];
    const jitted = jit(noisy);
    const xs = ones([4, 5]).requiresGrad_();
    manualSeed(1);
    const [first, second] = [noisy(xs), noisy(xs)];
    manualSeed(1);
    const drawn = await read(first, second);
    expect(new Set(drawn.flat(2)).size).toBe(40);
    expect(await read(jitted(xs), jitted(xs), ...grad(first.sum(), xs))).toEqual([...drawn, drawn[0]]);
  });

  test("fails for the first bad index of any iteration, and leaves a tensor that it would update", async () => {
    const table = tensor([10, 20, 30]);
    const lookUp = (indices) => scan((sum, i) => [sum.add(table.indexSelect(0, i)), null], zeros([1]), indices)[0];
    for (const f of [lookUp, jit(lookUp)]) {
      const total = f(ints([[0], [2], [1], [1]]));
      expect(await total.item()).toBe(80);
      const bad = f(ints([[0], [7], [9], [1]]));
      total.add_(bad);
      await expect(bad.item()).rejects.toThrow(/indexSelect.*7/);
      expect(await total.item()).toBe(80);
    }
  });

  test("may update its carry in place, which leaves the first as it was", async () => {
    const first = zeros([4, 2]);
    const [last] = scan(
      (cache, i) => [cache.indexCopy_(0, i, i.to("float32").expand([1, 2])), null],
      first,
      ints([[3], [1]]),
    );
    expect(await read(last.sum(1), first.sum())).toEqual([[0, 2, 0, 6], 0]);
  });

  test("runs a custom op, a custom kernel, a jitted function and grad in its body", async () => {
    const twice = customOp({ forward: (_, x) => x.mul(2), backward: (_, g) => g.mul(5) });
    const negated = customKernel({
      define(k, x) {
        const y = k.output(x.shape, "float32");
        k.parallel(x.length, (i) => y.store(i, x.load(i).neg()));
        return y;
      },
    });
    const square = jit((x) => x.mul(x));
    const xs = tensor([[1], [2], [3]], { requiresGrad: true });
    const body = (_, x) => {
      const leaf = x.detach().clone().requiresGrad_();
      return [null, [twice(x), grad(square(leaf).sum(), leaf)[0], negated(x.detach())]];
    };
    const [, ys] = scan(body, null, xs);
    expect((await read(...ys, ...grad(ys[0].sum(), xs))).map((each) => each.flat())).toEqual([
      [2, 4, 6],
      [2, 4, 6],
      [-1, -2, -3],
      [5, 5, 5],
    ]);
  });

  test("frees what a training step took", async () => {
    const device = await wasm({ threads: 1 });
    const [w, xs, first] = await Promise.all(
      [
        [16, 16],
        [30, 2, 16],
        [2, 16],
      ].map((shape) => randn(shape, { device }).realize()),
    );
    w.requiresGrad_();
    const { liveBytes } = await growth(device, async () => {
      const [last, ys] = scan((h, x) => [h.matmul(w).add(x).tanh(), h], first, xs);
      const loss = last.sum();
      const [gradient] = grad(loss, w);
      await gradient.realize();
      for (const each of [last, ys, loss, gradient, w, xs, first]) each.dispose();
    });
    expect(liveBytes).toBe(-4 * (256 + 30 * 32 + 32));
  });
});

describe("whileLoop", () => {
  test("may take no iterations, and nests with scan both ways", async () => {
    const [, each] = scan((_, x) => [null, halved(x)], null, tensor([0.5, 3, 40]));
    const summed = whileLoop(
      (x) => x.sum().lt(100),
      (x) => sums(x)[1],
      ones([3]),
    );
    expect(await read(each, summed)).toEqual([
      [0.5, 0.75, 0.625],
      [1, 13, 91],
    ]);
  });

  test("starts nothing until it is read, and then frees what it took", async () => {
    const device = await wasm({ threads: 1 });
    const x = await tensor(1000, { device }).realize();
    const f = jit(halved);
    expect((await growth(device, () => halved(x))).kernelsLaunched).toBe(0);
    const { liveBytes } = await growth(device, async () => {
      using result = f(x);
      expect(await result.item()).toBe(1000 / 1024);
    });
    expect(liveBytes).toBe(0);
  });

  test("sees its inputs as they were, whatever follows before it has run", async () => {
    const x = await tensor([64]).realize();
    const result = halved(x);
    const started = result.item();
    x.indexCopy_(0, ints([0]), tensor([3]));
    const second = halved(x).item();
    x.dispose();
    expect(await Promise.all([started, second])).toEqual([1, 0.75]);
  });

  test("draws anew in each iteration", async () => {
    manualSeed(3);
    const [, tries] = whileLoop(
      ([x]) => x.lt(0.99),
      ([, n]) => [rand([]), n.add(1)],
      [tensor(0), ints(0)],
    );
    expect(await tries.item()).toBeGreaterThan(1);
  });

  test("does not start from a failure, from which it might never end", async () => {
    const failed = tensor([1, 2]).indexSelect(0, ints([1]).add(5));
    const double = (start) =>
      whileLoop(
        (x) => x.lt(10),
        (x) => x.mul(2),
        start,
      );
    for (const f of [double, jit(double)]) await expect(f(failed).item()).rejects.toThrow(IndexError);
  });

  test("does not start if work that is done before it fails, or its first condition", async () => {
    const [table, index] = [tensor([0, 0]), ints([7])];
    const inBody = (first) =>
      whileLoop(
        (x) => x.lt(5),
        (x) => x.add(table.indexSelect(0, index)),
        first,
      );
    const inCondition = (first) =>
      whileLoop(
        (i) => table.indexSelect(0, i).ge(0),
        (i) => i.sub(1),
        first,
      );
    for (const f of [inBody, jit(inBody)]) await expect(f(zeros([1])).item()).rejects.toThrow(IndexError);
    for (const f of [inCondition, jit(inCondition)]) await expect(f(index).item()).rejects.toThrow(IndexError);
  });

  test("does not start from a failure in a loop around it, or before that", async () => {
    // A bad index reads 0, so these would never end.
    const table = tensor([1, 2]);
    const lookUp = (index) => table.indexSelect(0, index);
    const climb = (step) =>
      whileLoop(
        (x) => x.lt(5),
        (x) => x.add(step),
        zeros([1]),
      );
    const climbs = (steps) => scan((_, step) => [null, climb(step)], null, steps)[1];
    const programs = [
      (indices) => scan((_, index) => [null, climb(lookUp(index))], null, indices.reshape([2, 1]))[1],
      (indices) => climbs(lookUp(indices)),
      (indices) =>
        scan((_, index) => [null, climbs(lookUp(index).expand([2])).mean()], null, indices.reshape([2, 1]))[1],
      // The failure reaches the inner loop in the iteration after.
      (indices) => scan((step, index) => [lookUp(index), climb(step)], ones([1]), indices.flip([0]).reshape([2, 1]))[1],
      (indices) =>
        whileLoop(
          ([i]) => i.lt(2),
          ([i, total]) => [i.add(1), total.add(climb(lookUp(indices.indexSelect(0, i))))],
          [ints([0]), zeros([1])],
        )[1],
    ];
    for (const f of programs.flatMap((program) => [program, jit(program)])) {
      expect(
        await f(ints([0, 1]))
          .sum()
          .item(),
      ).toBe(11);
      await expect(f(ints([0, 7])).data()).rejects.toThrow(IndexError);
    }
  });

  test("fails for nothing in a body that it never enters, as a scan of no rows does not", async () => {
    const table = tensor([10, 20]);
    const addLast = (total, n) => total.add(table.indexSelect(0, n.sub(1)));
    const counted = (n) =>
      whileLoop(
        ([i]) => i.lt(n),
        ([i, total]) => [i.add(1), addLast(total, n)],
        [ints([0]), ones([1])],
      )[1];
    const scanned = jit((n, rows) => scan((total) => [addLast(total, n), null], ones([1]), zeros([rows]))[0], {
      dynamic: [null, dim("rows", { min: 0, max: 9 })],
    });
    for (const f of [(n) => counted(n), jit((n) => counted(n)), scanned]) {
      expect(await f(ints([2]), 2).item()).toBe(41);
      expect(await f(ints([0]), 0).item()).toBe(1);
      await expect(f(ints([3]), 3).item()).rejects.toThrow(IndexError);
    }
  });

  test("fails its results, and no others, if the device fails on the way", async () => {
    const base = await wasm({ threads: 1 });
    let runs = 0;
    const runtime = Object.create(null);
    for (const key of ["alloc", "free", "write", "read", "compile"])
      runtime[key] = base.runtime[key].bind(base.runtime);
    runtime.maxBufferBytes = base.runtime.maxBufferBytes;
    runtime.run = (launches) => {
      if (--runs === 0) throw new DeviceError("the fifth run");
      base.runtime.run(launches);
    };
    const device = { ...base, runtime };
    const x = await tensor(1000, { device }).realize();
    const f = jit(halved);
    runs = 5;
    const { liveBytes } = await growth(device, async () => {
      using result = f(x);
      await expect(result.item()).rejects.toThrow("the fifth run");
    });
    expect([liveBytes, await f(x).item()]).toEqual([0, 1000 / 1024]);
  });

  test("refuses a gradient", async () => {
    const x = tensor(8, { requiresGrad: true });
    expect(() => halved(x).backward()).toThrow(GradientError);
    expect(noGrad(() => halved(x)).requiresGrad).toBe(false);
  });
});

describe("tools", () => {
  test("profile counts each iteration's launches, on a device that must be waited for too", async () => {
    const base = await reference();
    const waited = {
      ...base,
      runtime: new Proxy(base.runtime, {
        get: (own, key) => (key === "finish" ? async () => {} : (own[key]?.bind?.(own) ?? own[key])),
      }),
    };
    for (const device of [base, waited]) {
      const { result, kernels } = await profile(() => [sums(ones([7], { device }))[0], halved(tensor(32, { device }))]);
      expect(await read(...result)).toEqual([7, 1]);
      const found = (word) =>
        kernels.filter(({ name }) => name.startsWith(word)).map(({ launches, ops }) => [launches, ops]);
      expect([found("add"), found("div")]).toEqual([[[7, ["scan"]]], [[5, ["whileLoop"]]]]);
    }
  });

  test("tune finds the kernels of a body, and leaves the results right", async () => {
    const device = await wasm({ threads: 1 });
    const w = await ones([16, 16], { device }).realize();
    const f = jit((xs) => scan((h, x) => [h.add(x).matmul(w), h], zeros([8, 16], { device }), xs)[1]);
    const xs = await ones([3, 8, 16], { device }).realize();
    const { kernels } = await tune(() => f(xs), { budgetMs: 200 });
    expect(kernels[0].name).toMatch(/matmul/);
    expect(await f(xs).mean([1, 2]).toArray()).toEqual([0, 16, 272]);
  });

  test("inspect shows a body once, and inspectPlan writes a scan out", () => {
    const [short, long] = [2, 9].map((length) => sums(ones([length, 4]))[1]);
    expect(inspect(long)).toHaveLength(inspect(short).length);
    expect(inspectPlan(long).launches.length - inspectPlan(short).launches.length).toBe(7);
    expect(() => inspectPlan(halved(tensor(3)))).toThrow(/whileLoop/);
  });

  test("loops run on a mesh", async () => {
    const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
    const xs = shard(arange(8, { dtype: "float32" }).reshape([4, 2]), devices, { dim: 1 }).requiresGrad_();
    const [last, rows] = sums(xs);
    const results = await read(last, ...grad(rows.sum(), xs), halved(last.detach().sum()));
    expect(results).toEqual([
      [12, 16],
      [
        [4, 4],
        [3, 3],
        [2, 2],
        [1, 1],
      ],
      28 / 32,
    ]);
  });
});

describe("a mistake is named", () => {
  const [x, xs] = [zeros([2]), zeros([3, 2])];
  const weight = zeros([2], { requiresGrad: true });
  const giving = (next) => () => scan((carry) => [next(carry), null], { h: [x] }, xs);
  const doing = (deed) => () => scan((carry, row) => [deed(row) && carry, null], x, xs);
  const escaped = () => {
    let kept = x;
    doing((row) => (kept = row))();
    return kept.neg();
  };

  // biome-ignore format: a case a line
  test.each([
    [ShapeError, "carry.h[0] starts as a float32 tensor of shape [2], but the body gives a float32 tensor of shape []", giving(({ h }) => ({ h: [h[0].sum()] }))],
    [DTypeError, "its dtype must stay the same", giving(({ h }) => ({ h: [h[0].to("int32")] }))],
    [TypeError, "carry.h starts as an array of 1, but the body gives an array of 2", giving(({ h }) => ({ h: [h[0], h[0]] }))],
    [TypeError, "an object with the keys g", giving(({ h }) => ({ g: h }))],
    [TypeError, "carry starts as 0, but the body gives 1", () => scan((n) => [n + 1, null], 0, xs)],
    [TypeError, "must return [carry, y]", () => scan((carry) => carry, x, xs)],
    [TypeError, "must be synchronous", () => scan(async (carry) => [carry, null], x, xs)],
    [TypeError, "the body must be a function", () => scan(x, x, xs)],
    [TypeError, "xs must hold a tensor", () => scan(running, x, [1, 2])],
    [ShapeError, "no dimension to go along", () => scan(running, x, tensor(1))],
    [ShapeError, "whose lengths differ", () => scan(running, x, [xs, x])],
    [TraceError, "updates a float32 tensor of shape [2] from outside it in place", doing((row) => x.add_(row))],
    [TraceError, "uses the grad of a tensor from outside", doing((row) => row.mul(weight).sum().backward())],
    [TraceError, "item: the body of scan is traced without values", doing((row) => row.sum().item())],
    [TraceError, "made inside the body of scan and escaped", escaped],
    [TypeError, "a bool tensor of one element", () => whileLoop((value) => value.lt(1), (value) => value, x)],
    [TypeError, "a bool tensor of one element, but gave true", () => whileLoop(() => true, (value) => value, x)],
    [ShapeError, "whileLoop: state starts as", () => whileLoop((value) => value.sum().lt(1), () => xs, x)],
  ])("case %#", async (type, message, call) => {
    expect(call).toThrow(type);
    expect(call).toThrow(message);
    expect(await x.toArray()).toEqual([0, 0]);
  });

  test("a move between devices", async () => {
    const other = await reference();
    expect(() => scan((c, row) => [c, row.to(other).neg().to(x.device)], x, xs)).toThrow(
      /moves a tensor to another device/,
    );
  });
});
