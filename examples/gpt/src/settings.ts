import type { Architecture } from "./model.js";

/** Everything that decides the losses of a run, apart from its text. */
export interface Settings extends Architecture {
  /** The length of the run, over which the learning rate decays. */
  readonly steps: number;
  readonly batch: number;
  /** The greatest learning rate. */
  readonly lr: number;
  readonly seed: number;
}

/** The settings of a new run, where none are given. */
export const DEFAULTS: Settings = {
  context: 64,
  width: 96,
  heads: 4,
  layers: 3,
  dropout: 0,
  steps: 1200,
  batch: 16,
  lr: 0.004,
  seed: 1,
};
