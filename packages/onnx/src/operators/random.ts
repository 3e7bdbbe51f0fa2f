// Operators that draw random numbers. A node with a "seed" has a stream of its own, which starts
// when the model is loaded. The others use weft's generator, which `manualSeed` seeds.

import { dtypes } from "@weft/dtype";
import { arange, multinomial, rand, randn, type Sizes, type Tensor, where } from "@weft/tensor";
import { keyForIteration, nextDraw, type RandomStream, sizeProduct, threefry } from "@weft/tensor/extend";
import type { Node } from "../graph.js";
import type { Call, Table } from "../run/call.js";
import { filled } from "../shapes.js";

const streams = /* @__PURE__ */ new WeakMap<Node, RandomStream>();

/** The next draw from the node's own stream, which is uniform from 0 to just under 1. */
function seeded(n: Call, shape: Sizes): Tensor {
  const { node, device } = n;
  const [seed] = new BigUint64Array(Float64Array.of(n.number("seed")).buffer);
  const stream = streams.get(node) ?? { seed, isSeeded: true, draws: 0 };
  streams.set(node, stream);
  const state = nextDraw(device, () => stream);
  const counter = arange(sizeProduct(shape), { dtype: dtypes.int32, device }).to("uint32");
  const [word] = threefry(keyForIteration([state.slice(0), state.slice(1)], state.slice(2)), [counter, state.slice(2)]);
  return word
    .bitwiseRightShift(8)
    .to("float32")
    .mul(2 ** -24)
    .reshape(shape);
}

const unit = (n: Call, shape: Sizes): Tensor => (n.has("seed") ? seeded(n, shape) : rand(shape, { device: n.device }));

const uniform = (n: Call, shape: Sizes): Tensor =>
  unit(n, shape)
    .mul(n.number("high", 1) - n.number("low", 0))
    .add(n.number("low", 0));

/** Box and Muller's transform. */
const seededNormal = (n: Call, shape: Sizes): Tensor =>
  seeded(n, shape)
    .neg()
    .log1p()
    .mul(-2)
    .sqrt()
    .mul(
      seeded(n, shape)
        .mul(2 * Math.PI)
        .cos(),
    );

const normal = (n: Call, shape: Sizes): Tensor =>
  (n.has("seed") ? seededNormal(n, shape) : randn(shape, { device: n.device }))
    .mul(n.number("scale", 1))
    .add(n.number("mean", 0));

function categorical(n: Call): Tensor {
  const [probabilities, count] = [n.input(0).softmax(-1), n.number("sample_size", 1)];
  if (!n.has("seed")) return multinomial(probabilities, count, { replacement: true });
  const ends = probabilities.cumsum(1).unsqueeze(1);
  const points = seeded(n, [ends.size(0), count, 1]).mul(ends.amax(2, { keepdim: true }));
  return ends.gt(points).to("int32").argmax(2);
}

/** The random operators. */
export const randomOperators: Table = {
  Bernoulli: (n) =>
    uniform(n, n.shapeOf(0))
      .lt(n.input(0))
      .to(n.dtype("dtype", n.peek(0).dtype)),
  Dropout(n) {
    const { shape, dtype } = n.peek(0);
    const maskType = n.opset < 10 ? dtype : dtypes.bool;
    if (!n.scalar(2, 0)) return [n.peek(0), filled(n.device, maskType, shape, 1)];
    const ratio = n.scalar(1, 0.5);
    const kept = uniform(n, shape).ge(ratio);
    return [where(kept, n.input(0).div(1 - ratio), 0), kept];
  },
  Multinomial: (n) => categorical(n).to(n.dtype("dtype", dtypes.int32)),
  RandomNormal: (n) => normal(n, n.numbers("shape")).to(n.dtype("dtype", dtypes.float32)),
  RandomNormalLike: (n) => normal(n, n.shapeOf(0)).to(n.dtype("dtype", n.peek(0).dtype)),
  RandomUniform: (n) => uniform(n, n.numbers("shape")).to(n.dtype("dtype", dtypes.float32)),
  RandomUniformLike: (n) => uniform(n, n.shapeOf(0)).to(n.dtype("dtype", n.peek(0).dtype)),
};
