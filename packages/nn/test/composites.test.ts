import { reference } from "@weft/codegen";
import * as F from "@weft/nn/functional";
import { wasm } from "@weft/runtime-wasm";
import { dim, inspect, jit, stats, tensor, withRules } from "@weft/tensor";
import { compositeOp } from "@weft/tensor/extend";
import { rule, UPat } from "@weft/uop";
import { expect, test } from "vitest";

const plain = await wasm({ threads: 1 });
const wave = (shape, device, phase = 0) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => 2 * Math.sin(i * 0.7 + phase)),
    { shape, device },
  );

/** A device, and the kinds of the composites that a user's rule has been shown on it. */
function watching() {
  const kinds = new Set();
  const watch = rule("watch", UPat.op("COMPOSITE", { name: "node" }), ({ node }) => void kinds.add(node.arg.kind));
  return { kinds, device: withRules(plain, { tensor: [watch] }) };
}

async function expectClose(actual, expected) {
  const wanted = await expected.data();
  expect([...(await actual.data())]).toEqual([...wanted].map((value) => expect.closeTo(value, 5)));
}

const KEEP = { keepdim: true };
const centred = (x) => x.sub(x.mean(-1, KEEP));
const shifted = (x) => x.sub(x.max(-1, KEEP).values);
const overSum = (e) => e.div(e.sum(-1, KEEP));
const layerNorm = (x) => F.layerNorm(x, [x.size(-1)]);
const rmsNorm = (x) => F.rmsNorm(x, [x.size(-1)], { eps: 1e-5 });
const tanhGelu = (x) => F.gelu(x, { approximate: "tanh" });
const C = Math.sqrt(2 / Math.PI);

test.each([
  ["normalize", (x) => F.groupNorm(x, 1)],
  ["normalize", (x) => F.batchNorm(x, null, null, { training: true })],
  ["gelu", (x) => F.gelu(x)],
  ["convolution", (x) => F.conv1d(x, x)],
  ["centre", (x) => x.var(1)],
])("a user's rule sees a %s", async (kind, op) => {
  const { kinds, device } = watching();
  await op(wave([2, 3, 8], device)).realize();
  expect([...kinds]).toEqual([kind]);
});

// biome-ignore format: a formula a line
const FORMULAS = [
  ["softmax", "shifted", (x) => overSum(shifted(x).exp()), (x) => x.softmax(-1)],
  ["softmax", "bare", (x) => overSum(x.exp()), (x) => x.softmax(-1)],
  ["softmax", "along another axis, which it drops", (x) => x.exp().mul(x.exp().sum(1).reciprocal().unsqueeze(1)), (x) => x.softmax(1)],
  ["softmax", "as its logarithm", (x) => shifted(x).sub(shifted(x).exp().sum(-1, KEEP).log()), (x) => x.logSoftmax(-1)],
  ["normalize", "as exported", (x) => centred(x).div(centred(x).pow(2).mean(-1, KEEP).add(1e-5).sqrt()), layerNorm],
  ["normalize", "with var", (x) => centred(x).mul(x.var(-1, { correction: 0, ...KEEP }).add(1e-5).rsqrt()), layerNorm],
  ["normalize", "with its weight first", (x) => x.cos().mul(centred(x)).div(x.var(-1, { correction: 0 }).add(1e-5).sqrt().unsqueeze(-1)), (x) => layerNorm(x).mul(x.cos())],
  ["normalize", "with no mean", (x) => x.mul(x.square().mean(-1, KEEP).add(1e-5).pow(-0.5)), rmsNorm],
  ["gelu", "as exported", (x) => x.mul(x.div(Math.SQRT2).erf().add(1)).mul(0.5), F.gelu],
  ["gelu", "of a product", (x) => x.mul(3).mul(0.5).mul(x.mul(3).mul(Math.SQRT1_2).erf().add(1)), (x) => F.gelu(x.mul(3))],
  ["gelu", "as in GPT-2", (x) => x.mul(0.5).mul(x.add(x.pow(3).mul(0.044715)).mul(C).tanh().add(1)), tanhGelu],
  ["gelu", "with fewer steps", (x) => x.mul(0.5).mul(x.mul(0.7978845608).mul(x.mul(0.044715).mul(x).add(1)).tanh().add(1)), tanhGelu],
];

