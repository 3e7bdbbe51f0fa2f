import { rand, type Tensor, where } from "@weft/tensor";
import { assertKind, assertNoExtra, composite, flag, readOptions, realNumber } from "@weft/tensor/extend";

/** The options of `dropout`. */
export interface DropoutOptions {
  /** The probability with which each element is zeroed: 0.5 unless given. */
  readonly p?: number;
  /** If this is false, nothing is dropped. */
  readonly training?: boolean;
}

/** `dropout` without its checks. */
export function dropped(x: Tensor, probability: number): Tensor {
  if (probability === 0) return x;
  return composite(() => {
    const isKept = rand(x.shape, { device: x.device }).ge(probability);
    return where(isKept, x, 0).mul(probability < 1 ? 1 / (1 - probability) : 0);
  });
}

/** Zeroes elements at random, and scales up the rest to keep the mean. Under `jit` each call draws anew. */
export function dropout(x: Tensor, options?: DropoutOptions): Tensor {
  assertNoExtra("dropout", arguments, 2);
  const { p = 0.5, training = true } = readOptions("dropout", options, ["p", "training"]);
  assertKind("dropout", "the input", x, "float");
  realNumber("dropout", "p", p, 0, 1);
  return flag("dropout", "training", training) ? dropped(x, p) : x;
}
