// Learning rates as functions of a count of steps.
import { assertNoExtra, guarded, readOptions, realNumber, show, wholeNumber } from "@weft/tensor/extend";
import type { Progress } from "./learning-rate.js";
import { Optimizer } from "./optimizer.js";

/** How far a schedule has come. It is plain JSON. */
export interface ScheduleState {
  /** The number of steps so far. */
  readonly lastEpoch: number;
  /** The optimizer's rate when the schedule was made. */
  readonly baseLr: number;
}

/** Sets an optimizer's learning rate from the rate that it began with and the number of steps so far. */
export abstract class LRScheduler {
  readonly #rateAt: (epoch: number, baseLr: number) => number;
  #state: ScheduleState;
  readonly #progress: Progress = {
    next: () => this.#rateAt(this.#state.lastEpoch + 1, this.#state.baseLr),
    move: (by) => {
      this.#state = { ...this.#state, lastEpoch: Math.max(0, this.#state.lastEpoch + by) };
    },
  };

  protected constructor(
    name: string,
    readonly optimizer: Optimizer,
    rateAt: (epoch: number, baseLr: number) => number,
  ) {
    if (!(optimizer instanceof Optimizer))
      throw new TypeError(`${name}: expected an optimizer, but got ${show(optimizer)}`);
    this.#rateAt = rateAt;
    this.#state = { lastEpoch: 0, baseLr: optimizer.lr };
    optimizer.rate.schedule();
    optimizer.lr = rateAt(0, optimizer.lr);
  }

  /** The number of steps so far. */
  get lastEpoch(): number {
    this.optimizer.rate.assertKnown("lastEpoch");
    return guarded(() => this.#state.lastEpoch);
  }

  /**
   * Moves on to the next rate, unless the one step of the optimizer since its last fails. It may be called inside a
   * jitted step, which needs no new trace for that.
   */
  step(): void {
    assertNoExtra("step", arguments, 0);
    this.optimizer.rate.advance(this.#progress);
  }

  /** How far it has come. */
  stateDict(): ScheduleState {
    return { ...this.#state, lastEpoch: this.lastEpoch };
  }

  /** Goes on from a state, and sets the optimizer's rate to match. */
  loadStateDict(state: ScheduleState): void {
    const name = "loadStateDict";
    const read = readOptions(name, state, ["lastEpoch", "baseLr"]);
    const [lastEpoch, baseLr] = [
      wholeNumber(name, "lastEpoch", read.lastEpoch, 0),
      realNumber(name, "baseLr", read.baseLr, 0),
    ];
    this.optimizer.rate.set(this.#rateAt(lastEpoch, baseLr), () => {
      this.#state = { lastEpoch, baseLr };
    });
  }
}

/** Multiplies the rate by `gamma`, 0.1 unless given, every `stepSize` steps. */
export class StepLR extends LRScheduler {
  constructor(optimizer: Optimizer, stepSize: number, options?: { readonly gamma?: number }) {
    const gamma = realNumber("StepLR", "gamma", readOptions("StepLR", options, ["gamma"]).gamma ?? 0.1, 0);
    wholeNumber("StepLR", "stepSize", stepSize, 1);
    super("StepLR", optimizer, (epoch, baseLr) => baseLr * gamma ** Math.floor(epoch / stepSize));
  }
}

/** Lowers the rate along half a cosine, to `etaMin` or else 0 after `tMax` steps. Beyond them it rises again. */
export class CosineAnnealingLR extends LRScheduler {
  constructor(optimizer: Optimizer, tMax: number, options?: { readonly etaMin?: number }) {
    const name = "CosineAnnealingLR";
    const least = realNumber(name, "etaMin", readOptions(name, options, ["etaMin"]).etaMin ?? 0, 0);
    wholeNumber(name, "tMax", tMax, 1);
    super(
      name,
      optimizer,
      (epoch, baseLr) => least + ((baseLr - least) * (1 + Math.cos((Math.PI * epoch) / tMax))) / 2,
    );
  }
}

/** Multiplies the first rate by a function of the number of steps, such as a warm-up and then a decay. */
export class LambdaLR extends LRScheduler {
  constructor(optimizer: Optimizer, lrLambda: (epoch: number) => number) {
    if (typeof lrLambda !== "function") throw new TypeError(`LambdaLR: expected a function, but got ${show(lrLambda)}`);
    super("LambdaLR", optimizer, (epoch, baseLr) => baseLr * lrLambda(epoch));
  }
}
