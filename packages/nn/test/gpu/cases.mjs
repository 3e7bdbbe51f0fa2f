// The benchmark's workloads and ops that are easy to plan badly, each as the shapes of its inputs, a function and
// any bounds of its own.
import { F } from "@weft/nn";
import { fromBuffer, grad, jit } from "@weft/tensor";

const ints = (...shape) => ({ shape, dtype: "int32" });
const weight = (...shape) => ({ shape, isWeight: true });
const gelu = (x) => F.gelu(x, { approximate: "tanh" });
const norm = (x, weight, bias) => F.layerNorm(x, x.shape.slice(-1), { weight, bias });
const convBlock = (x, w) => F.maxPool2d(F.conv2d(x, w, null, { padding: 1 }).relu(), 2);
const matmul = (a, b) => a.matmul(b);
const conv = (options) => (x, w) => F.conv2d(x, w, null, options);
const crossEntropy = (logits, y) => logits.logSoftmax(-1).mul(y).sum().neg();

/** The gradients of a loss, for all but the first `skipped` inputs. */
const gradients =
  (skipped, loss) =>
  (...inputs) => {
    const trained = inputs.slice(skipped).map((x) => x.detach().requiresGrad_());
    return grad(loss(...inputs.slice(0, skipped), ...trained), trained);
  };

const embeddingGradient = gradients(2, (at, g, table) => F.embedding(at, table).mul(g).sum());

function transformer(x, gain, bias, wqkv, wo, up, down) {
  const [q, k, v] = norm(x, gain, bias).matmul(wqkv).reshape([128, 18, 64]).transpose(0, 1).chunk(3);
  const h = x.add(F.scaledDotProductAttention(q, k, v).transpose(0, 1).reshape([128, 384]).matmul(wo));
  return h.add(gelu(norm(h, gain, bias).matmul(up)).matmul(down));
}

// biome-ignore format: a table
export const cases = {
  "matmul": [[[1024, 1024], [1024, 1024]], matmul],
  "matmul_odd": [[[771, 1153], [1153, 515]], matmul],
  "matvec": [[[4096, 4096], [4096]], matmul],
  "gelu": [[[1024, 4096], [4096]], (x, b) => gelu(x.add(b))],
  "softmax": [[[2048, 1000]], (x) => x.softmax(-1)],
  "layernorm": [[[2048, 768], [768], [768]], norm],
  "sum": [[[2 ** 24]], (x) => x.sum()],
  "transpose_add": [[[2048, 2048], [2048, 2048]], (a, b) => a.transpose(0, 1).add(b), { banks: 1 }],
  "conv2d": [[[1, 64, 56, 56], [64, 64, 3, 3]], conv({ padding: 1 })],
  "depthwise": [[[1, 128, 56, 56], [128, 1, 3, 3]], conv({ padding: 1, groups: 128 })],
  "attention": [[[8, 384, 64], [8, 384, 64], [8, 384, 64]], (q, k, v) => F.scaledDotProductAttention(q, k, v)],
  "transformer": [[[128, 384], [384], [384], [384, 1152], [384, 384], [384, 1536], [1536, 384]], transformer],
  "mlp_train": [[[128, 784], [128, 10], [784, 512], [512], [512, 10]],
    gradients(2, (x, y, w1, b1, w2) => crossEntropy(x.matmul(w1).add(b1).relu().matmul(w2), y))],
  "cnn_train": [[[64, 1, 28, 28], [64, 10], [8, 1, 3, 3], [16, 8, 3, 3], [784, 10]],
    gradients(2, (x, y, w1, w2, w3) => crossEntropy(convBlock(convBlock(x, w1), w2).flatten(1).matmul(w3), y))],

  "a vector times a matrix": [[[4096], [4096, 4096]], matmul],
  "a vector times an odd matrix": [[[3001], [3001, 777]], matmul],
  "an odd matrix times a vector": [[[777, 3001], [3001]], matmul],
  "a linear layer": [[[512, 768], [3072, 768]], (x, w) => F.linear(x, w), { banks: 1 }],
  "a linear layer on 3 rows": [[[3, 1536], [384, 1536]], (x, w) => F.linear(x, w)],
  "a deep product": [[[50000, 30], [50000, 20]], (a, b) => a.transpose(0, 1).matmul(b)],
  "a convolution of 512 channels of 7x7": [[[1, 512, 7, 7], [512, 512, 3, 3]], conv({ padding: 1 })],
  "a linear layer with a constant weight": [[[512, 777], weight(1001, 777)], (x, w) => F.linear(x, w)],
  "two convolutions with constant weights": [[[1, 64, 28, 28], weight(128, 64, 3, 3), weight(128, 128, 3, 3)],
    (x, a, b) => conv({ padding: 1 })(conv({ padding: 1 })(x, a).relu(), b)],
  "a strided convolution of an image": [[[1, 3, 224, 224], [64, 3, 7, 7]], conv({ padding: 3, stride: 2 })],
  "a pointwise convolution": [[[1, 256, 14, 14], [1024, 256, 1, 1]], conv({})],
  "column sums": [[[4096, 4096]], (x) => x.sum(0)],
  "sums of 3 columns": [[[1000003, 3]], (x) => x.sum(0)],
  "sums of short rows": [[[100000, 12]], (x) => x.sum(1)],
  "sums of 5 long rows": [[[5, 300001]], (x) => x.sum(1)],
  "column variances": [[[3000, 500]], (x) => x.var(0)],
  "variances of 8 columns": [[[300000, 8]], (x) => x.var(0)],
  "an argmax of columns": [[[3000, 500]], (x) => x.argmax(0)],
  "the means of channels": [[[32, 16, 55, 55]], (x) => x.mean([0, 2, 3])],
  "a softmax of short rows": [[[65536, 10]], (x) => x.softmax(-1)],
  "a softmax of columns": [[[1000, 2048]], (x) => x.softmax(0)],
  "a softmax of 8 vocabularies": [[[8, 50257]], (x) => x.softmax(-1)],
  "a softmax of one vocabulary": [[[1, 32000]], (x) => x.softmax(-1), { threads: 1024 }],
  "an odd bias": [[[999, 1001], [1001]], (x, b) => x.add(b)],
  "an odd transpose": [[[1031, 777]], (x) => x.transpose(0, 1).neg()],
  "channels moved last": [[[8, 3, 224, 224]], (x) => x.permute([0, 2, 3, 1]).neg()],
  "channels moved first": [[[8, 224, 224, 3]], (x) => x.permute([0, 3, 1, 2]).neg()],
  "a scan of integers": [[ints(2 ** 24)], (x) => x.cumsum(0)],
  "a scan of floats": [[[3000001]], (x) => x.cumsum(0)],
  "a scan of rows": [[[5000, 200]], (x) => x.cumsum(1)],
  "a scan of columns": [[ints(100000, 40)], (x) => x.cumsum(0)],
  "a scatter": [[[2 ** 24], ints(2 ** 24), [2 ** 24]], (x, at, y) => x.scatter(0, at, y)],
  "a histogram": [[[1000], ints(2 ** 24), [2 ** 24]], (x, at, y) => x.scatterAdd(0, at, y)],
  "an embedding's gradient": [[ints(4096), [4096, 256], [1000, 256]], embeddingGradient],
};

