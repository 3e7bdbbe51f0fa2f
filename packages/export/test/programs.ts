// Seeded random functions with weights, state, checks, loops, draws and a dynamic size, and calls for each.
import { cat, dim, rand, scan, tensor, where, whileLoop, zeros } from "@weft/tensor";

/** Mulberry32. */
function generator(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let t = Math.imul(state ^ (state >>> 15), 1 | state);
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t;
    return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32;
  };
  const int = (min, max) => min + Math.floor(next() * (max - min + 1));
  const floats = (length) => Float32Array.from({ length }, () => next() * 2 - 1);
  return { next, int, floats, pick: (items) => items[int(0, items.length - 1)] };
}

const SLOTS = 6;

/** Each makes a layer from [rows, width] to the same. `keep` names a tensor that the layer updates. */
const LAYERS = {
  pointwise: ({ pick, next }) => {
    const [op, scale] = [pick(["tanh", "sigmoid", "relu", "sin", "abs"]), next() * 4];
    return (x) => x.mul(scale)[op]();
  },
  linear: ({ weight, width }) => {
    const [up, bias, down] = [weight(width, 40), weight(40), weight(width, 40)];
    return (x) => x.matmul(up).add(bias).relu().matmul(down.transpose(0, 1));
  },
  folded: ({ weight, width }) => {
    const [a, b] = [weight(width, 3), weight(3, width)];
    return (x) => x.matmul(a.matmul(b).exp());
  },
  attention: () => (x) => x.matmul(x.transpose(0, 1)).softmax(1).matmul(x),
  centred: () => (x) => x.sub(x.sum(0, { keepdim: true }).div(7)).cumsum(1),
  narrowed: ({ pick }) => {
    const dtype = pick(["float16", "bfloat16", "int8", "int64", "float64"]);
    return (x) => x.clamp(-9, 9).mul(3).to(dtype).to("float32");
  },
  joined:
    ({ width }) =>
    (x) =>
      cat([x.flip([1]), x], { dim: 1 }).narrow(1, 1, width),
  noisy: () => (x) => where(rand(x.size()).lt(0.7), x, 0),
  lookup: ({ weight, width }) => {
    const table = weight(SLOTS, width);
    return (x, at) => x.add(table.indexSelect(0, at));
  },
  average: ({ weight, width, keep }) => {
    const mean = keep(weight(width));
    return (x) => x.sub(mean.mul_(0.5).add_(x.sum(0).tanh()));
  },
  cache: ({ width, keep }) => {
    const cache = keep(zeros([SLOTS, width]));
    return (x, at) => x.add(cache.indexCopy_(0, at, x.sum(0, { keepdim: true })).sum(0));
  },
  swapped: ({ weight, width, keep }) => {
    const [a, b] = [keep(weight(width)), keep(weight(width))];
    return (x) => {
      const held = a.clone();
      a.copy_(b);
      return x.add(b.copy_(held));
    };
  },
  recurrent: ({ weight, width }) => {
    const w = weight(width, width);
    const step = (h, row) => [h.matmul(w).add(row).tanh(), h];
    return (x) => scan(step, zeros([width]), x)[1];
  },
  halved: () => (x) =>
    whileLoop(
      (y) => y.abs().sum().gt(2),
      (y) => y.mul(0.5),
      x,
    ),
};

/** The function of a seed, with its example, its options and its calls. Each use has state of its own. */
export function randomProgram(seed) {
  const random = generator(seed);
  const { int, pick, floats, next } = random;
  const width = pick([1, 3, 8, 33]);
  const state = {};
  const tools = {
    ...random,
    width,
    weight: (...shape) => tensor(floats(shape.reduce((a, b) => a * b))).reshape(shape),
    keep: (kept) => {
      const own = kept.clone();
      state[`kept${Object.keys(state).length}`] = own;
      return own;
    },
  };
  const names = Array.from({ length: int(1, 5) }, () => pick(Object.keys(LAYERS)));
  const layers = names.map((name) => LAYERS[name](tools));
  const fn = (x, at) => {
    const y = layers.reduce((value, layer) => layer(value, at), x);
    return [y, y.gt(0), x];
  };
  const [least, most] = next() < 0.5 ? [int(0, 1), 20] : Array(2).fill(int(1, 20));
  const call = (rows, slot) => [
    { data: floats(rows * width), shape: [rows, width] },
    { data: Int32Array.of(slot), shape: [1] },
  ];
  const calls = Array.from({ length: 6 }, () =>
    call(next() < 0.2 ? least : int(least, most), next() < 0.2 ? SLOTS + int(0, 9) : int(0, SLOTS - 1)),
  );
  const dynamic = least < most ? [{ 0: dim("rows", { min: least, max: most }) }] : [];
  return { names, fn, example: call(int(Math.max(least, 1), most), 0), calls, dynamic, state };
}

export const layerNames = Object.keys(LAYERS);
