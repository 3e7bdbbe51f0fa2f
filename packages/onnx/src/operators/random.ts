// Operators that draw random numbers, and so never fold. They use weft's generator, which `manualSeed` seeds.
import { dtypes } from "@weft/dtype";
import { multinomial, rand, randn, type Tensor, where } from "@weft/tensor";
import { filled } from "@weft/tensor/internal";
import type { Call, Table } from "../run/call.js";
import { widened } from "./precision.js";

const uniform = (n: Call, shape: readonly number[]): Tensor =>
  rand(shape, { device: n.device })
    .mul(n.number("high", 1) - n.number("low", 0))
    .add(n.number("low", 0));

const normal = (n: Call, shape: readonly number[]): Tensor =>
  randn(shape, { device: n.device }).mul(n.number("scale", 1)).add(n.number("mean", 0));

/** The random operators. */
export const randomOperators: Table = {
  Bernoulli: (n) =>
    uniform(n, n.peek(0).shape)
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
  Multinomial: (n) =>
    multinomial(widened(n.input(0)).softmax(-1), n.number("sample_size", 1), { replacement: true }).to(
      n.dtype("dtype", dtypes.int32),
    ),
  RandomNormal: (n) => normal(n, n.numbers("shape")).to(n.dtype("dtype", dtypes.float32)),
  RandomNormalLike: (n) => normal(n, n.peek(0).shape).to(n.dtype("dtype", n.peek(0).dtype)),
  RandomUniform: (n) => uniform(n, n.numbers("shape")).to(n.dtype("dtype", dtypes.float32)),
  RandomUniformLike: (n) => uniform(n, n.peek(0).shape).to(n.dtype("dtype", n.peek(0).dtype)),
};
