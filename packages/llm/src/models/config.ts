// What a model's file says of its sizes, in the same terms whether that is GGUF metadata or a config.json.

/** How positions past those of training are brought into range. */
export type RopeScaling =
  | { readonly kind: "linear"; readonly factor: number }
  /** Llama 3's: long waves are slowed by the factor, short ones are kept, and those between are blended. */
  | {
      readonly kind: "llama3";
      readonly factor: number;
      readonly lowFrequencyFactor: number;
      readonly highFrequencyFactor: number;
      readonly trainedLength: number;
    }
  | { readonly kind: "yarn"; readonly factor: number; readonly trainedLength: number };

/** A rotary position embedding. */
export interface RopeConfig {
  readonly base: number;
  readonly scaling?: RopeScaling | undefined;
}

/** Attention over only the latest positions, which some layers have. */
export interface SlidingWindow {
  readonly size: number;
  readonly rope: RopeConfig;
  hasLayer(layer: number): boolean;
}

/** The sizes and constants of a decoder. */
export interface Config {
  readonly architecture: string;
  readonly layers: number;
  readonly width: number;
  readonly hiddenWidth: number;
  readonly heads: number;
  readonly keyValueHeads: number;
  readonly headWidth: number;
  /** The most positions that it was trained for. */
  readonly contextLength: number;
  /** What the norms add to the mean square. */
  readonly eps: number;
  /** What multiplies the scores of attention. */
  readonly attentionScale: number;
  readonly rope: RopeConfig;
  readonly window?: SlidingWindow | undefined;
  /** The logits are squashed to lie within this. */
  readonly logitCap?: number | undefined;
}
