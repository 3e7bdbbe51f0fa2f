import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { F, SGD } from "@weft/nn";
import { loadOnnx } from "@weft/onnx";
import { wasm } from "@weft/runtime-wasm";
import { IndexError, jit, noGrad, ones, stats, tensor, zeros } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { array, floats, graph, longs, model, node, real, reference, toTensor } from "./support/build.mjs";

const wave = (shape, salt = 0) =>
  floats(
    Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => Math.sin(7 * i + salt)),
    shape,
  );
const expectClose = async (got, want) => expect(await got.sub(want).abs().max().item()).toBeLessThan(1e-5);

/** How much a counter of the device grows during some work. */
async function growth(counter, work) {
  const before = stats()[counter];
  await work();
  return stats()[counter] - before;
}

describe("folding", () => {
  // What PyTorch writes for x.view(x.size(0) * 2, -1).
  const viewing = model({
    initializers: { zero: longs(0), two: longs(2), axes: longs([0]), rest: longs([-1]) },
    nodes: [
      node("Shape", "x", "shape"),
      node("Gather", "shape zero", "rows"),
      node("Mul", "rows two", "doubled"),
      node("Unsqueeze", "doubled axes", "first"),
      node("Concat", "first rest", "wanted", { axis: 0 }),
      node("Reshape", "x wanted", "y"),
    ],
  });

  test("shape arithmetic launches nothing, and needs no waiting", async () => {
    const [loaded, x] = [await loadOnnx(viewing), toTensor(wave([3, 4]))];
    expect(await growth("kernelsLaunched", () => loaded.run({ x }))).toBe(0);
    expect(loaded.forward({ x }).y.shape).toEqual([6, 2]);
  });

  test("a range that is too long to fold can still decide a shape", async () => {
    const nodes = [
      node("Shape", "x", "shape"),
      node("ConstantOfShape", "shape", "all", { value: longs([1]) }),
      node("NonZero", "all", "y"),
    ];
    const { y } = (await loadOnnx(model({ nodes, outputs: { y: "int64" } }))).forward({ x: zeros([3000]) });
    expect([y.shape, (await y.data())[2999]]).toEqual([[1, 3000], 2999n]);
  });

  test("sizes and weights may be worked out in float64 on a device that lacks it", async () => {
    const { renderer, runtime } = await wasm({ threads: 1 });
    const target = { ...renderer.target, dtypes: renderer.target.dtypes.filter(({ name }) => name !== "float64") };
    const device = { name: "narrow", runtime, renderer: Object.create(renderer, { target: { value: target } }) };
    const initializers = { factors: array("float64", [0.5, 2]), one: array("float64", 1), w: array("float64", [1, 2]) };
    const nodes = [
      node("Shape", "x", "shape"),
      node("Cast", "shape", "wide", { to: 11 }),
      node("Mul", "wide factors", "scaled"),
      node("Cast", "scaled", "wanted", { to: 7 }),
      node("Reshape", "x wanted", "z"),
      node("Add", "w one", "sum"),
      node("CastLike", "sum x", "gains"),
      node("Mul", "z gains", "y"),
    ];
    const loaded = await loadOnnx(model({ initializers, nodes }), { device });
    expect(await (await loaded.run({ x: ones([2, 1], { device }) })).y.toArray()).toEqual([[2, 3]]);
  });

  test("a quantised weight stays quantised in memory", async () => {
    const device = await wasm({ threads: 1 });
    const initializers = { q: array("int8", Array(2 ** 16).fill(3), [256, 256]), scale: floats(0.5) };
    const nodes = [node("DequantizeLinear", "q scale", "w"), node("MatMul", "x w", "y")];
    const loaded = await loadOnnx(model({ initializers, nodes }), { device });
    expect((await (await loaded.run({ x: ones([256], { device }) })).y.data())[99]).toBe(384);
    // There is room for a packed copy, and not for floats.
    expect(stats(device).liveBytes).toBeLessThan(3 * 2 ** 16);
  });

  test("what follows from weights alone is computed once, for all sizes", async () => {
    const nodes = [node("Softmax", "w", "shares"), node("MatMul", "x shares", "y")];
    const loaded = await loadOnnx(model({ initializers: { w: wave([4, 4]) }, nodes }));
    const launches = [];
    for (const rows of [2, 2, 3, 4]) {
      const x = toTensor(wave([rows, 4]));
      launches.push(await growth("kernelsLaunched", () => loaded.run({ x })));
      await expectClose((await loaded.run({ x })).y, x.matmul(toTensor(wave([4, 4])).softmax(1)));
    }
    expect(launches[0]).toBeGreaterThan(1);
    expect(launches.slice(1)).toEqual([1, 1, 1]);
  });
});

test("plans for many lengths share their weights", async () => {
  const device = await wasm({ threads: 1 });
  const bytes = model({ initializers: { w: wave([256, 256]) }, nodes: [node("MatMul", "x w", "y")] });
  const loaded = await loadOnnx(bytes, { device });
  for (let length = 16; length < 48; length++) {
    const x = tensor(new Float32Array(length * 256), { shape: [length, 256], device });
    (await loaded.run({ x })).y.dispose();
    x.dispose();
  }
  // The weight itself, and a packed copy each for the first length's kernel and for the general one.
  expect(stats(device).liveBytes).toBeLessThan(3.5 * 4 * 256 * 256);
});

