// Every workload is float32 and row-major.
//   inputs     name -> { shape, fill, weight }. A weight is constant from run to run: prepare() may
//              pack or re-lay it out. Nothing may be precomputed from any other input.
//   flops      or bytes: the work in one run(), for the rate column.
//   params     training only: the inputs that run() updates. read() returns them, concatenated.
//   tolerance  the relative error allowed (see lib/check.mjs), 1e-4 unless given.
//   unscored   left out of the geometric mean.
import { env } from "./lib/util.mjs";
import { convolutions } from "./resnet.mjs";

export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
export const LEARNING_RATE = 0.01;
export const EPSILON = 1e-5;

const uniform = (shape, scale = 1, mean = 0) => ({ shape, fill: (r) => mean + scale * (2 * r() - 1) });
const weight = (spec) => ({ ...spec, weight: true });
const kernel = (shape, fanIn = shape[0]) => uniform(shape, Math.sqrt(3 / fanIn));
const bias = (n) => uniform([n], 0.1);
const gain = (n) => uniform([n], 0.1, 1);
const oneHot = (rows) => ({ shape: [rows, 10], fill: (_, i) => +(i % 10 === (Math.floor(i / 10) * 7) % 10) });
const weights = (specs) => Object.fromEntries(Object.entries(specs).map(([k, s]) => [k, weight(s)]));

const matmul = (m, k, n) => ({
  inputs: { a: uniform([m, k]), b: weight(uniform([k, n])) },
  flops: 2 * m * k * n,
});

const mlpTrain = ({ batch, features, hidden }) => ({
  inputs: {
    x: uniform([batch, features]),
    y: oneHot(batch),
    w1: kernel([features, hidden]),
    b1: bias(hidden),
    w2: kernel([hidden, 10]),
    b2: bias(10),
  },
  params: ["w1", "b1", "w2", "b2"],
  flops: 2 * batch * (2 * features * hidden + 3 * hidden * 10),
  tolerance: 1e-2,
});

function cnnTrain({ batch, side, channels: [c0, c1, c2] }) {
  const features = c2 * Math.floor(side / 4) ** 2;
  return {
    inputs: {
      x: uniform([batch, c0, side, side]),
      y: oneHot(batch),
      w1: kernel([c1, c0, 3, 3], 9 * c0),
      b1: bias(c1),
      w2: kernel([c2, c1, 3, 3], 9 * c1),
      b2: bias(c2),
      w3: kernel([features, 10]),
      b3: bias(10),
    },
    params: ["w1", "b1", "w2", "b2", "w3", "b3"],
    flops: 2 * batch * (2 * side ** 2 * c1 * 9 * c0 + 3 * Math.floor(side / 2) ** 2 * c2 * 9 * c1 + 3 * features * 10),
    tolerance: 1e-2,
  };
}

function resnetTrain({ batch, side }) {
  const layers = convolutions.flatMap(({ name, inputs, outputs, size }) => [
    [name, kernel([outputs, inputs, size, size], inputs * size ** 2)],
    [`${name}Gain`, gain(outputs)],
    [`${name}Bias`, bias(outputs)],
  ]);
  const params = { ...Object.fromEntries(layers), w: kernel([512, 10]), b: bias(10) };
  const products = convolutions.map(
    ({ inputs, outputs, size, shrink }) => inputs * outputs * (size * (side / shrink)) ** 2,
  );
  return {
    inputs: { x: uniform([batch, 3, side, side]), y: oneHot(batch), ...params },
    params: Object.keys(params),
    flops: 6 * batch * products.reduce((a, b) => a + b),
    // A change of one ULP in the images flips a few relus, and moves these two steps by 1.5%.
    tolerance: 5e-2,
    unscored: true,
  };
}

const transformerBlock = {
  g1: gain(384),
  b1: bias(384),
  wqkv: kernel([384, 1152]),
  bqkv: bias(1152),
  wo: kernel([384, 384]),
  bo: bias(384),
  g2: gain(384),
  b2: bias(384),
  wup: kernel([384, 1536]),
  bup: bias(1536),
  wdown: kernel([1536, 384]),
  bdown: bias(384),
};
const TRANSFORMER_FLOPS = 2 * 128 * 384 * 12 * 384 + 4 * 128 * 128 * 384;

