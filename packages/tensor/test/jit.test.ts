import { wasm } from "@weft/runtime-wasm";
import { DisposedError, jit, manualSeed, noGrad, rand, stats, TraceError, tensor, zeros } from "@weft/tensor";
import { describe, expect, test, vi } from "vitest";

const values = (t) => t.toArray();

function counted(fn) {
  const traced = vi.fn(fn);
  return [jit(traced), () => traced.mock.calls.length];
}

describe("signatures", () => {
  test("two traces serve all calls with the same signature", async () => {
    const [f, traces] = counted((x, { scale, pair: [y] }) => ({ sum: x.mul(scale).add(y), tag: "kept" }));
    const first = f(tensor([1, 2]), { scale: 2, pair: [tensor([10, 10])] });
    for (let i = 0; i < 3; i++) f(tensor([i, i]), { scale: 2, pair: [tensor([0, 0])] });
    const second = f(tensor([3, 4]), { scale: 2, pair: [tensor([20, 20])] });
    expect([await values(first.sum), await values(second.sum), second.tag, traces()]).toEqual([
      [12, 14],
      [26, 28],
      "kept",
      2,
    ]);
  });

  test("a shape, a dtype, a plain value, a gradient or the gradient mode each trace again", () => {
    const [f, traces] = counted((x, n) => x.mul(n));
    f(tensor([1]), 1);
    f(tensor([1, 2]), 1);
    f(tensor([1], { dtype: "int32" }), 1);
    f(tensor([1]), 2);
    f(tensor([1], { requiresGrad: true }), 1);
    noGrad(() => f(tensor([1]), 1));
    expect(traces()).toBe(6);
  });

  test("it matters which arguments are the same tensor, or one that is closed over", async () => {
    const outer = tensor([100]);
    const f = jit((a, b) => {
      a.add_(1);
      return b.add(outer);
    });
    const x = tensor([1]);
    expect(await values(f(x, x))).toEqual([102]);
    expect(await values(f(x, tensor([5])))).toEqual([105]);
    expect(await values(f(outer, tensor([5])))).toEqual([106]);
    expect(await values(f(x, tensor([5])))).toEqual([106]);
  });

  test("an instance counts by identity, as `this` or as an argument, and so do the tensors in an argument's fields", async () => {
    class Batch {
      x = tensor([1]);
      doubled = jit(function () {
        return this.x.mul(2);
      });
    }
    const [batch, next] = [new Batch(), jit(({ x }) => x.add(1))];
    expect([await values(next(batch)), await values(batch.doubled())]).toEqual([[2], [2]]);
    batch.x = tensor([5]);
    expect(await values(next(batch))).toEqual([6]);
  });

  test("a number that keeps changing warns once, and stops compiling", async () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    const f = jit((x, n) => x.mul(n).sub(7));
    const x = tensor([1, 2, 3]);
    for (const n of [2, 3]) f(x, n);
    const { kernelsCompiled } = stats();
    for (let n = 4; n < 30; n++) expect(await values(f(x, n))).toEqual([n - 7, 2 * n - 7, 3 * n - 7]);
    expect([warn.mock.calls.length, stats().kernelsCompiled]).toEqual([1, kernelsCompiled]);
    warn.mockRestore();
  });
});

