// A user's rules, on a device.
import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { arange, inspect, jit, ones, shard, tensor, withRules } from "@weft/tensor";
import { PatternMatcher, rule, trace, UOp, UPat } from "@weft/uop";
import { describe, expect, test } from "vitest";

const float = UPat.var("x", dtypes.float32);
// Wrong on purpose, so that a result shows whether the rule ran.
const sevenIsNine = rule("seven-is-nine", float.mul(7), ({ x }) => x.mul(9));

const devices = {
  Wasm: () => wasm({ threads: 1 }),
  "the reference device": () => reference(),
  "Wasm's target": () => reference({ renderer: wasmRenderer() }),
  "WebGPU's target": () => reference({ renderer: wgslRenderer() }),
  "WebGL's target": () => reference({ renderer: glslRenderer() }),
};

describe.each(Object.entries(devices))("on %s", (_, open) => {
  test("a rule changes the new device's kernels, and not the old one's", async () => {
    const plain = await open();
    const device = withRules(plain, { kernel: [sevenIsNine] });
    expect(device.runtime).toBe(plain.runtime);
    const run = (device) => tensor([1, 2], { device }).mul(7).toArray();
    expect([await run(plain), await run(device), await run(plain)].flat()).toEqual([7, 14, 9, 18, 7, 14]);
  });

  test("a rule sees the program's constants, whatever ran before", async () => {
    const device = withRules(await open(), { kernel: new PatternMatcher([sevenIsNine]) });
    const scale = jit((x, factor) => x.mul(factor));
    for (const f of [(x, factor) => x.mul(factor), scale]) {
      const results = [];
      for (const factor of [2, 3, 4, 7, 5, 7]) results.push(await f(tensor([1], { device }), factor).item());
      expect(results).toEqual([2, 3, 4, 9, 5, 9]);
    }
  });

  test("a rule on vectors may give what the target's vectors lack", async () => {
    const whole = UPat.var("x", dtypes.int32);
    const halve = rule("halve", whole.xor(21), ({ x }) => (x.dtype.lanes > 1 ? x.floorDiv(2) : undefined));
    const device = withRules(await open(), { kernel: [halve] });
    const numbers = Array.from({ length: 16 }, (_, i) => 3 * i - 20);
    const result = await tensor(numbers, { device, dtype: "int32" }).bitwiseXor(21).toArray();
    const hasVectors = device.renderer.target.vectors !== undefined;
    expect(result).toEqual(numbers.map((n) => (hasVectors ? Math.floor(n / 2) : n ^ 21)));
  });
});

test("a rule's result is simplified, and a trace shows both", async () => {
  const spelt = rule("double-by-hand", float.mul(2), ({ x }) => x.add(x.neg().neg()));
  const device = withRules(await wasm({ threads: 1 }), { kernel: [spelt] });
  const { result, rules } = trace(() => tensor([1, 2], { device }).mul(2).toArray());
  expect(await result).toEqual([2, 4]);
  const fired = rules.filter(({ fired }) => fired > 0).map(({ name }) => name);
  expect(fired).toEqual(expect.arrayContaining(["double-by-hand", "negate-twice"]));
});

test("a rule sees through a value that is used twice", () => {
  const square = rule("root-of-square", float.mul(float).sqrt(), ({ x }) => x.abs());
  const device = withRules(reference(), { kernel: [square] });
  const shared = arange(8, { device, dtype: "float32" }).add(1).square();
  expect(inspect(shared.sqrt().add(shared))[0].source).toContain("abs(v) + v * v");
});

test("rules reach a product whose weights are packed, and add up", async () => {
  const nineIsTen = rule("nine-is-ten", float.mul(9), ({ x }) => x.mul(10));
  const device = withRules(withRules(await wasm({ threads: 1 }), { kernel: [sevenIsNine] }), { kernel: [nineIsTen] });
  const w = await ones([256, 256], { device }).realize();
  const y = jit((x) => x.matmul(w).mul(7))(await ones([16, 256], { device }).realize());
  expect(new Set(await y.data())).toEqual(new Set([2560]));
});

test("rules that undo weft's are named, and the device goes on", async () => {
  const back = rule("negate-by-product", float.neg(), ({ x }) => x.mul(-1));
  const x = tensor([1, 2], { device: withRules(reference(), { kernel: [back] }) });
  await expect(x.neg().data()).rejects.toThrow(/"negate-by-product" and "times-minus-one" undo each other/);
  expect(await x.add(1).toArray()).toEqual([2, 3]);
});

test.each([
  [[sevenIsNine], /by stage, such as \{ kernel/],
  [undefined, /by stage/],
  [{ kernels: [] }, /no stage "kernels"/],
  [{ kernel: sevenIsNine }, /an array of rules or a PatternMatcher/],
  [{ kernel: [() => {}] }, /item 0 is not a rule/],
])("bad rules are refused (%#)", (rules, message) => expect(() => withRules(reference(), rules)).toThrow(message));

test("so is what is not one device", () => {
  expect(() => withRules(undefined, {})).toThrow(/expected a device/);
  expect(() => withRules(Promise.resolve(), {})).toThrow(/await it first/);
  const { device } = shard(tensor([1, 2]), [reference(), reference()]);
  expect(() => withRules(device, {})).toThrow(/each of its devices/);
});

describe("tensor rules", () => {
  const flip = UPat.op("FLIP", { src: [float] });

  test("see the program's sizes and constants whatever ran before, and weft's rules go on from their results", async () => {
    // Wrong on purpose, and only for one size.
    const unflip = rule("unflip", UPat.op("FLIP", { name: "inner", src: [float] }).mul(7), ({ inner, x }) =>
      x.shape[0] === 3 ? inner.withSources([inner]) : undefined,
    );
    const device = withRules(await wasm({ threads: 1 }), { tensor: [unflip] });
    const first = (n, factor) =>
      arange(1, n + 1, { device, dtype: "float32" })
        .flip([0])
        .mul(factor)
        .slice(0);
    const results = [];
    for (const [n, factor] of [
      [4, 2],
      [5, 3],
      [3, 7],
      [4, 7],
    ])
      results.push(await first(n, factor).item());
    expect(results).toEqual([8, 15, 1, 28]);
  });

  test("must keep the shape", async () => {
    const device = withRules(await wasm({ threads: 1 }), {
      tensor: [rule("to-one", flip, ({ x }) => UOp.const(x.dtype, 1))],
    });
    await expect(tensor([1, 2], { device }).flip([0]).data()).rejects.toThrow('"to-one" gave the shape [] for [2]');
  });
});

test("the kernels of a plan share their rewrites, and are the same as under a trace, where they share none", async () => {
  let tries = 0;
  const counted = rule("counted", UPat.op("ADD", { dtype: dtypes.index }), () => void tries++);
  const device = withRules(await wasm({ threads: 1 }), { kernel: [counted] });
  const compile = () => {
    tries = 0;
    const [x, w] = [ones([24, 32], { device }).cumsum(1), ones([32, 32], { device }).cumsum(0)];
    const y = x.matmul(w).relu().matmul(w).tanh().matmul(w).softmax(1);
    return { kernels: inspect(y), tries };
  };
  const [shared, apart] = [compile(), trace(compile).result];
  expect(shared.kernels.length).toBeGreaterThan(3);
  expect(shared.kernels).toEqual(apart.kernels);
  expect(shared.tries).toBeLessThan(apart.tries);
});
