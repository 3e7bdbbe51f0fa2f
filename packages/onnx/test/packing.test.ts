import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { loadOnnx } from "@weft/onnx";
import { wasm } from "@weft/runtime-wasm";
import { dim, jit, noGrad, ones, profile, stats, tensor, zeros } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { array, floats, graph, longs, model, node, toTensor } from "./support/build.mjs";
import { tensorsOf } from "./support/outputs.mjs";
import { checkCase, EXACT_KINDS, exactCase, expectClose, MATRIX_KINDS, matrixCase } from "./support/packed-cases.mjs";

const isFull = import.meta.env.MODE === "full";
const seeds = (few: number): number[] => Array.from({ length: isFull ? 12 : few }, (_, seed) => seed);
const device = await wasm({ threads: 1 });

test.each(EXACT_KINDS.flatMap((kind, i) => seeds(1).map((seed) => [kind, 100 * i + seed] as const)))(
  "%s of bytes is exact: seed %i",
  (kind, seed) => checkCase(exactCase(kind, seed), device, { isDynamic: true }),
);

test.each(seeds(1))("a wide 3x3 convolution is exact by Winograd's four products: seed %i", async (seed) => {
  const image = [7, 8 + (seed % 2)];
  const sizes = {
    groups: 1,
    inputs: 30 + seed,
    outputs: 32 + seed,
    image,
    kernel: [3, 3],
    strides: [1 + (seed % 3), 1],
    dilations: [1, 1],
  };
  const { kernels } = await profile(() => checkCase(exactCase("ConvInteger", seed, sizes), device));
  expect(kernels.some(({ name }) => name.includes("concat"))).toBe(true);
});

test("a packed convolution takes images whose size changes", async () => {
  const sizes = { batch: 1, groups: 1, inputs: 32, outputs: 32, kernel: [3, 3], strides: [1, 1], dilations: [1, 1] };
  const cases = [
    [7, 8],
    [3, 9],
    [4, 6],
  ].map((image) => exactCase("ConvInteger", 5, { ...sizes, image }));
  const loaded = await loadOnnx(cases[0].bytes, { device });
  const dynamic = [{ 2: dim("height", { min: 3, max: 16 }), 3: dim("width", { min: 3, max: 16 }) }];
  const forward = jit((x, xz) => loaded.forward({ x, xz }).y, { dynamic });
  for (const { feeds, want } of cases) {
    const [x, xz] = Object.values(tensorsOf(feeds)).map((each) => each.to(device));
    expectClose(await forward(x, xz).data(), want, 0);
  }
});

test.each(MATRIX_KINDS.flatMap((kind) => seeds(1).map((seed) => [kind, seed] as const)))(
  "a matrix of %s: seed %i",
  (kind, seed) => checkCase(matrixCase(kind, seed), device, { isDynamic: true }),
);

describe("on other targets", () => {
  const { target } = wasmRenderer({ relaxedSimd: false });
  const withDot = (op) => ({
    target: { ...target, ops: [...target.ops, op], vectors: { ...target.vectors, ops: [...target.vectors.ops, op] } },
  });
  const targets = {
    DOT_U8: withDot("DOT_U8"),
    "WGSL with dot4I8Packed": { renderer: wgslRenderer({ packedDot: true }) },
    GLSL: { renderer: glslRenderer() },
  };
  const cases = Object.keys(targets).flatMap((name, i) =>
    ["ConvInteger", "MatMulInteger"].flatMap((kind) => seeds(1).map((seed) => [name, kind, 10 * i + seed] as const)),
  );
  test("the threads of a workgroup share a long sum", () =>
    checkCase(
      exactCase("MatMulInteger", 0, { batch: 1, inputs: 530, outputs: 8 }),
      reference({ renderer: wgslRenderer() }),
    ));
  test.each(cases)("%s: %s, seed %i", (name, kind, seed) => checkCase(exactCase(kind, seed), reference(targets[name])));
});