describe("a convolution with batch norm", () => {
  const initializers = {
    w: wave([4, 2, 3, 3]),
    scale: wave([4], 1),
    shift: wave([4], 2),
    mean: wave([4], 3),
    variance: floats([0.5, 1, 2, 4]),
  };
  const bytes = model({
    inputs: { x: ["float32", ["batch", 2, "height", "width"]] },
    initializers,
    nodes: [
      node("Conv", "x w", "sums", { pads: [1, 1, 1, 1] }),
      node("BatchNormalization", "sums scale shift mean variance", "y"),
    ],
  });
  const plain = (x, { w, scale, shift, mean, variance }) =>
    F.batchNorm(F.conv2d(x, w, null, { padding: 1 }), mean, variance, { weight: scale, bias: shift });
  const original = () => Object.fromEntries(Object.entries(initializers).map(([name, each]) => [name, toTensor(each)]));
  const x = toTensor(wave([2, 2, 5, 5], 4));

  test("takes the kernels of a convolution with a bias, and no copy of its weight", async () => {
    async function costOf(file) {
      const device = await wasm({ threads: 1 });
      const [loaded, given] = [await loadOnnx(file, { device }), x.to(device)];
      (await loaded.run({ x: given })).y.dispose();
      const before = stats(device).kernelsLaunched;
      const { y } = await loaded.run({ x: given });
      const { liveBytes, kernelsLaunched } = stats(device);
      return { liveBytes, launches: kernelsLaunched - before, y: y.to(x.device), loaded, given };
    }
    const both = await costOf(bytes);
    const alone = await costOf(
      model({ initializers, nodes: [node("Conv", "x w shift", "y", { pads: [1, 1, 1, 1] })] }),
    );
    expect(both.launches).toBe(alone.launches);
    // Three more statistics and the folded scale and shift, each of four floats.
    expect(both.liveBytes - alone.liveBytes).toBe(5 * 16);
    await expectClose(both.y, plain(x, original()));
  });

  test("reuses its kernels once it has seen two sizes", async () => {
    const loaded = await loadOnnx(bytes);
    const run = (height, width) => loaded.run({ x: toTensor(wave([1, 2, height, width])) });
    await run(8, 12);
    await run(11, 9);
    expect(await growth("kernelsCompiled", () => run(20, 13))).toBe(0);
    await expectClose((await run(7, 17)).y, plain(toTensor(wave([1, 2, 7, 17])), original()));
  });

  test("is fine-tuned, and then runs with its new weights", async () => {
    const loaded = await loadOnnx(bytes);
    await loaded.run({ x });
    expect(loaded.namedParameters().map(([name, p]) => [name, p.requiresGrad])).toEqual([
      ["w", false],
      ["scale", false],
      ["shift", false],
    ]);
    const twin = original();
    const target = plain(x, { ...twin, w: toTensor(wave([4, 2, 3, 3], 0.5)) });
    const stepper = (parameters, forward) => {
      const optimizer = new SGD(
        parameters.map((p) => p.requiresGrad_()),
        { lr: 0.02 },
      );
      return jit(() => {
        optimizer.zeroGrad();
        const loss = F.mseLoss(forward(), target);
        loss.backward();
        optimizer.step();
        return loss;
      });
    };
    const step = stepper(loaded.parameters(), () => loaded.forward({ x }).y);
    const twinStep = stepper([twin.w, twin.scale, twin.shift], () => plain(x, twin));
    const losses = [];
    for (let i = 0; i < 40; i++) losses.push(await step().item(), await twinStep().item());
    expect(losses.at(-2)).toBeLessThan(losses[0] / 4);
    for (const name of Object.keys(twin)) await expectClose(loaded.initializers[name], twin[name]);
    for (const p of loaded.parameters()) p.requiresGrad = false;
    await expectClose((await loaded.run({ x })).y, plain(x, twin));
  });

  test("follows an initializer that is overwritten or given", async () => {
    const loaded = await loadOnnx(bytes);
    const forward = jit((given) => loaded.forward({ x: given }).y);
    forward(x);
    noGrad(() => loaded.initializers.mean.copy_(ones([4])));
    await expectClose(forward(x), plain(x, { ...original(), mean: ones([4]) }));
    await expectClose((await loaded.run({ x, mean: zeros([4]) })).y, plain(x, { ...original(), mean: zeros([4]) }));
  });
});

