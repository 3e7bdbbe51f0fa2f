// The rows of `pnpm bench:dynamic`. Each has its arguments' shapes, in which N is the size that varies, its weights'
// shapes, and a function of the arguments and then the weights. An argument that is just N is that number.
import { F } from "../../packages/nn/dist/index.js";
import { cat, grad } from "../../packages/tensor/dist/index.js";

export const N = "n";

const WIDTH = 256;
const HEADS = 4;
const HEAD = WIDTH / HEADS;

const attend = (q, k, v) =>
  q
    .matmul(k.transpose(-1, -2))
    .mul(HEAD ** -0.5)
    .softmax(-1)
    .matmul(v);

function block(x, scale, shift, wq, wk, wv, wo, up, upBias, down) {
  const normed = F.layerNorm(x, [WIDTH], { weight: scale, bias: shift });
  const heads = (w) => F.linear(normed, w).reshape([-1, HEADS, HEAD]).transpose(0, 1);
  const mixed = attend(heads(wq), heads(wk), heads(wv)).transpose(0, 1).reshape([-1, WIDTH]);
  const y = x.add(F.linear(mixed, wo));
  return y.add(F.linear(F.gelu(F.linear(F.layerNorm(y, [WIDTH], { weight: scale, bias: shift }), up, upBias)), down));
}

const convolutions = (x, w1, w2, w3) =>
  [w1, w2, w3].reduce((y, w) => F.conv2d(y, w, undefined, { padding: 1 }).relu(), x);

const square = [WIDTH, WIDTH];
const filters = [
  [16, 3, 3, 3],
  [32, 16, 3, 3],
  [32, 32, 3, 3],
];
const cache = [8, 1024, HEAD];

// biome-ignore format: a table
export const rows = {
  linear_rows: { args: [[N, 512]], weights: [[512, 512], [512]], fn: (x, w, b) => F.linear(x, w, b).relu() },
  linear_columns: { args: [[512, N]], weights: [[512, 512]], fn: (x, w) => w.matmul(x) },
  weight_gradient: { args: [[N, 256], [N, 512]], fn: (g, x) => g.transpose(0, 1).matmul(x) },
  train_step: {
    args: [[N, WIDTH]],
    weights: [[512, WIDTH], [512], [WIDTH, 512]],
    fn(x, ...weights) {
      const [up, bias, down] = weights.map((w) => w.detach().requiresGrad_());
      const loss = F.linear(F.linear(x, up, bias).relu(), down).square().mean();
      return cat(grad(loss, [up, bias, down]).map((g) => g.flatten()));
    },
  },
  attention: { args: Array(3).fill([HEADS, N, HEAD]), fn: attend },
  block: {
    args: [[N, WIDTH]],
    weights: [[WIDTH], [WIDTH], square, square, square, square, [1024, WIDTH], [1024], [WIDTH, 1024]],
    fn: block,
  },
  decode_cache: {
    args: [[8, 1, HEAD], cache, cache, N],
    fn: (q, k, v, n) => attend(q, k.narrow(1, 0, n), v.narrow(1, 0, n)),
  },
  softmax_rows: { args: [[N, 1000]], fn: (x) => x.softmax(1) },
  softmax_along: { args: [[512, N]], fn: (x) => x.softmax(1) },
  softmax_columns: { args: [[512, N]], fn: (x) => x.softmax(0) },
  layer_norm_rows: { args: [[N, 768]], weights: [[768], [768]], fn: (x, weight, bias) => F.layerNorm(x, [768], { weight, bias }) },
  layer_norm_along: {
    args: [[512, N]],
    fn(x) {
      const centred = x.sub(x.mean(1, { keepdim: true }));
      return centred.mul(centred.square().mean(1, { keepdim: true }).add(1e-5).rsqrt());
    },
  },
  gelu: { args: [[512, N]], fn: (x) => F.gelu(x) },
  transpose: { args: [[N, 512]], fn: (x) => x.transpose(0, 1).add(1) },
  depthwise_image: {
    args: [[1, 32, N, N]],
    weights: [[32, 1, 3, 3]],
    fn: (x, w) => F.maxPool2d(F.conv2d(x, w, undefined, { padding: 1, groups: 32 }).relu(), 2),
    sizes: [7, 14, 32, 75],
  },
  conv_batch: { args: [[N, 3, 16, 16]], weights: filters, fn: convolutions, sizes: [1, 3, 8, 32] },
  conv_image: { args: [[1, 3, N, N]], weights: filters, fn: convolutions, sizes: [7, 14, 32, 75] },
};
