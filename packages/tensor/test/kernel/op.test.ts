import { reference } from "@weft/codegen";
import { mlirRenderer } from "@weft/codegen/mlir";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { wasm } from "@weft/runtime-wasm";
import { customKernel, grad, inspect, jit, scan as scanOver, stats, tensor, zeros } from "@weft/tensor";
import { uncheckedKernel } from "@weft/tensor/extend";
import { expect, test, vi } from "vitest";
import { numbers, read } from "./cases.js";
import { histogram, pointwise, scan, softmax, tiledMatmul } from "./kernels.js";

const double = pointwise((x) => x.mul(2));

test("a kernel with no barrier is one plain loop body on a CPU, with no guard that is not needed", () => {
  expect(inspect(double(tensor([1, 2, 3])))).toEqual([
    {
      name: "pointwise",
      source: `kernel pointwise(in0: float32[], out out0: float32[]) {
  grid group0: int32
  out0[group0] = in0[group0] * 2.0
}`,
    },
  ]);
});

test("only a trusted kernel goes without a guard on a loaded index", () => {
  const define = (k, x, at) => {
    const out = k.output(at.shape, x.dtype);
    k.parallel(at.length, (i) => out.store(i, x.load(at.load(i))));
    return out;
  };
  const sourceOf = (make) => inspect(make({ define })(tensor([1, 2]), tensor([1], { dtype: "int32" })))[0].source;
  expect(sourceOf(customKernel)).toContain("in0_length");
  expect(sourceOf(uncheckedKernel)).not.toContain("in0_length");
});

test.each([
  ["a condition", (k, out, i) => k.if(i.lt(3), () => out.store(i, 1))],
  ["a mask", (_, out, i) => out.store(i, 1, { mask: i.lt(3) })],
  ["another index", (_, out, i) => out.store(i.minimum(2), 1)],
])("what %s leaves unwritten is 0, and not an earlier tensor's value", async (_, write) => {
  const device = await wasm({ threads: 1 });
  const x = tensor(Array(6).fill(7), { device });
  const earlier = x.mul(2);
  await earlier.data();
  earlier.dispose();
  const define = (k) => {
    const out = k.output([6], "float32");
    k.parallel(6, (i) => write(k, out, i));
    return out;
  };
  expect([...(await customKernel({ define })(x).data())]).toEqual([1, 1, 1, 0, 0, 0]);
});

test("a 64-bit index past 2^32 is out of range, and does not wrap round to an element", async () => {
  const define = (k, x, at) => {
    const out = k.output(at.shape, x.dtype);
    k.parallel(at.length, (i) => out.store(i, x.load(at.load(i))));
    return out;
  };
  const taken = customKernel({ define })(tensor([5, 6]), tensor([1n, 2n ** 32n + 1n], { dtype: "int64" }));
  expect([...(await taken.data())]).toEqual([6, 0]);
});

test("inspect defines a kernel again for another renderer", () => {
  const x = tensor(numbers(6), { shape: [2, 3] });
  expect(inspect(scan(x), { renderer: wgslRenderer() }).at(-1).source).toContain("workgroupBarrier();");
  const talk = pointwise((value, k) => {
    k.printf("%f", value);
    return value;
  });
  const mlir = (t) => inspect(t, { renderer: mlirRenderer() }).at(-1).source;
  expect(mlir(talk(x))).toContain("gpu.printf");
  expect(mlir(histogram(x.abs().to("int32"), 4))).toContain("gpu.dynamic_shared_memory");
});

test("a call runs once, whichever outputs are read and when, and disposing frees them", async () => {
  const device = await wasm({ threads: 1 });
  const x = tensor(numbers(8), { shape: [2, 4], device });
  const [y, lse] = softmax(x);
  await y.sum().item();
  const { kernelsLaunched } = stats(device);
  await lse.data();
  await y.data();
  expect(stats(device).kernelsLaunched).toBe(kernelsLaunched);
  const other = await wasm({ threads: 1 });
  const input = tensor(numbers(8), { shape: [2, 4], device: other });
  const [unused, used] = softmax(input);
  unused.dispose();
  await used.data();
  for (const t of [input, used]) t.dispose();
  expect(stats(other).liveBytes).toBe(0);
});

test("workgroups that are split at barriers run side by side, and atomics lose no update", async () => {
  const device = await wasm({ threads: 2 });
  const x = tensor(numbers(2 ** 16), { shape: [2 ** 8, 2 ** 8], device });
  const counts = [0, 1, 2, 3].map((bin) => numbers(2 ** 16).filter((n) => Math.abs(n) === bin).length);
  for (let turn = 0; turn < 3; turn++) {
    expect(await scan(x).ne(x.cumsum(1)).any().item()).toBeFalsy();
    expect(await read(histogram(x.abs().to("int32"), 4))).toEqual(counts);
  }
});

