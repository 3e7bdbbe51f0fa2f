// What custom kernels must do on every device that can write anywhere.
import { customKernel, jit, stats, tensor } from "@weft/tensor";
import { expect, test, vi } from "vitest";
import { csrMatmul, histogram, matrixMatmul, pointwise, scan, softmax, tiledMatmul } from "./kernels.js";

/** Small whole numbers, whose sums and products are exact. */
export const numbers = (length, salt = 0) =>
  Array.from({ length }, (_, i) => ((Math.imul(i + salt, 0x9e3779b1) >>> 16) % 7) - 3);

export const read = async (t) => [...(await t.data())];

const product = (a, b, rows, depth, columns) =>
  Array.from({ length: rows * columns }, (_, at) => {
    let sum = 0;
    for (let i = 0; i < depth; i++) sum += a[Math.floor(at / columns) * depth + i] * b[i * columns + (at % columns)];
    return sum;
  });

async function expectClose(got, want, tolerance = 1e-5) {
  const [a, b] = [await read(got), Array.isArray(want) ? want : await read(want)];
  expect(a.length).toBe(b.length);
  expect(a.filter((x, i) => !(Math.abs(x - b[i]) <= tolerance * Math.max(1, Math.abs(b[i]))))).toEqual([]);
}

const makerFor =
  (device) =>
  (shape, salt = 0, options = {}) =>
    tensor(
      numbers(
        shape.reduce((a, b) => a * b, 1),
        salt,
      ),
      { shape, device, ...options },
    );

export function matmulAndScanCases(device) {
  const make = makerFor(device);

  test.each([
    [8, 8, 8, "float32"],
    [13, 19, 11, "float32"],
    [3, 9, 1, "int32"],
    [9, 5, 3, "float16"],
    [2, 0, 3, "float32"],
  ])("a tiled matmul of %i by %i by %i in %s", async (rows, depth, columns, dtype) => {
    const got = tiledMatmul(make([rows, depth], 0, { dtype }), make([depth, columns], 5, { dtype }));
    expect(got.shape).toEqual([rows, columns]);
    const want = product(numbers(rows * depth), numbers(depth * columns, 5), rows, depth, columns);
    expect(await read(got)).toEqual(want);
  });

  test.each([
    [150, 64, "float32"],
    [90, 38, "int32"],
  ])("a scan by shuffles of %i elements with %i threads in %s", async (length, threads, dtype) => {
    let sum = 0;
    const want = numbers(2 * length).map((x, i) => (sum = i % length === 0 ? x : sum + x));
    expect(await read(scan(make([2, length], 0, { dtype }), threads))).toEqual(want);
  });
}

