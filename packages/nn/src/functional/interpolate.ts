import { ShapeError, type SizeLike, type Sizes, type Tensor, TraceError } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  choice,
  composite,
  flag,
  readOptions,
  realNumber,
  requireSizes,
  resample,
  show,
  sizeAdd,
  sizeArgument,
  sizeCeilDiv,
  sizeFloorDiv,
  sizeMax,
  sizeMul,
  sizeSub,
  sizesOf,
  type Tap,
  workingType,
} from "@weft/tensor/extend";
import { upTo } from "../shapes.js";
import { averageInto } from "./average.js";
import { itemsPerDimension, type Spatial } from "./windows.js";

const MODES = ["nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic"] as const;
type Mode = (typeof MODES)[number];

/** The options of `interpolate`, which needs one of `size` and `scaleFactor`. */
export interface InterpolateOptions {
  /** The sizes of the result. */
  readonly size?: SizeLike | Sizes | null;
  /** Multiplies the input's sizes, which are then rounded down. */
  readonly scaleFactor?: Spatial | null;
  /** "nearest" unless given. */
  readonly mode?: Mode;
  /** Lines up the centres of the corner elements, and not their outer edges. Only for the linear and cubic modes. */
  readonly alignCorners?: boolean | null;
  /** Samples by the ratio of the rounded sizes, and not by `scaleFactor` itself. */
  readonly recomputeScaleFactor?: boolean | null;
  /** Widens the filter when shrinking, as Pillow does. Only for "bilinear" and "bicubic". */
  readonly antialias?: boolean;
}

const NAME = "interpolate";

/** The spatial dimensions that each of the modes which blend takes. */
const blendedDimensions: Partial<Record<Mode, number>> = { linear: 1, bilinear: 2, bicubic: 2, trilinear: 3 };

/** One axis, and how many old elements lie between two new ones. */
interface Resizing {
  readonly length: number;
  readonly size: number;
  readonly step: number;
}

function nearestTaps({ length, step }: Resizing, offset: number, i: number): Tap[] {
  // PyTorch finds the position in float32, and that decides which way a tie falls.
  return [[Math.min(Math.floor(Math.fround((i + offset) * Math.fround(step))), length - 1), 1]];
}

function linearTaps({ length, size }: Resizing, centre: number, i: number): Tap[] {
  if (size === length) return [[i, 1]];
  const low = Math.min(Math.floor(Math.max(centre, 0)), length - 1);
  const share = Math.min(Math.max(centre - low, 0), 1);
  return [
    [low, 1 - share],
    [Math.min(low + 1, length - 1), share],
  ];
}