describe("control flow", () => {
  const branch = (operator) => graph({ outputs: { result: "float32" }, nodes: [node(operator, "x", "result")] });
  const choice = node("If", "flag", "y", { then_branch: branch("Neg"), else_branch: branch("Relu") });

  test("a switch among the inputs gets a plan for each value", async () => {
    let builds = 0;
    const operators = {
      Neg(n) {
        builds++;
        return n.input(0).neg();
      },
    };
    const loaded = await loadOnnx(model({ inputs: { x: "float32", flag: "bool" }, nodes: [choice] }), { operators });
    const flags = [true, false, true, false];
    const results = await Promise.all(flags.map((flag, i) => loaded.run({ x: tensor(i + 1), flag: tensor(flag) })));
    expect(await Promise.all(results.map(({ y }) => y.item()))).toEqual([-1, 2, -3, 4]);
    expect(builds).toBe(1);
  });

  test("a branch on computed data waits, and forward says that it cannot", async () => {
    const nodes = [node("Greater", "x limit", "flag"), choice];
    const loaded = await loadOnnx(model({ nodes, initializers: { limit: floats(2) } }));
    for (const [x, y] of [
      [3, -3],
      [1, 1],
      [5, -5],
    ])
      expect(await (await loaded.run({ x: tensor(x) })).y.item()).toBe(y);
    expect(() => loaded.forward({ x: tensor(3) })).toThrow(/If node "y" depends on data; use run/);
  });

  test("a loop runs until its data says so, for any number of turns", async () => {
    const body = graph({
      inputs: { turn: "int64", go: "bool", value: "float32" },
      outputs: { again: "bool", next: "float32", seen: ["float32", []] },
      nodes: [node("Add", "value step", "next"), node("Less", "next x", "again"), node("Identity", "value", "seen")],
    });
    const nodes = [node("Less", "start x", "first"), node("Loop", ["", "first", "start"], "last y", { body })];
    const loaded = await loadOnnx(model({ nodes, initializers: { start: floats(0), step: floats(1) } }));
    for (const turns of [0, 3, 16, 50]) {
      expect(await (await loaded.run({ x: tensor(turns) })).y.toArray()).toEqual([...Array(turns).keys()]);
    }
  });

  test("a function takes its attributes from each call", async () => {
    const leak = { domain: "local", name: "Leak", input: ["a"], output: ["b"], attribute: ["slope"] };
    const functions = [{ ...leak, node: [node("LeakyRelu", "a", "b", { alpha: reference("slope") })] }];
    // Out of order, too.
    const nodes = [
      node("local.Leak", "half", "y", { slope: real(3) }),
      node("local.Leak", "x", "half", { slope: 0.5 }),
    ];
    expect(await (await (await loadOnnx(model({ functions, nodes }))).run({ x: tensor([-2, 2]) })).y.toArray()).toEqual(
      [-3, 2],
    );
  });
});

test("an operator can be replaced, and one added that reads an input", async () => {
  const operators = {
    Relu: (n) => n.input(0).abs(),
    "com.example.Head": (n) => n.input(0).narrow(0, 0, n.values(1)[0]).mul(n.number("gain", 1)),
  };
  const nodes = [
    node("Relu", "x", "a"),
    node("ReduceMin", "a", "count"),
    node("com.example.Head", "a count", "y", { gain: 10 }),
  ];
  const loaded = await loadOnnx(model({ nodes }), { operators });
  expect(await (await loaded.run({ x: tensor([-3, 2, 4]) })).y.toArray()).toEqual([30, 20]);
});

test("state is carried through 10,000 calls in flat memory, with no memory calls", () => {
  // In a process of its own, whose garbage collector is set as a user's is.
  const script = fileURLToPath(new URL("./support/carry-state.mjs", import.meta.url));
  const { count, peakBytes, kernelsCompiled } = JSON.parse(execFileSync(process.execPath, [script]));
  expect(count).toBe(10_000);
  expect(peakBytes).toBeLessThan(300e6);
  expect(kernelsCompiled).toBeLessThanOrEqual(2);
});

test("a run takes its inputs as of the call, and its outputs are the caller's own", async () => {
  const nodes = [node("Identity", "x", "y"), node("Identity", "w", "z")];
  const loaded = await loadOnnx(
    model({ nodes, outputs: { y: "float32", z: "float32" }, initializers: { w: floats([1, 2]) } }),
  );
  const x = tensor([5, 6]);
  const running = loaded.run({ x });
  x.add_(1);
  const { y, z } = await running;
  z.scatter_(0, tensor([0n]), 9);
  expect([await y.toArray(), await z.toArray(), await (await loaded.run({ x })).z.toArray()]).toEqual([
    [5, 6],
    [9, 2],
    [1, 2],
  ]);
});

test("an error in a run names the node", async () => {
  const loaded = await loadOnnx(
    model({ inputs: { x: "float32", at: "int64" }, nodes: [node("Gather", "x at", "a"), node("MatMul", "a x", "y")] }),
  );
  const x = tensor([10, 20, 30]);
  await expect(loaded.run({ x, at: tensor([0n]) })).rejects.toThrow(/^MatMul node "y": .*inner sizes 1 and 3/);
  const outside = loaded.run({ x, at: tensor([0n, -1n, 3n]) });
  await expect(outside).rejects.toThrow(IndexError);
  await expect(outside).rejects.toThrow('Gather node "a": an index is outside a dim of size 3');
});
