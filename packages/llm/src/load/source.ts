// What a GGUF file and a Hugging Face folder have in common.
import { dtypes } from "@weft/dtype";
import type { Tensor } from "@weft/tensor";
import { show, tensorFromStorage } from "@weft/tensor/extend";
import { ModelError, quote } from "../errors.js";
import type { GgmlType } from "../gguf/types.js";
import type { Config } from "../models/config.js";
import type { Weights } from "../models/weights.js";
import type { Tokenizer } from "../tokenizer/tokenizer.js";

/** A model of which all has been read but the weights. */
export interface ModelSource {
  readonly config: Config;
  readonly tokenizer: Tokenizer;
  /** The weights take at least so many bytes. */
  readonly bytes: number;
  /** Reads the weights, a tensor at a time. */
  readInto(weights: Weights): Promise<void>;
  /** Cancels what is left of a download. */
  close(): void;
}

/** The types that hold plain floats. */
export const FLOAT_TYPES = { F32: dtypes.float32, F16: dtypes.float16, BF16: dtypes.bfloat16 } as const;

/** Throws unless a tensor is a vector or a matrix, with some elements. */
export function assertWeightShape(name: string, shape: readonly number[]): void {
  if ((shape.length === 1 || shape.length === 2) && !shape.includes(0)) return;
  throw new ModelError(`loadLlm: the tensor ${quote(name)} is ${show(shape)}, which is no vector or matrix of weights`);
}

/** A float32 vector from the bytes of one. */
export function vectorOf(name: string, type: GgmlType, bytes: Uint8Array, device: Tensor["device"]): Tensor {
  if (type !== "F32" && type !== "F16" && type !== "BF16") {
    throw new ModelError(`loadLlm: the vector ${quote(name)} is ${type}, and must be F32, F16 or BF16`);
  }
  const { buffer } = new Uint8Array(bytes);
  const elements = type === "F32" ? new Float32Array(buffer) : new Uint16Array(buffer);
  const form = { device, dtype: FLOAT_TYPES[type], shape: [elements.length] };
  const stored = tensorFromStorage(`loadLlm: ${name}`, elements, form);
  if (type === "F32") return stored;
  const widened = stored.to("float32");
  stored.dispose();
  return widened;
}
