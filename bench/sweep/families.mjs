// The ops of the sweep. A family has lines, along each of which one size changes a little at a time.
import { F } from "../../packages/nn/dist/index.js";
import { cat } from "../../packages/tensor/dist/index.js";

// Around the widths of vectors, tiles and blocks, and at the powers of two, whose strides collide in a cache.
const SHORT = [2, 3, 4, 5, 7, 8, 9, 12, 13, 16, 17, 24, 31, 32, 33];
const MEDIUM = [...SHORT, 48, 63, 64, 65, 97, 127, 128, 129];
const LONG = [...MEDIUM, 255, 256, 257, 509, 1000, 1024, 1025, 2048, 4093, 4096, 8192, 16_411, 32_768, 65_537, 131_072];

const ELEMENTS = 2 ** 18;
// An element that comes from memory takes about as long as this many multiply-adds.
const PRODUCTS_PER_ELEMENT = 4;

export const elementsOf = (shape) => shape.reduce((a, b) => a * b, 1);
const elementsIn = (shapes) => shapes.reduce((sum, shape) => sum + elementsOf(shape), 0);

/** An op on a matrix of about one number of elements, from tall to wide. */
const onMatrix = (fn, { sizes = LONG, shapes = (shape) => [shape] } = {}) => ({
  fn,
  work: ([shape]) => elementsOf(shape),
  lines: { columns: { sizes, shapes: (n) => shapes([Math.round(ELEMENTS / n), n]) } },
});

/** An op with multiply-adds. `weights` is the position of the input that a jitted function closes over. */
const contraction = (fn, products, lines, weights) => ({
  fn,
  weights,
  work: (shapes) => products(...shapes) + PRODUCTS_PER_ELEMENT * elementsIn(shapes),
  lines: Object.fromEntries(Object.entries(lines).map(([name, [sizes, shapes]]) => [name, { sizes, shapes }])),
});

const UP_TO_1025 = LONG.filter((n) => n <= 1025);
const SIDES = MEDIUM.filter((n) => n >= 4 && n <= 65);

/** A product of `[m, k]` and `[k, n]`, whose factors `stored` may transpose. */
function product(fn, stored, weights) {
  const lines = {
    rows: [MEDIUM, (m) => stored([m, 1536], [1536, 384])],
    depth: [UP_TO_1025, (k) => stored([192, k], [k, 192])],
    columns: [UP_TO_1025, (n) => stored([192, 256], [256, n])],
    width: [[500, 512, 768, 1000, 1024, 1025, 2040, 2048, 3000, 3072, 4093, 4096], (n) => stored([16, 512], [512, n])],
  };
  return contraction(fn, (a, b) => elementsOf(a) * stored(a, b)[1][1], lines, weights);
}

// biome-ignore-start format: a table
const convolution = (side, options) => ({
  hasFixedWeights: true,
  ...contraction(
    (x, w) => F.conv2d(x, w, options),
    ([batch, , height, width], weight) => batch * height * width * elementsOf(weight),
    {
      side: [
        SIDES,
        (n) => [
          [1, 32, n, n],
          [32, 32, side, side],
        ],
      ],
      inputs: [
        MEDIUM,
        (n) => [
          [1, n, 28, 28],
          [32, n, side, side],
        ],
      ],
      outputs: [
        MEDIUM,
        (n) => [
          [1, 32, 28, 28],
          [n, 32, side, side],
        ],
      ],
      batch: [
        SHORT,
        (n) => [
          [n, 32, 7, 7],
          [32, 32, side, side],
        ],
      ],
    },
    1,
  ),
});

const onImages = (fn, weights = () => []) => ({
  fn,
  weights: 1,
  hasFixedWeights: true,
  work: ([shape]) => elementsOf(shape),
  lines: {
    side: { sizes: SIDES, shapes: (n) => [[Math.round(8192 / n / n), 16, n, n], ...weights(16)] },
    channels: { sizes: MEDIUM, shapes: (n) => [[1, n, 56, 56], ...weights(n)] },
  },
});

export const families = {
  add_row: onMatrix((x, y) => x.add(y), { shapes: (shape) => [shape, [shape[1]]] }),
  add_column: onMatrix((x, y) => x.add(y), { shapes: (shape) => [shape, [shape[0], 1]] }),
  transpose: onMatrix((x) => x.transpose(0, 1).add(1)),
  flip: onMatrix((x) => x.flip([1]).add(1)),
  pad: onMatrix((x) => F.pad(x, [1, 1, 1, 1])),
  cat: onMatrix((x) => cat([x, x], { dim: 1 })),
  sum_rows: onMatrix((x) => x.sum(1)),
  sum_columns: onMatrix((x) => x.sum(0)),
  argmax_rows: onMatrix((x) => x.argmax(1)),
  argmax_columns: onMatrix((x) => x.argmax(0)),
  variance: onMatrix((x) => x.var(1)),
  softmax_rows: onMatrix((x) => x.softmax(1)),
  softmax_columns: onMatrix((x) => x.softmax(0)),
  cumsum_rows: onMatrix((x) => x.cumsum(1)),
  cumsum_columns: onMatrix((x) => x.cumsum(0)),
  sort: onMatrix((x) => x.argsort(1)),
  topk: onMatrix((x) => x.topk(5).indices, { sizes: LONG.filter((n) => n >= 5) }),
  matmul: product(
    (a, b) => a.matmul(b),
    (a, b) => [a, b],
  ),
  linear: product(
    (x, w) => F.linear(x, w),
    (a, b) => [a, b.toReversed()],
    1,
  ),
  weight_gradient: product(
    (a, b) => a.transpose(0, 1).matmul(b),
    (a, b) => [a.toReversed(), b],
  ),
  batched_matmul: contraction(
    (a, b) => a.matmul(b),
    (a, b) => elementsOf(a) * b[2],
    {
      side: [MEDIUM, (n) => Array(2).fill([Math.round(65_536 / n / n), n, n])],
    },
  ),
  attention: contraction(
    (q, k) => F.scaledDotProductAttention(q, k, k),
    (q, k) => 2 * elementsOf(q) * k[2],
    {
      queries: [
        MEDIUM,
        (n) => [
          [1, 4, n, 64],
          [1, 4, 256, 64],
        ],
      ],
      keys: [
        UP_TO_1025,
        (n) => [
          [1, 4, 128, 64],
          [1, 4, n, 64],
        ],
      ],
    },
  ),
  conv_1x1: convolution(1, {}),
  conv_3x3: convolution(3, { padding: 1 }),
  depthwise: onImages(
    (x, w) => F.conv2d(x, w, { padding: 1, groups: w.shape[0] }),
    (n) => [[n, 1, 3, 3]],
  ),
  max_pool: onImages((x) => F.maxPool2d(x, 3, { stride: 2, padding: 1 })),
};
// biome-ignore-end format: a table