test("a definition runs once for each signature", async () => {
  const define = vi.fn((k, x, { by }) => {
    const out = k.output(x.shape, x.dtype);
    k.parallel(x.length, (i) => out.store(i, x.load(i).add(by)));
    return out;
  });
  const op = customKernel({ define });
  const results = [op(tensor([1]), { by: 1 }), op(tensor([2]), { by: 1 }), op(tensor([2]), { by: 5 })];
  expect(await Promise.all(results.map((t) => t.item()))).toEqual([2, 3, 7]);
  expect(define).toHaveBeenCalledTimes(2);
});

test("inputs may be views, constants, 0-d, the same tensor twice, or none", async () => {
  const x = tensor(numbers(9), { shape: [3, 3] });
  expect(await read(tiledMatmul(x, x))).toEqual(await read(x.matmul(x)));
  expect(await read(tiledMatmul(x.flip([0]), zeros([3, 2]).add(1)))).toEqual(
    await read(x.flip([0]).matmul(zeros([3, 2]).add(1))),
  );
  expect(await double(double(tensor(3))).item()).toBe(12);
  const count = customKernel({
    define(k, n) {
      const out = k.output([n], "int32");
      k.parallel(n, (i) => out.store(i, i));
      return [out, out];
    },
  });
  expect(await Promise.all(jit(() => count(3))().map(read))).toEqual([
    [0, 1, 2],
    [0, 1, 2],
  ]);
});

test("an update in place comes after a kernel that reads the earlier value", async () => {
  const step = jit((x) => {
    const y = double(x);
    x.indexCopy_(0, tensor([0], { dtype: "int32" }), tensor([9]));
    return y;
  });
  const x = tensor([1, 2, 3]);
  expect([await read(step(x)), await read(step(x)), await read(x)]).toEqual([
    [2, 4, 6],
    [18, 4, 6],
    [9, 2, 3],
  ]);
});

test("a long chain that is never read starts by itself", async () => {
  const device = await wasm({ threads: 1 });
  const next = pointwise((x) => x.add(1));
  let x = tensor([0], { device });
  for (let i = 0; i < 800; i++) x = next(x);
  expect(stats(device).kernelsLaunched).toBeGreaterThan(0);
  expect(await x.item()).toBe(800);
});

test("a backward that is made of kernels has a gradient too", async () => {
  const second = (multiply) => {
    const a = tensor(numbers(4), { shape: [2, 2], requiresGrad: true });
    const [first] = grad(multiply(a, a).square().sum(), [a], { createGraph: true });
    return read(grad(first.square().sum(), [a])[0]);
  };
  expect(await second(tiledMatmul)).toEqual(await second((a, b) => a.matmul(b)));
});

test("with no backward, a gradient is refused and not dropped", () => {
  const loss = double(tensor([1], { requiresGrad: true })).sum();
  expect(() => loss.backward()).toThrow("pointwise: this kernel has no backward");
});

test("a failed index check reaches a kernel's results", async () => {
  const picked = tensor([1, 2]).indexSelect(0, tensor([1], { dtype: "int32" }).add(4));
  await expect(double(picked).data()).rejects.toThrow("indexSelect");
});

test.each([
  ["a target that prints", () => reference({ target: { prints: true } })],
  ["one that does not", () => undefined],
])("printf follows C on %s", async (_, deviceOf) => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  const op = pointwise((x, k) => {
    k.printf("%e|%g|%g|%g|%08.2f|%.0f|%f", x, x, 1e-5, 100, x.neg(), 2 ** 80, x.div(0));
    k.printf("%3d|%03d|%u|%d", -5, -5, k.constant(-1, "int32"), x.gt(0));
    return x;
  });
  await op(tensor([1234.5], { device: deviceOf() })).data();
  expect(log.mock.calls.flat()).toEqual([
    "1.234500e+03|1234.5|1e-05|100|-1234.50|1208925819614629174706176|inf",
    " -5|-05|4294967295|1",
  ]);
  log.mockRestore();
});

test("a log that overflows says so", async () => {
  const [log, warn] = ["log", "warn"].map((name) => vi.spyOn(console, name).mockImplementation(() => {}));
  const op = pointwise((x, k) => {
    k.printf("%d", k.global);
    return x;
  });
  await op(zeros([30000])).data();
  expect(log).toHaveBeenCalledTimes(21845);
  expect(warn.mock.calls).toEqual([["pointwise: only 21845 lines fit in one launch's log"]]);
  vi.restoreAllMocks();
});

const escaped = [];
function leak(k) {
  k.for(2, (i) => escaped.push(i));
  return escaped.at(-1);
}

