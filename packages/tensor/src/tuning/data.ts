// The made-up inputs on which candidates run, and whether two results agree.
import { arrayTypeOf, type DType, fromStorage, type HostArray, toStorage } from "@weft/dtype";
import { mix } from "@weft/uop/internal";

// A prime, so that no row or tile of a kernel lines up with it.
const PERIOD = 4093;

/**
 * Elements that differ with `salt`. Floats are eighths from -1 to 1, whose sums of products are exact in any order, or
 * else only those above 0.
 */
export function madeUp(dtype: DType, length: number, salt: number, isPositive: boolean): HostArray {
  const values = Array.from({ length: Math.min(length, PERIOD) }, (_, i) => {
    const word = mix(mix(salt + 1, i), PERIOD) >>> 8;
    return dtype.kind === "float" ? (isPositive ? 1 + (word % 8) : (word % 17) - 8) / 8 : word % 2;
  });
  const period = toStorage(dtype, values);
  const bytes = new Uint8Array((length * dtype.bits) / 8);
  bytes.set(new Uint8Array(period.buffer));
  for (let filled = period.byteLength; filled < bytes.length; filled *= 2) bytes.copyWithin(filled, 0, filled);
  return new (arrayTypeOf(dtype))(bytes.buffer);
}

/** What the planner's own kernel leaves in one buffer. */
export class Expected {
  /** Whether most of it is numbers, and so worth comparing with. */
  readonly isFinite: boolean;
  readonly #values: HostArray;
  readonly #typical: number;

  constructor(
    private readonly dtype: DType,
    stored: HostArray,
  ) {
    const values = fromStorage(dtype, stored);
    let [sum, count] = [0, 0];
    for (let i = 0; i < values.length; i++) {
      if (!Number.isFinite(Number(values[i]))) continue;
      sum += Math.abs(Number(values[i]));
      count++;
    }
    this.#values = values;
    this.#typical = sum / Math.max(1, count);
    this.isFinite = count >= 0.9 * values.length;
  }

  /** Whether another result is the same, but for the rounding of sums in another order. */
  agreesWith(stored: HostArray): boolean {
    const { dtype } = this;
    const [own, other] = [this.#values, fromStorage(dtype, stored)];
    const relative =
      dtype.bits === 64 ? 2 ** -40 : dtype.bits === 32 ? 2 ** -16 : dtype.name === "float16" ? 2 ** -10 : 2 ** -7;
    for (let i = 0; i < own.length; i++) {
      if (own[i] === other[i]) continue;
      if (dtype.kind !== "float") return false;
      const [a, b] = [Number(own[i]), Number(other[i])];
      const isNear = Number.isFinite(a) && Math.abs(a - b) <= relative * (Math.abs(a) + this.#typical);
      if (!isNear && !Object.is(a, b)) return false;
    }
    return true;
  }
}