export const workloads = {
  // a @ b
  matmul: matmul(1024, 1024, 1024),
  matmul_odd: matmul(771, 1153, 515),
  // w @ x
  matvec: {
    inputs: { w: weight(uniform([4096, 4096])), x: uniform([4096]) },
    bytes: 4 * 4096 * 4096,
  },
  // 0.5 z (1 + tanh(sqrt(2/pi) (z + 0.044715 z^3))), where z = x + b
  gelu: {
    inputs: { x: uniform([1024, 4096], 4), b: weight(bias(4096)) },
    bytes: 8 * 1024 * 4096,
  },
  // over the last axis
  softmax: { inputs: { x: uniform([2048, 1000], 5) }, bytes: 8 * 2048 * 1000 },
  // (x - mean) / sqrt(variance + EPSILON) * g + b, over the last axis
  layernorm: {
    inputs: { x: uniform([2048, 768], 2, 0.5), ...weights({ g: gain(768), b: bias(768) }) },
    bytes: 8 * 2048 * 768,
  },
  // The terms cancel, so a dropped one shows; so does summation order, hence the tolerance.
  sum: { inputs: { x: uniform([2 ** 24]) }, bytes: 4 * 2 ** 24, tolerance: 1e-3 },
  // transpose(a) + b
  transpose_add: {
    inputs: { a: uniform([2048, 2048]), b: uniform([2048, 2048]) },
    bytes: 12 * 2048 * 2048,
  },
  // NCHW * OIHW, stride 1, pad 1, no bias. For the convolutions an engine may keep the images in
  // its own layout, converting in prepare() and read().
  conv2d: {
    inputs: { x: uniform([1, 64, 56, 56]), w: weight(kernel([64, 64, 3, 3], 576)) },
    flops: 2 * 64 * 56 * 56 * 576,
  },
  depthwise: {
    inputs: { x: uniform([1, 128, 56, 56]), w: weight(kernel([128, 1, 3, 3], 9)) },
    flops: 2 * 128 * 56 * 56 * 9,
  },
  // softmax(q @ k^T / 8) @ v on [heads, tokens, 64], no mask
  attention: {
    inputs: { q: uniform([8, 384, 64], 2), k: uniform([8, 384, 64], 2), v: uniform([8, 384, 64]) },
    flops: 4 * 8 * 384 * 384 * 64,
  },
  // Pre-norm, 6 heads of 64, no mask; the columns of wqkv are [q | k | v], each split by head:
  //   h = x + attention(layernorm(x, g1, b1) @ wqkv + bqkv) @ wo + bo
  //   y = h + gelu(layernorm(h, g2, b2) @ wup + bup) @ wdown + bdown
  transformer: { inputs: { x: uniform([128, 384]), ...weights(transformerBlock) }, flops: TRANSFORMER_FLOPS },
  // One SGD step on the mean softmax cross-entropy of relu(x @ w1 + b1) @ w2 + b2; y is one-hot.
  mlp_train: mlpTrain({ batch: 128, features: 784, hidden: 512 }),
  // The same step for 2 x (conv 3x3 pad 1, bias, relu, maxpool 2x2), flatten as CHW, dense.
  cnn_train: cnnTrain({ batch: 64, side: 28, channels: [1, 8, 16] }),
  // tanh(exp(-sqrt(abs(relu(a * b + a) - b))) * a). Here alone, run() includes reading back.
  small_ops: { inputs: { a: uniform([64]), b: uniform([64]) } },
  // In a new process, on one thread: import the adapter, then prepare, run and read its `matmul`.
  cold_start: { inputs: matmul(256, 256, 256).inputs, coldStartOf: "matmul" },
  // The SGD step of mlp_train for the network of resnet.mjs. Its batch norms keep no running statistics.
  resnet_train: resnetTrain({ batch: 8, side: 32 }),
  // The same for the block of `transformer`, and then a dense layer that classifies each token.
  transformer_train: {
    inputs: { x: uniform([128, 384]), y: oneHot(128), ...transformerBlock, w: kernel([384, 10]), b: bias(10) },
    params: [...Object.keys(transformerBlock), "w", "b"],
    flops: 3 * TRANSFORMER_FLOPS,
    tolerance: 1e-2,
    unscored: true,
  },
};

// BENCH_SIZES names a module whose default export builds the same workloads at other sizes.
const resize = env.BENCH_SIZES ? (await import(env.BENCH_SIZES)).default : () => ({});

/** The workloads that BENCH_SIZES replaced. */
export const resized = resize({ matmul, mlpTrain, cnnTrain, resnetTrain, uniform, weight, kernel, bias, gain });
Object.assign(workloads, resized);

/** Returns name -> { data: Float32Array, shape, weight }, the same on every call. */
export function makeInputs(name) {
  let state = [...name].reduce((h, c) => Math.imul(h, 31) + c.charCodeAt(0), 1) | 1;
  const random = () => {
    state ^= state << 13; // xorshift32
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const inputs = {};
  for (const [key, { shape, fill, weight = false }] of Object.entries(workloads[name].inputs)) {
    const data = new Float32Array(sizeOf(shape));
    for (let i = 0; i < data.length; i++) data[i] = fill(random, i);
    inputs[key] = { data, shape, weight };
  }
  return inputs;
}