const SIZE = 256;
const filled = (dtype, shape, value) => array(dtype, Array(shape.reduce((a, b) => a * b)).fill(value), shape);
const quantize = node("DynamicQuantizeLinear", "x", "q xs xz");
const toFloats = node("Cast", "sums", "y", { to: 1 });
const scale = floats(0.5);

/** Each has a weight `w` that gives the same in every output, for an input of ones. */
const layers = {
  MatMulInteger: {
    initializers: { w: filled("int8", [SIZE, SIZE], 3) },
    nodes: [quantize, node("MatMulInteger", "q w xz", "sums"), toFloats],
  },
  "a dequantised Conv": {
    initializers: { w: filled("int8", [SIZE, SIZE, 1], 3), scale, axes: longs([2]) },
    nodes: [
      node("Unsqueeze", "x axes", "image"),
      node("DynamicQuantizeLinear", "image", "q xs xz"),
      node("DequantizeLinear", "q xs xz", "a"),
      node("DequantizeLinear", "w scale", "b"),
      node("Conv", "a b", "y"),
    ],
  },
  MatMulNBits: {
    initializers: { w: filled("uint8", [SIZE, 8, 16], 0x99), scales: filled("float32", [8 * SIZE], 0.5) },
    nodes: [node("com.microsoft.MatMulNBits", "x w scales", "y", { K: SIZE, N: SIZE, block_size: 32 })],
  },
  "a dequantised table that is tied to a product": {
    initializers: { w: filled("uint8", [SIZE, SIZE], 3), scale, token: longs([-7]) },
    nodes: [
      node("Gather", "w token", "row"),
      node("DequantizeLinear", "row scale", "embedding"),
      node("Mul", "x embedding", "a"),
      node("Transpose", "w", "turned"),
      node("DequantizeLinear", "turned scale", "b"),
      node("MatMul", "a b", "y"),
    ],
  },
  "float32 MatMul": { initializers: { w: filled("float32", [SIZE, SIZE], 3) }, nodes: [node("MatMul", "x w", "y")] },
};

describe.each(Object.entries(layers))("%s", (name, description) => {
  const bytes = model(description);

  test("holds one copy of its weight, whatever sizes it meets", async () => {
    const own = await wasm({ threads: 1 });
    const loaded = await loadOnnx(bytes, { device: own });
    for (const rows of [16, 17]) {
      const x = tensor(new Float32Array(rows * SIZE), { shape: [rows, SIZE], device: own });
      (await loaded.run({ x })).y.dispose();
      x.dispose();
    }
    expect(stats(own).liveBytes / bytes.length).toBeCloseTo(1, 1);
    const forward = jit((x) => loaded.forward({ x }).y, { dynamic: [{ 0: dim("rows", { min: 2, max: 4096 }) }] });
    const { kernels } = await profile(() => forward(ones([16, SIZE], { device: own })));
    expect(kernels.some(({ ops }) => ops.includes("packedDot"))).toBe(!name.includes("float32"));
  });

  test("follows a weight that is given, and one that is overwritten", async () => {
    const loaded = await loadOnnx(bytes, { device });
    const x = ones([1, SIZE], { device });
    const first = async (feeds = {}) => (await (await loaded.run({ x, ...feeds })).y.data())[0];
    const before = await first();
    const { dtype, shape } = description.initializers.w;
    const blank = toTensor(filled(dtype, shape, name === "MatMulNBits" ? 0x88 : 0)).to(device);
    expect([before > 0, await first({ w: blank }), await first()]).toEqual([true, 0, before]);
    noGrad(() => loaded.initializers.w.copy_(blank));
    expect(await first()).toBe(0);
  });
});

test("the host keeps no weight that the device has", async () => {
  const initializers = {
    w: filled("float32", [SIZE, SIZE], 1),
    k: filled("float32", [SIZE, SIZE, 1], 1),
    axes: longs([2]),
  };
  const nodes = [
    node("MatMul", "x w", "a"),
    node("Unsqueeze", "a axes", "b"),
    node("Conv", "b k", "c"),
    node("Look", "c w k", "y"),
  ];
  let onHost: boolean[] = [];
  const Look = (n) => {
    onHost = [1, 2].map((input) => n.known(input) !== undefined);
    return n.input(0);
  };
  const loaded = await loadOnnx(model({ initializers, nodes }), { device, operators: { Look } });
  await loaded.run({ x: ones([1, SIZE], { device }) });
  expect(onHost).toEqual([false, false]);
});