export function kernelCases(device) {
  const make = makerFor(device);

  test("loop bounds that are loaded, and vectors with a tail", async () => {
    const ints = (data) => tensor(data, { dtype: "int32", device });
    const got = csrMatmul(
      ints([0, 2, 2, 5]),
      ints([1, 3, 0, 1, 2]),
      tensor([1, 2, 3, 4, 5], { device }),
      make([4, 11]),
    );
    expect(await read(got)).toEqual(product([0, 1, 0, 2, 0, 0, 0, 0, 3, 4, 5, 0], numbers(44), 3, 4, 11));
  });

  test("two outputs and their gradients, with and without jit", async () => {
    const lossOf = ([y, lse]) =>
      y
        .mul(make([3, 37], 9))
        .sum()
        .add(lse.mul(lse).sum());
    const x = make([3, 37], 0, { requiresGrad: true });
    const want = lossOf([x.mul(2).softmax(1), x.mul(2).logsumexp(1)]);
    want.backward();
    const wanted = await read(x.grad);
    const forward = (input) => lossOf(softmax(input.mul(2)));
    const whole = jit((input) => forward(input).backward());
    for (const run of [() => forward(x).backward(), () => jit(forward)(x).backward(), () => whole(x), () => whole(x)]) {
      x.grad = null;
      run();
      await expectClose(x.grad, wanted, 1e-4);
    }
    await expectClose(forward(x), want);
  });

  test("atomics, in shared memory that is sized at launch and in an output", async () => {
    for (const bins of [7, 40]) {
      const data = numbers(100).map((x, i) => (x + 3 + i * i) % bins);
      const want = Array.from({ length: bins }, (_, bin) => data.filter((x) => x === bin).length);
      expect(await read(histogram(tensor(data, { dtype: "int32", device }), bins))).toEqual(want);
    }
  });

  test("every atomic", async () => {
    const op = customKernel({
      define(k, x) {
        const [out, winners] = [
          k.output([7], "int32", { atomic: true, fill: 6 }),
          k.output([1], "uint32", { atomic: true }),
        ];
        k.parallel(x.length, (i) => {
          for (const [at, name] of ["add", "min", "max", "and", "or", "xor"].entries()) out.atomic(name, at, x.load(i));
          k.if(out.compareExchange(6, 6, 50).eq(6), () => winners.atomic("add", 0, 1));
        });
        return [out, winners];
      },
    });
    const [out, winners] = op(tensor([3, 11, 7], { dtype: "int32", device }));
    expect([await read(out), await read(winners)]).toEqual([[27, 3, 11, 2, 15, 9, 50], [1]]);
  });

  test("ids, the other shuffles, and reductions over a subgroup", async () => {
    const op = customKernel({
      define(k, _) {
        const out = k.output([2 * 3 * 16, 8], "int32");
        const [i, j] = k.grid([2, 3], { threads: 16 });
        const { thread, lane, lanes, subgroup } = k;
        const first = subgroup.mul(lanes);
        const last = first.add(lanes).minimum(16).sub(1);
        const checks = [
          k.global,
          k.workgroup.sub(i.mul(3).add(j)).add(k.workgroups),
          first.add(lane).sub(thread),
          k.shuffle("xor", thread, 1).sub(thread.xor(1)),
          thread.lt(last).where(k.shuffle("down", thread, 1).sub(thread), 1),
          k.shuffle("index", thread, lane.and(2)).sub(first.add(lane.and(2))),
          k.subgroupReduce("max", thread).sub(last),
          k.workgroupReduce("sum", thread),
        ];
        out.store([k.global, 0], k.vector(checks));
        return out;
      },
    });
    expect(await op(make([1])).toArray()).toEqual(Array.from({ length: 96 }, (_, i) => [i, 6, 0, 0, 1, 0, 0, 120]));
  });

  test.each(["float32", "float16"])("matrices of %s", async (dtype) => {
    const got = matrixMatmul(make([8, 16], 0, { dtype }), make([16, 16], 5, { dtype }));
    expect(await read(got)).toEqual(product(numbers(128), numbers(256, 5), 8, 16, 16).map((x) => 2 * x + 1));
  });

  test("a barrier orders writes to an output, and values of every kind outlive it", async () => {
    const op = customKernel({
      define(k, x) {
        const [scratch, out] = [k.output([8], "float32"), k.output([8, 4], "float32")];
        k.grid([1], { threads: 8 });
        const [vector, flag] = [k.variable(x.load(k.thread.mul(4), { lanes: 4 })), k.variable(k.thread.lt(3))];
        scratch.store(k.thread, k.thread.cast("float32"));
        k.if(x.load(0).lt(100), () => k.barrier());
        vector.set(vector.add(scratch.load(k.thread.xor(7))));
        k.barrier();
        out.store([k.thread, 0], flag.where(vector, 9));
        return out;
      },
    });
    expect(await read(op(make([32])))).toEqual(numbers(32).map((x, i) => (i < 12 ? x + 7 - (i >> 2) : 9)));
  });

  test("printf prints once a launch, thread by thread", async () => {
    const op = customKernel({
      define(k, x) {
        const [a, b] = [k.output(x.shape, "float32"), k.output(x.shape, "float32")];
        k.parallel(x.length, (i) => {
          k.printf('%d: %5.2f "%x" 100%%\n', i, x.load(i), i.add(10));
          for (const out of [a, b]) out.store(i, x.load(i));
        });
        return [a, b];
      },
    });
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    try {
      const jitted = jit(op);
      for (const run of [op, jitted, jitted]) for (const out of run(tensor([1.5, -2], { device }))) await out.data();
      const lines = ['0:  1.50 "a" 100%', '1: -2.00 "b" 100%'];
      expect(log.mock.calls.flat()).toEqual([...lines, ...lines, ...lines]);
    } finally {
      log.mockRestore();
    }
  });

  test("sizes and numbers that are passed at launch need no new kernel", async () => {
    const scale = customKernel({
      define(k, x, factor) {
        const out = k.output(x.shape, x.dtype);
        k.parallel(x.length, (i) => out.store(i, x.load(i).mul(k.parameter(factor, "float32"))));
        return out;
      },
    });
    let compiled = 0;
    for (const length of [5, 6, 7, 70, 131]) {
      const got = await read(scale(make([length]).add(4), length / 2).add(1));
      expect(got).toEqual(numbers(length).map((x) => ((x + 4) * length) / 2 + 1));
      if (length === 6) compiled = stats(device).kernelsCompiled;
    }
    expect(stats(device).kernelsCompiled).toBe(compiled);
    expect(scale(make([0, 2]), 1).shape).toEqual([0, 2]);
    expect(await read(scale(make([0, 2]), 1))).toEqual([]);
  });
}