const matrix = (size, elements = size(2 ** 18, 2 ** 24), rows = size(3, elements / 3)) => [
  rows,
  Math.ceil(elements / rows),
];

/** Each draws a case, given `size(least, most)`. */
export const families = {
  "a product": (size, k = size(64, 4096)) => [
    [
      [size(64, 4096), k],
      [k, size(64, 4096)],
    ],
    matmul,
  ],
  "a linear layer": (size, k = size(256, 4096)) => [
    [
      [size(2, 600), k],
      [size(512, 4096), k],
    ],
    (x, w) => F.linear(x, w),
  ],
  "a vector times a matrix": (size, shape = matrix(size)) => [[[shape[0]], shape], matmul],
  "a convolution": (size, channels = size(32, 512), side = size(7, 56)) => [
    [
      [size(1, 4), channels, side, side],
      [size(32, 512), channels, 3, 3],
    ],
    conv({ padding: 1 }),
  ],
  "a sum of columns": (size) => [[matrix(size)], (x) => x.sum(0)],
  "a sum of rows": (size) => [[matrix(size)], (x) => x.sum(1)],
  "a softmax": (size) => [[matrix(size)], (x) => x.softmax(-1)],
  "a softmax of a vocabulary": (size) => [[[size(16000, 260000)]], (x) => x.softmax(-1), { threads: 1024 }],
  "a transpose": (size) => [[matrix(size)], (x) => x.transpose(0, 1).neg()],
  "a scan of rows": (size) => [[matrix(size)], (x) => x.cumsum(1)],
  "a scan of columns": (size) => [[matrix(size)], (x) => x.cumsum(0)],
  "a scatter": (size, n = size(2 ** 16, 2 ** 24)) => [
    [[size(10, n)], ints(n), [n]],
    (x, at, y) => x.scatterAdd(0, at, y),
  ],
  "an embedding's gradient": (size, tokens = size(512, 32768), width = size(128, 1024)) => [
    [ints(tokens), [tokens, width], [size(100, 50000), width]],
    embeddingGradient,
  ],
};

/** Gives the work of one call of a case's jitted function. */
export function workOf([specs, fn], device) {
  const inputs = specs.map((spec) => fromBuffer({}, { device, shape: spec.shape ?? spec, dtype: spec.dtype }));
  // Weights are closed over, so they may be packed.
  const given = inputs.filter((_, i) => !specs[i].isWeight);
  const step = jit((...args) => fn(...inputs.map((x) => args[given.indexOf(x)] ?? x)));
  return () => Promise.all([step(...given)].flat().map((result) => result.realize()));
}
