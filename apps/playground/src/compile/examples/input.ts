import { type Tensor, tensor } from "@weft/tensor";

/** A tensor that is in memory already, so that no kernel is needed to make it. */
export const input = (shape: readonly number[]): Tensor =>
  tensor(new Float32Array(shape.reduce((count, size) => count * size, 1)), { shape });