/** The cubic convolution filter of Keys, whose slope at distance 1 is `a`. */
function cubic(distance: number, a: number): number {
  const d = Math.abs(distance);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

const cubicTaps = ({ length }: Resizing, centre: number): Tap[] =>
  upTo(4).map((j) => {
    const position = Math.floor(centre) - 1 + j;
    return [Math.min(Math.max(position, 0), length - 1), cubic(position - centre, -0.75)];
  });

function antialiasedTaps({ length, step }: Resizing, isCubic: boolean, i: number): Tap[] {
  const [stretch, centre] = [Math.max(step, 1), (i + 0.5) * step];
  const reach = (isCubic ? 2 : 1) * stretch;
  const [start, end] = [
    Math.max(Math.trunc(centre - reach + 0.5), 0),
    Math.min(Math.trunc(centre + reach + 0.5), length),
  ];
  const weights = upTo(end - start).map((j) => {
    const distance = (start + j + 0.5 - centre) / stretch;
    return isCubic ? cubic(distance, -0.5) : Math.max(1 - Math.abs(distance), 0);
  });
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return weights.map((weight, j) => [start + j, weight / total]);
}

function tapsOf(axis: Resizing, mode: Mode, { alignCorners, antialias }: InterpolateOptions, i: number): Tap[] {
  if (!blendedDimensions[mode]) return nearestTaps(axis, mode === "nearest" ? 0 : 0.5, i);
  if (antialias) return antialiasedTaps(axis, mode === "bicubic", i);
  const centre = alignCorners ? i * axis.step : (i + 0.5) * axis.step - 0.5;
  return mode === "bicubic" ? cubicTaps(axis, centre) : linearTaps(axis, centre, i);
}

/** One axis as the options ask for it, whose sizes may be dynamic. */
interface Request {
  readonly length: SizeLike;
  readonly size: SizeLike;
  /** The scale factor, if that is what to sample by. */
  readonly factor: number | undefined;
}

const MAX_DENOMINATOR = 1024;
const MAX_LENGTHS_TRIED = 2 ** 20;

/** `length * factor`, rounded down. For a dynamic length the factor must act as a fraction does, for all its rounding. */
function scaled(length: SizeLike, factor: number): SizeLike {
  if (typeof length === "number") return Math.floor(length * factor);
  const below = upTo(MAX_DENOMINATOR + 1).find((count) => count > 0 && Number.isSafeInteger(count * factor)) ?? 0;
  const above = below * factor;
  const agrees = (each: number): boolean => Math.floor(each * factor) === Math.floor((each * above) / below);
  const isExact = Number.isInteger(factor * MAX_DENOMINATOR);
  if (isExact || (below > 0 && length.max <= MAX_LENGTHS_TRIED && upTo(length.max + 1).every(agrees))) {
    return sizeFloorDiv(sizeMul(length, above), below);
  }
  throw new TraceError(
    `${NAME}: the dynamic size ${length} times ${factor} does not round as a fraction does; give size instead`,
  );
}

function requestsOf(lengths: Sizes, options: InterpolateOptions): Request[] {
  const { size: wanted, scaleFactor } = options;
  if ((wanted === undefined) === (scaleFactor === undefined))
    throw new TypeError(`${NAME}: give one of size and scaleFactor`);
  const isRecomputed = flag(NAME, "recomputeScaleFactor", options.recomputeScaleFactor);
  if (isRecomputed && wanted) throw new TypeError(`${NAME}: recomputeScaleFactor needs scaleFactor, not size`);
  for (const [label, given] of Object.entries({ size: wanted, scaleFactor })) {
    if (!Array.isArray(given) || given.length === lengths.length) continue;
    throw new ShapeError(`${NAME}: ${label} must be one number or ${lengths.length}, but is ${show(given)}`);
  }
  const sizes = wanted === undefined || wanted === null ? [] : itemsPerDimension(NAME, "size", wanted, lengths.length);
  return lengths.map((length, i) => {
    const given = Array.isArray(scaleFactor) ? scaleFactor[i] : scaleFactor;
    const factor = given === undefined ? undefined : realNumber(NAME, "scaleFactor", given, 0);
    const size = factor === undefined ? sizeArgument(NAME, "size", sizes[i], 1) : scaled(length, factor);
    const refusal = (): Error => new ShapeError(`${NAME}: cannot resize ${length} elements to ${size}`);
    for (const each of [length, size]) requireSizes(0, "<", each, refusal);
    return { length, size, factor: isRecomputed ? undefined : factor };
  });
}

/** The taps of each new element of one of `count` axes. */
function listTaps(
  length: number,
  size: number,
  factor: number | undefined,
  count: number,
  options: InterpolateOptions,
): Tap[][] {
  const mode = options.mode ?? "nearest";
  // For images, PyTorch's "nearest" takes a size that stays or doubles to be exact, whatever the factor was.
  const isExact = mode === "nearest" && count === 2 && (size === length || size === 2 * length);
  const betweenCorners = size > 1 ? (length - 1) / (size - 1) : 0;
  const step = options.alignCorners ? betweenCorners : factor === undefined || isExact ? length / size : 1 / factor;
  return upTo(size).map((i) => tapsOf({ length, size, step }, mode, options, i));
}

function resize(x: Tensor, axis: number, { length, size, factor }: Request, options: InterpolateOptions): Tensor {
  const mode = options.mode ?? "nearest";
  const count = x.shape.length - 2;
  if (mode === "area") return averageInto(x, axis, size);
  if (typeof length === "number" && typeof size === "number") {
    return resample(x, axis, listTaps(length, size, factor, count, options));
  }
  // With a power of two nothing is rounded, so each element just repeats, and the host need list no taps.
  const repeats = [1, 2, 4, 8].find((each) => sizeMul(length, each) === size && (factor ?? each) === each);
  if (repeats && !blendedDimensions[mode]) {
    const apart = x.unsqueeze(axis + 1);
    return apart.expand(apart.size().with(axis + 1, repeats)).flatten(axis, axis + 1);
  }
  const taps = mode === "bicubic" ? 4 : blendedDimensions[mode] ? 2 : 1;
  const longestStep = sizeCeilDiv(length, sizeMax(sizeSub(size, 1), 1));
  return resample(x, axis, {
    size,
    width: options.antialias ? sizeAdd(sizeMul(longestStep, taps), 1) : taps,
    list: (numberOf) => listTaps(numberOf(length), numberOf(size), factor, count, options),
  });
}

/** Resizes the one to three spatial dimensions of [batch, channels, ...]. */
export function interpolate(x: Tensor, options: InterpolateOptions): Tensor {
  assertNoExtra("interpolate", arguments, 2);
  const read = readOptions(NAME, options, [
    "size",
    "scaleFactor",
    "mode",
    "alignCorners",
    "recomputeScaleFactor",
    "antialias",
  ]);
  const mode = choice(NAME, "mode", read.mode ?? "nearest", MODES);
  const [lengths, blended] = [sizesOf(NAME, x).slice(2), blendedDimensions[mode]];
  if (blended ? lengths.length !== blended : lengths.length < 1 || lengths.length > 3) {
    throw new ShapeError(
      `${NAME}: mode "${mode}" needs a batch, channels and ${blended ?? "1 to 3"} more dims, not a ${x}`,
    );
  }
  if (blended) flag(NAME, "alignCorners", read.alignCorners);
  else if (read.alignCorners !== undefined) throw new TypeError(`${NAME}: mode "${mode}" takes no alignCorners`);
  if (flag(NAME, "antialias", read.antialias) && blended !== 2)
    throw new TypeError(`${NAME}: mode "${mode}" takes no antialias`);
  if (!mode.startsWith("nearest")) assertKind(NAME, "the input", x, "float");
  const requests = requestsOf(lengths, read);
  return composite(() =>
    requests
      .reduceRight((input, request, i) => resize(input, 2 + i, request, read), x.to(workingType(x.dtype)))
      .to(x.dtype),
  );
}
