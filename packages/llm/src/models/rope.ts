// Rotary position embeddings. Element `i` of a head's first half and element `i` of its second turn as a pair.
import { Module } from "@weft/nn";
import { type Tensor, tensor } from "@weft/tensor";
import type { RopeConfig, RopeScaling } from "./config.js";

const clamp = (x: number): number => Math.min(Math.max(x, 0), 1);

// YaRN keeps a wave that turns this often within the trained length, and slows in full one that turns only once.
const YARN_FAST_TURNS = 32;

/** How much of a pair's frequency is left as it was trained, from 0 to 1. The rest is divided by the factor. */
function keptShare(scaling: RopeScaling, base: number, pair: number, pairs: number): number {
  switch (scaling.kind) {
    case "linear":
      return 0;
    case "llama3": {
      const turns = (scaling.trainedLength * base ** (-pair / pairs)) / (2 * Math.PI);
      return clamp((turns - scaling.lowFrequencyFactor) / (scaling.highFrequencyFactor - scaling.lowFrequencyFactor));
    }
    case "yarn": {
      const pairWith = (turns: number): number =>
        (pairs * Math.log(scaling.trainedLength / (turns * 2 * Math.PI))) / Math.log(base);
      const first = Math.max(Math.floor(pairWith(YARN_FAST_TURNS)), 0);
      const last = Math.min(Math.ceil(pairWith(1)), 2 * pairs - 1);
      return 1 - clamp((pair - first) / Math.max(last - first, 0.001));
    }
  }
}

/** The cosines and sines for some positions. Each is `[positions, 1, 2, pairs]`, to meet a head in two halves. */
export interface Rotation {
  readonly cos: Tensor;
  readonly sin: Tensor;
}

/** Gives the rotation for each position. */
export class Rope extends Module {
  /** The radians for each position, negative in the first half, which gives that half's sines their sign. */
  readonly frequencies: Tensor;
  readonly #magnitude: number;

  /** `divisors` has a number for each pair, which is how a GGUF file states Llama 3's scaling. */
  constructor({ base, scaling }: RopeConfig, headWidth: number, device: Tensor["device"], divisors?: Tensor) {
    super();
    const pairs = headWidth / 2;
    const frequencies = Array.from({ length: pairs }, (_, pair) => {
      const kept = scaling ? keptShare(scaling, base, pair, pairs) : 1;
      return base ** (-pair / pairs) * (kept + (1 - kept) / (scaling?.factor ?? 1));
    });
    const signed = tensor([frequencies.map((frequency) => -frequency), frequencies], { dtype: "float32", device });
    this.frequencies = divisors ? signed.div(divisors) : signed;
    this.#magnitude = scaling?.kind === "yarn" && scaling.factor > 1 ? 1 + 0.1 * Math.log(scaling.factor) : 1;
  }

  forward(positions: Tensor): Rotation {
    const angles = positions.to("float32").reshape([-1, 1, 1, 1]).mul(this.frequencies);
    return { cos: angles.cos().mul(this.#magnitude), sin: angles.sin().mul(this.#magnitude) };
  }
}

/** Turns the heads of `[..., positions, heads, headWidth]`. */
export function rotate(x: Tensor, { cos, sin }: Rotation): Tensor {
  const halves = x.reshape([...x.size().slice(0, -1), 2, -1]);
  return halves
    .mul(cos)
    .add(halves.flip([-2]).mul(sin))
    .reshape(x.size());
}
