// Random integers, permutations and draws from given weights.

import type { Device } from "@weft/codegen";
import { convert, DTypeError, dtypes } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { leastOf, mostOf, sizeProduct, sizeSub } from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import { Dim, type SizeLike, type Sizes } from "../dim/dim.js";
import { IndexError } from "../errors.js";
import { primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import {
  assertKind,
  assertNoExtra,
  flag,
  optionalBefore,
  readOptions,
  shapeArgument,
  sizeArgument,
  wholeNumber,
} from "./arguments.js";
import { failingIf } from "./checks.js";
import { CREATION_KEYS, type CreationOptions, create, optionsLike } from "./creation.js";
import { gatherAlong } from "./indexing.js";
import { alu, cast, filled, noteBounds, reshaped } from "./nodes.js";
import { elementFor, workingType } from "./promotion.js";
import { rand, randomWords } from "./random.js";
import { composite } from "./scope.js";
import { where } from "./where.js";

type Bound = number | bigint | Dim;

function randomUint64(device: Device, length: SizeLike): Tensor {
  const [high, low] = randomWords(device, length).map((word) => cast(word, dtypes.uint64));
  return alu("OR", alu("SHL", high, 32), low);
}

/** The integers from `start` on, `span` of them. For any dynamic sizes, they are from `low` up to but without `high`. */
interface Interval {
  readonly start: bigint | Dim;
  readonly span: bigint | Dim;
  readonly low: bigint;
  readonly high: bigint;
}

function intervalOf(name: string, from: unknown, to: unknown): Interval {
  const bound = (label: string, value: unknown): bigint | Dim =>
    typeof value === "bigint" || value instanceof Dim ? value : BigInt(wholeNumber(name, label, value));
  const start = bound("low", from);
  const end = bound("high", to);
  const refusal = (): Error => new RangeError(`${name}: low must be below high, but they are ${start} and ${end}`);
  if (typeof start === "bigint" && typeof end === "bigint") {
    if (start >= end) throw refusal();
    return { start, span: end - start, low: start, high: end };
  }
  const [first, last] = [start, end].map((each) => (each instanceof Dim ? each : Number(each)));
  requireSizes(first, "<", last, refusal);
  const span = sizeSub(last, first);
  return {
    start,
    span: span instanceof Dim ? span : BigInt(span),
    low: BigInt(leastOf(first)),
    high: BigInt(mostOf(last)),
  };
}

function integers(
  name: string,
  from: unknown,
  to: unknown,
  sizes: unknown,
  options: CreationOptions | undefined,
): Tensor {
  const { start, span, low, high } = intervalOf(name, from, to);
  const shape = shapeArgument(name, sizes);
  return create(name, shape, dtypes.int32, readOptions(name, options, CREATION_KEYS), (device, dtype) => {
    for (const end of [low, high - 1n]) {
      if (dtype === dtypes.bool && end >> 1n !== 0n) throw new DTypeError(`${name}: bool cannot hold ${end}`);
      elementFor(name, dtype.kind === "float" ? dtypes.int64 : dtype, end);
      const rounded = convert(dtype, end);
      if (rounded < low || rounded >= high) throw new DTypeError(`${name}: ${dtype} cannot hold ${end}`);
    }
    // A remainder of 64 bits favours no value of a 32-bit range by more than one part in 2^32.
    const bits = randomUint64(device, sizeProduct(shape));
    const offset = span === 2n ** 64n ? bits : alu("MOD", bits, span);
    const drawn = cast(alu("ADD", cast(offset, dtypes.int64), start), dtype);
    return reshaped(noteBounds(drawn, [Number(low), Number(high - 1n)]), shape);
  });
}

/**
 * Uniform random integers from `low`, or 0, up to but without `high`, in int32 unless a dtype is given. A seed gives
 * the same ones on every device.
 */
export function randint(high: Bound, shape: Sizes, options?: CreationOptions): Tensor;
export function randint(low: Bound, high: Bound, shape: Sizes, options?: CreationOptions): Tensor;
export function randint(...args: unknown[]): Tensor {
  const [low, high, shape, options, ...extra] = Array.isArray(args[1]) ? [0, ...args] : args;
  assertNoExtra("randint", extra, 0);
  // A cast, since `readOptions` checks what it is given.
  return integers("randint", low, high, shape, options as CreationOptions);
}

/** `randint` with the shape of `x`, and its dtype and device unless others are given. */
export function randintLike(x: Tensor, high: Bound, options?: CreationOptions): Tensor;
export function randintLike(x: Tensor, low: Bound, high: Bound, options?: CreationOptions): Tensor;
export function randintLike(
  x: Tensor,
  first: Bound,
  second?: Bound | CreationOptions,
  third?: CreationOptions,
): Tensor {
  assertNoExtra("randintLike", arguments, 4);
  const [high, given] = optionalBefore<Bound, CreationOptions>(second, third);
  const options = optionsLike("randintLike", x, given);
  return integers("randintLike", high === undefined ? 0 : first, high ?? first, x.sizes, options);
}

/** The integers from 0 up to but without `n` in a random order, in int32 unless a dtype is given. */
export function randperm(n: SizeLike, options?: CreationOptions): Tensor {
  assertNoExtra("randperm", arguments, 2);
  const size = sizeArgument("randperm", "n", n, 0);
  const most = mostOf(size);
  return create("randperm", [size], dtypes.int32, readOptions("randperm", options, CREATION_KEYS), (device, dtype) => {
    if (dtype === dtypes.bool) throw new DTypeError("randperm: cannot count in bool");
    elementFor("randperm", dtype, Math.max(most - 1, 0));
    if ([most - 2, most - 1].some((last) => last > 0 && Number(convert(dtype, last)) !== last)) {
      throw new DTypeError(`randperm: ${dtype} cannot hold every whole number below ${most}`);
    }
    return noteBounds(cast(randomUint64(device, size).argsort(), dtype), [0, most - 1]);
  });
}

/** The options of `multinomial`. */
export interface MultinomialOptions {
  /** Lets a row give the same position more than once. */
  readonly replacement?: boolean;
}

/** Looks each of some random fractions of a row's total up among its running totals, by bisection. */
function withReplacement(weights: Tensor, count: SizeLike): Tensor {
  const { device, dtype } = weights;
  const axis = weights.shape.length - 1;
  const [size, shape] = [weights.sizes[axis], weights.sizes.with(axis, count)];
  // Sums in blocks may round unevenly, which must neither make the totals fall nor give a weight of 0 a share.
  const sums = where(weights.gt(0), weights.cumsum(axis), 0);
  const totals = primitive("SCAN", dtype, [sums], { reducer: "max", axis });
  const targets = rand(shape, { device, dtype })
    .neg()
    .add(1)
    .mul(totals.narrow(axis, -1, 1));
  let below = filled(device, dtypes.int32, shape, 0);
  for (let step = 2 ** Math.floor(Math.log2(mostOf(size))); step >= 1; step /= 2) {
    const next = below.add(step).clamp(null, sizeSub(size, 1));
    below = where(gatherAlong(totals, axis, next.sub(1)).lt(targets), next, below);
  }
  return below;
}

/** Each position waits a random time at the rate of its weight, and the first to finish are drawn. */
function withoutReplacement(weights: Tensor, count: SizeLike): Tensor {
  const { device, dtype, sizes: shape } = weights;
  // A draw of 0 would wait for ever, as only a weight of 0 may.
  const waits = rand(shape, { device, dtype }).clamp(1e-30).log().neg();
  const haste = weights.log().sub(waits.log());
  return count === 1 ? haste.argmax(-1, { keepdim: true }) : haste.topk(count).indices;
}

/**
 * Draws `numSamples` int32 positions from a vector of weights, or from each row of a matrix. A weight that is negative
 * or not finite, or a row of zeros, rejects the read of the result.
 */
export function multinomial(weights: Tensor, numSamples: number, options?: MultinomialOptions): Tensor {
  assertNoExtra("multinomial", arguments, 3);
  const replaces = flag("multinomial", "replacement", readOptions("multinomial", options, ["replacement"]).replacement);
  assertKind("multinomial", "the input", weights, "float");
  const size = weights.sizes.at(-1) ?? 0;
  const refusal = (): Error =>
    new ShapeError(`multinomial: the input must be a vector or a matrix with columns, but is a ${weights}`);
  if (weights.shape.length > 2) throw refusal();
  requireSizes(0, "<", size, refusal);
  wholeNumber("multinomial", "numSamples", numSamples, 1);
  const tooMany = (): Error =>
    new ShapeError(`multinomial: cannot draw ${numSamples} of ${size} positions without { replacement: true }`);
  if (!replaces) requireSizes(numSamples, "<=", size, tooMany);
  return composite(() => {
    const given = weights.detach().to(workingType(weights.dtype));
    const greatest = given.amax(-1, { keepdim: true });
    const isSound = given.ge(0).logicalAnd(greatest.gt(0)).logicalAnd(greatest.lt(Infinity)).all();
    const drawn =
      replaces && numSamples > 1
        ? withReplacement(given.div(greatest), numSamples)
        : withoutReplacement(given, numSamples);
    const message = "multinomial: the weights must be finite and at least 0, and no row may be all 0";
    return failingIf(drawn, isSound.logicalNot(), { type: IndexError, message });
  });
}