test("a tied table gives the file's own rows, for any shape of indices", async () => {
  const w = array(
    "int8",
    Array.from({ length: 100 * 90 }, (_, i) => (i % 251) - 125),
    [100, 90],
  );
  const nodes = [
    node("Gather", "w tokens", "rows"),
    node("DequantizeLinear", "w scale", "b"),
    node("Gemm", "x b", "y", { transB: 1 }),
  ];
  const ports = { inputs: { x: "float32", tokens: "int64" }, outputs: { y: "float32", rows: "int8" } };
  const loaded = await loadOnnx(model({ ...ports, initializers: { w, scale }, nodes }), { device });
  for (const tokens of [longs(5), longs([99, -100], [2, 1]), longs([])]) {
    const { rows } = await loaded.run({ x: ones([1, 90]), tokens: toTensor(tokens) });
    const want = tokens.values.flatMap((token) => w.values.slice(90 * token).slice(0, 90));
    expect([rows.shape, [...(await rows.data())]]).toEqual([[...tokens.shape, 90], want]);
  }
});

test("both branches of an If share a packed weight, and follow one that is given after a read", async () => {
  const branch = graph({ outputs: { z: "float32" }, nodes: [node("MatMul", "x b", "z")] });
  const bytes = model({
    initializers: { w: filled("int8", [SIZE, SIZE], 3), scale },
    nodes: [
      node("DequantizeLinear", "w scale", "b"),
      node("ReduceMax", "x", "largest"),
      node("Cast", "largest", "condition", { to: 9 }),
      node("If", "condition", "y", { then_branch: branch, else_branch: branch }),
    ],
  });
  const own = await wasm({ threads: 1 });
  const loaded = await loadOnnx(bytes, { device: own });
  expect(stats(own).liveBytes / bytes.length).toBeCloseTo(1, 1);
  const x = ones([1, SIZE], { device: own });
  expectClose((await (await loaded.run({ x })).y.data()).slice(0, 1), [1.5 * SIZE], 1e-4);
  expect((await (await loaded.run({ x, scale: tensor(2) })).y.data())[0]).toBe(6 * SIZE);
});

test("MatMulNBits is part of a jitted step, takes no rows, and trains its scales", async () => {
  const loaded = await loadOnnx(model(layers.MatMulNBits), { device });
  const gradientOf = jit((given) => {
    const x = given.detach().requiresGrad_();
    loaded.forward({ x }).y.sum().backward();
    return x.grad;
  });
  expect([...(await gradientOf(ones([1, SIZE], { device })).data())]).toEqual(Array(SIZE).fill(0.5 * SIZE));
  expect((await loaded.run({ x: zeros([0, SIZE], { device }) })).y.shape).toEqual([0, SIZE]);
  await expect(loaded.run({ x: ones([1, 7], { device }) })).rejects.toThrow(/MatMulNBits.*\[1, 7\]/);
  const [scales] = loaded.parameters().map((each) => each.requiresGrad_());
  loaded
    .forward({ x: ones([1, SIZE], { device }) })
    .y.sum()
    .backward();
  expect([...(await scales.grad.data())]).toEqual(Array(8 * SIZE).fill(32));
});

test("MatMulNBits rounds nothing at accuracy level 1", async () => {
  const attributes = { K: SIZE, N: SIZE, block_size: 32, accuracy_level: 1 };
  const bytes = model({
    ...layers.MatMulNBits,
    nodes: [node("com.microsoft.MatMulNBits", "x w scales", "y", attributes)],
  });
  const x = floats([2 ** 20, -(2 ** 20), 2, ...Array(SIZE - 3).fill(0)]);
  const { y } = await (await loadOnnx(bytes, { device })).run(tensorsOf({ x }));
  expect((await y.data())[0]).toBe(1);
});