test.each([
  ["mixed types", (k, x) => x.load(0).add(k.thread), "bad: ADD needs float32, but got int32; cast it"],
  ["a fraction as an integer", (k) => k.thread.mul(0.5), "int32, which cannot hold 0.5"],
  ["integer division", (k) => k.thread.div(2), "DIV is not defined on int32; use idiv"],
  ["a JavaScript operator", (k) => k.thread + 1, "no JavaScript number"],
  ["a float index", (_, x) => x.load(x.load(0)), "an index is float32"],
  ["too many coordinates", (_, x) => x.load([0, 0]), "in0 has the shape [4], but got 2 coordinates"],
  ["a store to an input", (_, x) => x.store(0, 1), "in0 is an input"],
  ["a condition that is no bool", (k) => k.if(k.thread, () => {}), "if needs bool, but got int32"],
  ["unequal lanes", (_, x) => x.load(0, { lanes: 2 }).add(x.load(0, { lanes: 4 })), "needs 1 lane or 4, but got 2"],
  ["a value out of its block", (k) => leak(k).add(1), "outside the loop or `if`"],
  ["a value of an earlier call", (k) => k.thread.add(escaped[0]), "from another kernel"],
  ["a misspelt option", (k, x) => x.load(0, { mask: k.thread.lt(1), lane: 2 }), 'load has no option "lane"'],
  ["a mask in place of the options", (k, x) => x.load(0, k.thread.lt(1)), "load expected an options object"],
  ["a second grid", (k) => k.grid([1]), "two grids"],
  ["a step of 0", (k) => k.for(0, 4, 0, () => {}), "must be positive"],
  ["a negative size", (k) => k.output([-1], "int32"), "the shape of out1 needs whole numbers"],
  ["too much shared memory", (k) => k.shared([2 ** 21], "float32"), "8388608 bytes of shared memory, past"],
  ["a length that is loaded", (k) => k.shared(k.thread, "float32"), "must follow from parameters"],
  ["a plain output used atomically", (k) => k.output([1], "int32").atomic("add", 0, 1), "out1 is not atomic"],
  ["atomic halves", (k) => k.output([1], "float16", { atomic: true }), "atomic memory is int32, uint32 or float32"],
  [
    "an atomic that floats lack",
    (k) => k.output([1], "float32", { atomic: true }).atomic("max", 0, 1),
    "no atomic max",
  ],
  ["a while of a value", (k) => k.while(k.thread.lt(2), () => {}), "while takes two functions"],
  [
    "a while of a number",
    (k) =>
      k.while(
        () => k.thread,
        () => {},
      ),
    "while needs bool, but got int32",
  ],
  [
    "a while with no way out",
    (k) =>
      k.while(
        () => true,
        () => k.for(2, () => k.break()),
      ),
    "a `while` never ends",
  ],
  ["a break with no loop", (k) => k.if(k.thread.lt(2), () => k.break()), "`k.break` is outside any"],
  [
    "a sparse product with no result",
    (k, x) => k.sparseProduct("sddmm", { pointers: x, indices: x, values: x }),
    "sddmm needs an output of the kernel as its values",
  ],
  [
    "a sparse product of unfit buffers",
    (k, x) =>
      k.sparseProduct("spmm", {
        pointers: x,
        indices: x,
        values: x,
        perRow: k.output([3, 1], "float32"),
        perColumn: x,
      }),
    "do not fit together: pointers float32[4]",
  ],
  ["a format that could write", (k) => k.printf("%n"), "printf knows %d"],
  ["too few values", (k) => k.printf("%d"), "takes 1 values, but got 0"],
  ["a matrix larger than its buffer", (k, x) => k.matrix("left", [8, 8], "float32").load(x, 0), "does not fit"],
  ["WGSL on a CPU", (k) => k.wgsl(""), "runs only on a WebGPU device"],
])("%s is refused at the call", (_, body, message) => {
  const op = customKernel({
    name: "bad",
    define(k, x) {
      const out = k.output([4], "float32");
      k.grid([1], { threads: 4 });
      body(k, x);
      return out;
    },
  });
  expect(() => op(tensor([1, 2, 3, 4]))).toThrow(message);
});

test("an input that a kernel never reads is not computed", async () => {
  const first = customKernel({
    name: "first",
    define(k, x, _) {
      const out = k.output(x.shape, "float32");
      k.parallel(x.length, (i) => out.store(i, x.load(i)));
      return out;
    },
  });
  const x = tensor([1, 2]);
  const y = first(x, scanOver((carry, item) => [carry.add(item), carry], x.sum(), double(x.exp()))[1]);
  expect(inspect(y).map(({ name }) => name)).toEqual(["first"]);
  expect(await y.toArray()).toEqual([1, 2]);
});

test("a malformed definition is refused", () => {
  const x = tensor([1]);
  expect(() => customKernel({ name: "a() {}", define() {} })).toThrow("a name is a letter");
  expect(() => customKernel(() => {})).toThrow("an object with a define function");
  expect(() => customKernel({ define: (_, input) => input })(x)).toThrow("must return a `k.output`");
  expect(() => customKernel({ define: (k) => k.output([1], "int32") })(x)).toThrow("it has no grid");
  expect(() => customKernel({ define: (k) => k.grid([1], { threads: 2000 }) })(x)).toThrow("from 1 to 1024 threads");
  const withThreads = (threads) => () => customKernel({ define: (k) => k.grid([1], { threads }) })(x);
  expect(withThreads([32, 33])).toThrow("from 1 to 1024 threads, not 32 by 33");
  expect(withThreads([-2, -2])).toThrow("not -2 by -2");
  expect(withThreads([2, 2, 2, 2])).toThrow("from 1 to 3 dimensions, not 4");
  expect(() => double([x])).toThrow("inside an array or object");
  expect(() => double(new Float32Array(1))).toThrow("pointwise: an argument is a typed array");
});