describe("the world outside", () => {
  test("closed-over tensors are read at each call, and writes to them and to arguments replay", async () => {
    const [weight, count] = [tensor([2]), tensor(0)];
    const f = jit((x) => {
      count.add_(1);
      x.mul_(weight);
    });
    const x = tensor([3]);
    f(x);
    const earlier = x.add(0);
    weight.fill_(10);
    f(x);
    expect([await values(x), await values(earlier), await count.item()]).toEqual([[60], [6], 2]);
  });

  test("two tensors can swap values", async () => {
    const [a, b] = [tensor([1]), tensor([2])];
    const swap = jit(() => {
      const kept = a.clone();
      a.copy_(b);
      b.copy_(kept);
    });
    for (let i = 0; i < 3; i++) swap();
    expect([await values(a), await values(b)]).toEqual([[2], [1]]);
  });

  test("results are fresh, even an argument or a constant that is passed back", async () => {
    const f = jit((x) => [x, tensor([7])]);
    const x = tensor([1]);
    for (const result of f(x)) result.add_(1).dispose();
    expect([await values(x), ...(await Promise.all(f(x).map(values)))]).toEqual([[1], [1], [7]]);
  });

  test("gradients accumulate across calls, until they are cleared", async () => {
    const w = tensor([1, 2], { requiresGrad: true });
    const step = jit((x) => w.mul(x).sum().backward());
    for (let i = 1; i <= 3; i++) step(tensor([i, 10]));
    expect(await values(w.grad)).toEqual([6, 30]);
    const kept = w.grad;
    w.grad = null;
    step(tensor([5, 5]));
    expect([await values(w.grad), await values(kept)]).toEqual([
      [5, 5],
      [6, 30],
    ]);
  });

  test("gradients flow through a jitted call, and nested calls inline", async () => {
    const w = tensor([3, 4], { requiresGrad: true });
    const inner = jit((x) => x.mul(w));
    const outer = jit((x) => inner(x).square());
    for (const scale of [1, 2]) {
      const x = tensor([1, 2], { requiresGrad: true });
      w.grad = null;
      outer(x.mul(scale)).sum().backward();
      expect(await values(x.grad)).toEqual([18, 64].map((each) => each * scale ** 2));
      expect(await values(w.grad)).toEqual([6, 32].map((each) => each * scale ** 2));
    }
  });

  test("each call draws fresh numbers, the same as without jit", async () => {
    const draw = () => rand([3]);
    const draws = async (fn) => {
      manualSeed(5);
      return [await values(fn()), await values(fn())];
    };
    const [first, second] = await draws(jit(draw));
    expect(first).not.toEqual(second);
    expect([first, second]).toEqual(await draws(draw));
  });

  test("a trace may span devices", async () => {
    const [here, there] = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
    const w = tensor([2, 3], { device: there, requiresGrad: true });
    const f = jit((x) => {
      const y = x.add(1).to(there).mul(w).to(here);
      y.sum().backward();
      return y;
    });
    for (const x of [1, 2]) expect(await values(f(tensor([x, x], { device: here })))).toEqual([2 * x + 2, 3 * x + 3]);
    expect(await values(w.grad)).toEqual([5, 5]);
  });
});

describe("refusals", () => {
  test("a tensor that escapes throws when used", () => {
    let leaked = tensor(0);
    jit((x) => {
      leaked = x.add(1);
    })(tensor([1]));
    expect(() => leaked.add(1)).toThrow(/add: .*escaped/);
  });

  test("a trace has no values to read, and one that throws changes nothing", async () => {
    const x = tensor([1]);
    expect(() => jit(() => x.add_(1).item())()).toThrow(TraceError);
    expect(await values(x)).toEqual([1]);
  });

  test("the function must be synchronous", () => {
    expect(() => jit(async () => zeros([1]))()).toThrow(/jit: .*promise/);
    expect(() => noGrad(async () => {})).toThrow(/noGrad: .*promise/);
  });

  test("a view may be read by a trace that was made for a plain tensor, but not written", () => {
    const [read, traces] = counted((x) => x.add(1));
    const write = jit((x) => void x.add_(1));
    for (const f of [read, read, write]) f(tensor([1]));
    read(tensor([1, 2]).narrow(0, 0, 1));
    expect(traces()).toBe(2);
    expect(() => write(tensor([1, 2]).narrow(0, 0, 1))).toThrow(/view/);
  });

  test("a closed-over tensor that was disposed is refused", () => {
    const w = tensor([1]);
    const f = jit(() => w.add(1));
    f();
    w.dispose();
    expect(f).toThrow(DisposedError);
  });
});

test("a computed tensor that needs a gradient can be updated in place, and a leaf still cannot", async () => {
  const scale = jit((target, factor) => void target.mul_(factor).mul_(factor));
  for (const value of [2, 3]) {
    const w = tensor([value], { requiresGrad: true });
    const y = w.mul(2);
    scale(y, w);
    y.sum().backward();
    expect([await y.item(), await w.grad.item()]).toEqual([2 * value ** 3, 6 * value ** 2]);
    expect(() => scale(w, y)).toThrow(/a leaf that requires a gradient/);
  }
});

test("a backward pass through a jitted call leaves alone the inputs that it does not reach", async () => {
  const [g, d] = [2, 3].map((value) => tensor([value], { requiresGrad: true }));
  const judge = jit((x) => x.detach().mul(d).sum());
  const fake = g.square();
  judge(fake).backward();
  fake.sum().backward();
  // By now the graph of `fake` is freed, which must not matter.
  judge(fake).backward();
  expect([await g.grad.item(), await d.grad.item()]).toEqual([4, 8]);
});
