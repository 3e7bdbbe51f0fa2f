// Draws a token from logits. Nothing is sorted: each filter finds its cutoff in linear time, and candidates stay in the
// order of their ids, so a tiny change in the logits rarely changes what a seed draws.
import { readOptions, realNumber, show, wholeNumber } from "@weft/tensor/extend";
import { randomNumbers } from "./random.js";

/** How a token is drawn. As in llama.cpp, `topK`, `topP` and `minP` apply in that order, and the temperature last. */
export interface SamplingOptions {
  /** 1 unless given. At 0, the likeliest token is taken. */
  readonly temperature?: number;
  /** Keeps so many of the likeliest tokens. 0, the default, keeps all. */
  readonly topK?: number;
  /** Keeps the fewest tokens whose probabilities add up to this. 1 unless given. */
  readonly topP?: number;
  /** Keeps the tokens that are at least so many times as likely as the likeliest. 0 unless given. */
  readonly minP?: number;
  /** A whole number. The same seed draws the same tokens from the same logits. Random unless given. */
  readonly seed?: number;
}

/** The first of the greatest. */
function argmax(logits: Float32Array): number {
  let best = -1;
  let max = -Infinity;
  for (let id = 0; id < logits.length; id++) {
    if (logits[id] <= max) continue;
    if (Number.isNaN(logits[id])) throw new RangeError(`sample: the logit of token ${id} is NaN`);
    best = id;
    max = logits[id];
  }
  if (best < 0) throw new RangeError("sample: no token has a logit above -Infinity");
  return best;
}

/** A value that at least `count` of the logits reach, and few others: the least of the maxima of so many groups. */
function floorForTop(logits: Float32Array, count: number): number {
  const maxima = logits.slice(0, count);
  for (let id = count, group = 0; id < logits.length; id++) {
    if (logits[id] > maxima[group]) maxima[group] = logits[id];
    if (++group === count) group = 0;
  }
  return maxima.reduce((least, value) => Math.min(least, value));
}

/** Some tokens, in rising order, with their logits. The arrays are reused from one draw to the next. */
class Candidates {
  count = 0;
  readonly ids: Int32Array;
  readonly logits: Float32Array;
  private readonly scratch: Float64Array;

  constructor(readonly capacity: number) {
    this.ids = new Int32Array(capacity);
    this.logits = new Float32Array(capacity);
    this.scratch = new Float64Array(capacity);
  }

  /** Starts over, with the possible tokens whose logits reach the floor. */
  collect(all: Float32Array, floor: number): void {
    const { ids, logits } = this;
    const least = Math.max(floor, -Number.MAX_VALUE);
    let count = 0;
    for (let id = 0; id < all.length; id++) {
      if (all[id] < least) continue;
      ids[count] = id;
      logits[count++] = all[id];
    }
    this.count = count;
  }

  /** Keeps those above the cutoff, and the first `ties` of those at it. */
  keepAbove(cutoff: number, ties = Infinity): void {
    const { ids, logits } = this;
    let count = 0;
    let tied = 0;
    for (let i = 0; i < this.count; i++) {
      if (logits[i] < cutoff || (logits[i] === cutoff && tied++ >= ties)) continue;
      ids[count] = ids[i];
      logits[count++] = logits[i];
    }
    this.count = count;
  }

  /** Keeps the fewest of the likeliest whose weights add up to the target, by quickselect. */
  keepTop(target: number, weightOf: (logit: number) => number): void {
    const values = this.scratch;
    values.set(this.logits.subarray(0, this.count));
    let needed = Math.max(target, Number.MIN_VALUE);
    for (let count = this.count, round = 1; count > 0; round++) {
      // Multiples of the golden ratio are spread evenly, whatever the order of the logits.
      const pivot = values[Math.floor(((round * 0.618033988749895) % 1) * count)];
      let weightAbove = 0;
      let ties = 0;
      for (let i = 0; i < count; i++) {
        if (values[i] > pivot) weightAbove += weightOf(values[i]);
        else if (values[i] === pivot) ties++;
      }
      const isAbove = weightAbove >= needed;
      if (!isAbove) {
        needed -= weightAbove;
        if (ties * weightOf(pivot) >= needed) {
          this.keepAbove(pivot, Math.ceil(needed / weightOf(pivot)));
          return;
        }
        needed -= ties * weightOf(pivot);
      }
      let kept = 0;
      for (let i = 0; i < count; i++) if (isAbove ? values[i] > pivot : values[i] < pivot) values[kept++] = values[i];
      // Rounding can leave a little of the target over when no value is left.
      if (kept === 0) this.keepAbove(pivot);
      count = kept;
    }
  }

  /** The sum of `exp((logit - max) / temperature)`, whose running sums are left in `scratch`. */
  total(max: number, temperature: number): number {
    const { logits, scratch } = this;
    let sum = 0;
    for (let i = 0; i < this.count; i++) {
      sum += Math.exp((logits[i] - max) / temperature);
      scratch[i] = sum;
    }
    return sum;
  }

  draw(max: number, temperature: number, uniform: number): number {
    const point = uniform * this.total(max, temperature);
    let i = 0;
    while (i < this.count - 1 && this.scratch[i] <= point) i++;
    return this.ids[i];
  }
}

/** A function that draws a token from a model's logits, which it leaves as they are. */
export function createSampler(options?: SamplingOptions): (logits: Float32Array) => number {
  const name = "sample";
  const given = readOptions(name, options, ["temperature", "topK", "topP", "minP", "seed"]);
  const temperature = realNumber(name, "temperature", given.temperature ?? 1, 0);
  const topK = wholeNumber(name, "topK", given.topK ?? 0, 0);
  const topP = realNumber(name, "topP", given.topP ?? 1, 0, 1);
  const minP = realNumber(name, "minP", given.minP ?? 0, 0, 1);
  const random = randomNumbers(wholeNumber(name, "seed", given.seed ?? Math.floor(Math.random() * 2 ** 53)));
  let candidates = new Candidates(0);

  return (logits) => {
    if (!ArrayBuffer.isView(logits))
      throw new TypeError(`${name}: expected a Float32Array of logits, but got ${show(logits)}`);
    const best = argmax(logits);
    const max = logits[best];
    if (temperature === 0 || max === Infinity) return best;
    if (candidates.capacity < logits.length) candidates = new Candidates(logits.length);
    const minPFloor = max + Math.log(minP);
    if (topK > 0 && topK < logits.length) {
      candidates.collect(logits, floorForTop(logits, topK));
      candidates.keepTop(topK, () => 1);
    } else candidates.collect(logits, topP < 1 ? -Infinity : minPFloor);
    if (topP < 1) {
      const total = candidates.total(max, 1);
      // The tokens below this hold less than 1 - topP between them, so none is needed.
      candidates.keepAbove(max + Math.min(Math.log(((1 - topP) * total) / candidates.count), 0));
      candidates.keepTop(topP * total, (logit) => Math.exp(logit - max));
    }
    if (minP > 0) candidates.keepAbove(minPFloor);
    return candidates.draw(max, temperature, random());
  };
}