/** For devices that guard accesses where the reference device reports them. */
export function guardCases(device) {
  test.each([1, 4])("an access of %i lanes out of range touches no memory", async (lanes) => {
    const op = customKernel({
      define(k, x, at) {
        const [loaded, stored] = [k.output([at.length, lanes], "float32"), k.output([8], "float32", { fill: 1 })];
        const [counts, shared] = [k.output([2], "int32", { atomic: true }), k.shared([8], "float32")];
        const [i] = k.grid([at.length]);
        const [index, sevens] = [at.load(i), k.variable(7, { lanes })];
        shared.store(index, sevens);
        loaded.store([i, 0], x.load(index, { lanes }).add(shared.load(index, { lanes })));
        stored.store(index, sevens);
        counts.atomic("add", index, 1);
        return [loaded, stored, counts];
      },
    });
    const places = [-(2 ** 31), -64, -16, -4, 8, 16, 32, 48, 2 ** 30, 2 ** 31 - 1];
    const [before, x, after] = [1, 2, 3].map((value) => tensor(Array(8).fill(value), { device }));
    const [loaded, stored, counts] = op(x, tensor(places, { dtype: "int32", device }));
    expect(await read(loaded)).toEqual(Array(places.length * lanes).fill(0));
    expect(await read(counts)).toEqual([0, 0]);
    for (const [t, value] of [
      [stored, 1],
      [before, 1],
      [x, 2],
      [after, 3],
    ])
      expect(await read(t)).toEqual(Array(8).fill(value));
  });
}

export function pointwiseCases(device, widths = [1, 8]) {
  const sample = [0.5, -1.25, 3, 100.5, 0, 7.75, -20, 1e6];
  test.each([
    ["exp2", (x) => x.minimum(20).exp2(), (x) => 2 ** Math.min(x, 20)],
    ["sin", (x) => x.sin(), Math.sin],
    ["floorMod", (x) => x.cast("int32").floorMod(3), (x) => ((Math.trunc(x) % 3) + 3) % 3],
    ["bytes", (x) => x.cast("int32").cast("uint8").add(200), (x) => (Math.trunc(x) + 200) & 255],
    ["int64", (x) => x.cast("int64").shl(30).shr(29).cast("float32"), (x) => 2 * Math.trunc(x)],
    ["bool", (x) => x.gt(0.5), (x) => Number(x > 0.5)],
    ["bfloat16", (x) => x.minimum(8).cast("bfloat16").mul(2), (x) => 2 * Math.min(x, 8)],
  ])("%s, element by element", async (_, formula, plain) => {
    for (const lanes of widths)
      await expectClose(pointwise(formula, lanes)(tensor(sample, { device })), sample.map(plain));
  });
}

/** For devices whose threads can write only their own element. */
export function ownElementCases(device) {
  pointwiseCases(device, [1]);

  const x = tensor(numbers(6), { shape: [2, 3], device });
  const run = (body) =>
    customKernel({
      name: "mine",
      define(k, input) {
        const out = k.output([3, 2], "float32");
        const [i] = k.grid([3], { threads: 2 });
        body(k, input, out, i);
        return out;
      },
    })(x);

  test("runs a kernel whose threads each write theirs", async () => {
    expect(await read(pointwise((value) => value.abs().add(1))(x))).toEqual(numbers(6).map((n) => Math.abs(n) + 1));
    const transposed = run((k, input, out, i) => out.store([i, k.thread], input.load([k.thread, i])));
    expect(await read(transposed)).toEqual(await read(x.transpose(0, 1)));
  });

  test.each([
    ["shared memory", () => tiledMatmul(x, x.transpose(0, 1))],
    ["shared memory", () => scan(x)],
    ["a barrier", () => run((k) => k.barrier())],
    ["subgroups", () => run((k) => k.shuffle("xor", k.thread, 1))],
    ["a reduction across threads", () => run((k) => k.workgroupReduce("sum", k.thread))],
    ["atomics", () => run((k) => k.output([1], "int32", { atomic: true }))],
    ["several outputs", () => run((k) => k.output([1], "int32"))],
    ["printf", () => run((k) => k.printf("here"))],
    ["a store to another element", () => run((k, _, out) => out.store(k.global.xor(1), 0))],
    ["a load from an output", () => run((k, _, out) => out.load(k.global))],
  ])("refuses %s at the call", (feature, call) =>
    expect(call).toThrow(`this device cannot run a kernel with ${feature}:`),
  );

  test.each(["float16", "uint8", "int64"])("loops, masked vectors and a fill, in %s", async (dtype) => {
    const op = customKernel({
      define(k, input) {
        const out = k.output([7], input.dtype, { fill: 9 });
        const [row] = k.grid([5]);
        const total = k.variable(0, { dtype, lanes: 4 });
        k.for(row, (i) => total.set(total.add(input.load(i, { lanes: 4, mask: i.ne(1) }))));
        k.if(row.ne(2), () => out.store(row, total.at(0).add(total.at(3))));
        return out;
      },
    });
    const got = await read(op(tensor([1, 2, 3, 4, 5, 6, 7], { dtype, device })));
    expect(got.map(Number)).toEqual([0, 5, 9, 14, 25, 9, 9]);
  });
}
