// Numbers. Rules go wrong at the edges of a type, and guards pass on numbers that are related, so both are common.
import { convert, type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import { execAlu } from "@weft/uop";
import type { Choices } from "../choices.js";

const SMALL = [0, 1, 2, -1, 3, 4, -2, 8, 5, 6, 7, -3, 12, 16, -4, -7, 41, 100];
const FLOAT_EDGES = [-0, Number.NaN, Infinity, -Infinity, 0];
const AWKWARD_FLOATS = [0.5, 0.1, 1.5, 2.5, 1 / 3, 1e-8, 1e8, 1e-30, 1e30, 1e-39, 2 ** 24, 2 ** 31, 2 ** 32, 2 ** 63];

/** The unsigned type with as many bits as a float. */
export const bitsTypeOf = ({ bits }: DType): DType =>
  bits === 16 ? dtypes.uint16 : bits === 32 ? dtypes.uint32 : dtypes.uint64;

const randomBits = (choices: Choices): bigint =>
  (BigInt(choices.below(2 ** 32)) << 32n) | BigInt(choices.below(2 ** 32));

/** The nearest value of an integer type for `index`, which cannot wrap, and the wrapped one for the others. */
function fitted(dtype: DType, value: bigint): Scalar {
  return convert(dtype, dtype.kind === "index" ? clamp(value, limits(dtype).min, limits(dtype).max) : value);
}

const clamp = (value: Scalar, min: Scalar, max: Scalar): Scalar => (value < min ? min : value > max ? max : value);

function integer(choices: Choices, dtype: DType, related: readonly Scalar[]): Scalar {
  const isIndex = dtype.kind === "index";
  const width = isIndex ? 53 : dtype.bits;
  const [min, max] = [BigInt(limits(dtype).min), BigInt(limits(dtype).max)];
  const small = (): bigint => BigInt(choices.pick(SMALL));
  const nudge = (): bigint => choices.pick([0n, 1n, -1n]);
  const sign = (): bigint => choices.pick([1n, 1n, -1n]);
  const earlier = (): bigint => {
    const value = related.length > 0 ? choices.pick(related) : Number.NaN;
    return typeof value === "bigint" || Number.isInteger(value) ? BigInt(value) : small();
  };
  const relative = (): bigint =>
    choices.weighted(
      [4, () => earlier() + nudge()],
      [1, () => -earlier()],
      [2, () => earlier() * small()],
      [1, () => earlier() * earlier() + nudge()],
      [1, () => earlier() / (small() || 1n)],
      [1, () => earlier() - earlier()],
      [isIndex ? 0 : 1, () => choices.pick([max, min]) - earlier() + nudge()],
      [isIndex ? 0 : 1, () => max / (earlier() || 1n) + nudge()],
    );
  // Most indices are modest: at full width nearly every product passes 2^53, and then there is nothing to compare.
  const value = choices.weighted(
    [isIndex ? 20 : 5, small],
    [isIndex ? 12 : 4, relative],
    [isIndex ? 1 : 3, () => choices.pick([max, min]) + nudge()],
    [isIndex ? 2 : 3, () => sign() * (1n << BigInt(choices.below(width))) + (choices.oneIn(2) ? nudge() : 0n)],
    [isIndex ? 4 : 1, () => BigInt(choices.below(300)) * sign()],
    [2, () => sign() * BigInt.asUintN(choices.oneIn(2) ? width : 1 + choices.below(width), randomBits(choices))],
  );
  return fitted(dtype, value);
}

function float(choices: Choices, dtype: DType, related: readonly Scalar[]): Scalar {
  const bitsType = bitsTypeOf(dtype);
  const fromBits = (bits: Scalar): number => Number(execAlu("BITCAST", dtype, [bits], bitsType));
  const toBits = (value: Scalar): bigint => BigInt(execAlu("BITCAST", bitsType, [value], dtype));
  const sign = (): number => choices.pick([1, -1]);
  const fraction = (): number => choices.below(2 ** 32) / 2 ** 32;
  const earlier = (): number => Number(choices.pick(related.length > 0 ? related : SMALL));
  const value = choices.weighted<Scalar>(
    [3, () => choices.pick(SMALL)],
    [5, () => choices.pick(FLOAT_EDGES)],
    [2, () => sign() * choices.pick([Number(limits(dtype).max), fromBits(1)])],
    [2, () => sign() * choices.pick(AWKWARD_FLOATS)],
    [2, () => sign() * earlier()],
    [1, () => fromBits(toBits(earlier()) + choices.pick([1n, -1n]))],
    [1, () => 1 / earlier()],
    // What cancels a product shows its rounding.
    [1, () => -earlier() * earlier()],
    [1, () => sign() * 2 ** (sign() * choices.below(choices.pick([8, 150, 1075])))],
    [4, () => sign() * fraction() * choices.pick([1, 2, 8, 128, 1024])],
    [1, () => sign() * (1 + fraction()) * 2 ** (choices.below(64) - 32)],
    [2, () => fromBits(randomBits(choices))],
  );
  return convert(dtype, value);
}

function nearHint(choices: Choices, dtype: DType): Scalar {
  const [hint, sign, nudge] = [choices.pick(choices.hints), choices.pick([1, 1, -1]), choices.pick([0n, 0n, 1n, -1n])];
  if (dtype.kind !== "float") {
    return fitted(dtype, BigInt(sign) * BigInt(typeof hint === "bigint" ? hint : convert(dtypes.int64, hint)) + nudge);
  }
  const bitsType = bitsTypeOf(dtype);
  const bits = BigInt(execAlu("BITCAST", bitsType, [convert(dtype, sign * Number(hint))], dtype));
  return execAlu("BITCAST", dtype, [convert(bitsType, bits + nudge)], bitsType);
}

/** A value of a scalar type, which is often made from one of the `related` values. */
export function drawValue(choices: Choices, dtype: DType, related: readonly Scalar[]): Scalar {
  if (dtype.kind === "bool") return choices.below(2);
  if (choices.hints.length > 0 && choices.oneIn(2)) return nearHint(choices, dtype);
  return (dtype.kind === "float" ? float : integer)(choices, dtype, related);
}

/** A float of size 1/4 to 2, on which two ways to group a formula stay close. */
export const drawModerate = (choices: Choices, dtype: DType): Scalar =>
  convert(dtype, choices.pick([1, -1]) * (0.25 + (1.75 * choices.below(1024)) / 1024));

/** A value that a variable with these limits can have. */
export function drawValueWithin(
  choices: Choices,
  dtype: DType,
  { min, max }: { readonly min: Scalar; readonly max: Scalar },
  related: readonly Scalar[],
): Scalar {
  const value = drawValue(choices, dtype, related);
  const isUnlimited = min === -Infinity && max === Infinity;
  if (isUnlimited || (value >= min && value <= max && !choices.oneIn(8))) return value;
  const between = (): Scalar => {
    if (dtype.kind !== "float") {
      return convert(dtype, BigInt(min) + (randomBits(choices) % (BigInt(max) - BigInt(min) + 1n)));
    }
    const share = choices.below(1024) / 1024;
    const mixed = convert(dtype, Number(min) * (1 - share) + Number(max) * share);
    return Number.isNaN(mixed) ? min : clamp(mixed, min, max);
  };
  return choices.weighted([1, () => min], [1, () => max], [2, between]);
}