test.each(FORMULAS)("a %s is recognised %s, at dynamic sizes too", async (kind, _, written, op) => {
  const { kinds, device } = watching();
  const x = wave([2, 3, 8], device);
  await written(x).realize();
  expect(kinds).toContain(kind);
  expect(inspect(written(x)).map(({ source }) => source)).toEqual(inspect(op(x)).map(({ source }) => source));

  const dynamic = jit(written, { dynamic: [{ 1: dim("rows", { max: 9 }), 2: dim("width", { max: 9 }) }] });
  kinds.clear();
  const results = [
    [2, 3, 7],
    [2, 5, 4],
  ].map((shape) => [dynamic(wave(shape, device)), shape]);
  expect(kinds).toContain(kind);
  for (const [result, shape] of results) await expectClose(result, op(wave(shape, plain)));
});

// biome-ignore format: a formula a line
test.each([
  ["a sum along one axis that is spread along another", (x) => x.exp().div(x.exp().sum(1).unsqueeze(0))],
  ["a norm by the unbiased variance", (x) => centred(x).div(x.var(-1, KEEP).add(1e-5).sqrt())],
  ["a norm with eps outside the root", (x) => centred(x).div(centred(x).square().mean(-1, KEEP).sqrt().add(1e-5))],
  ["a GELU with another constant", (x) => x.mul(x.div(1.42).erf().add(1)).mul(0.5)],
  ["a formula whose parts are read elsewhere", (x) => overSum(x.exp()).add(x.exp())],
  ["a formula in 16 bits", (x) => overSum(x.to("float16").exp())],
])("%s is left as it is", async (_, written) => {
  const { kinds, device } = watching();
  await written(wave([3, 3], device)).realize();
  expect([...kinds].filter((kind) => kind !== "centre")).toEqual([]);
});

test("a sum over a dynamic size that is not its count is no mean", async () => {
  const written = (x) => x.div(x.square().sum(-1, KEEP).div(x.size(0)).add(1e-5).sqrt());
  const dynamic = jit(written, { dynamic: [{ 0: dim("rows", { max: 9 }), 1: dim("width", { max: 9 }) }] });
  for (const x of [wave([4, 4], plain), wave([3, 7], plain)]) await expectClose(dynamic(x), written(x));
});

test("a user's rule can replace a composite that was recognised", async () => {
  const gelu = UPat.op("COMPOSITE", { arg: { kind: "gelu" }, src: [UPat.var("x")] });
  const device = withRules(plain, { tensor: [rule("gelu-as-relu", gelu, ({ x }) => x.maximum(0))] });
  const x = tensor([-1, 2], { device });
  expect(await x.mul(x.div(Math.SQRT2).erf().add(1)).mul(0.5).toArray()).toEqual([0, 2]);
});

test("compositeOp dequantises, and refuses what does not suit", async () => {
  const integers = tensor(
    [
      [1, 2],
      [3, 250],
    ],
    { dtype: "uint8" },
  );
  const [scale, zero] = [tensor([[0.5], [2]]), tensor(3, { dtype: "uint8" })];
  expect(await compositeOp({ kind: "dequantize" }, [integers, scale, zero]).toArray()).toEqual([
    [-1, -0.5],
    [0, 494],
  ]);
  expect(() => compositeOp({ kind: "dequantize" }, [integers, tensor([1, 2, 3])])).toThrow(
    /compositeOp: .* does not suit/,
  );
  expect(() => compositeOp({ kind: "softmax", axes: [2], isLog: false }, [scale])).toThrow(/does not suit/);
  expect(() => compositeOp({ kind: "mish" }, [scale])).toThrow("mish is not a kind of composite");
  expect(() => compositeOp({ kind: "gelu", isTanh: true }, scale)).toThrow("expected an array");
});

test("convolutions and norms are right in plans that were made for other sizes and channels", async () => {
  const net = (device, [batch, inputs, outputs, length]) => {
    const [x, weight] = [wave([batch, 2 * inputs, length], device), wave([2 * outputs, inputs, 3], device, 1)];
    return F.gelu(layerNorm(F.conv1d(x, weight, null, { groups: 2, stride: 2, padding: 1 })));
  };
  const device = await wasm({ threads: 1 });
  const compiled = [];
  for (const sizes of [
    [2, 2, 3, 9],
    [3, 5, 2, 12],
    [5, 3, 7, 15],
    [4, 4, 1, 8],
    [2, 7, 5, 10],
  ]) {
    await expectClose(net(device, sizes), net(reference(), sizes));
    compiled.push(stats(device).kernelsCompiled);
  }
  expect(compiled.at(-1)).toBe(compiled.at(-2));
});
