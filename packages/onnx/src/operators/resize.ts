// Resize, in all its forms. It is separable, so for each axis the host lists the old elements behind each new one.

import { ShapeError, type SizeLike, type Sizes, type Tensor, TraceError, tensor } from "@weft/tensor";
import { assertFits, leastOf, resample, show, sizeFloorDiv, sizeMul, type Tap } from "@weft/tensor/extend";
import { areNumbers } from "../constant.js";
import { axisIn, type Call, type Table } from "../run/call.js";
import { areEqual, elementsOf, isBelow, upTo } from "../shapes.js";
import { widestFloat } from "./precision.js";
import { saturated, unblocked } from "./quantization.js";

/** How one axis changes. */
interface Stretch {
  readonly from: number;
  readonly to: number;
  /** `from` times the scale, before it is rounded to `to`. */
  readonly exact: number;
  /** The part of the axis that is kept, from 0 to 1. */
  readonly start: number;
  readonly end: number;
}

type Transform = (i: number, stretch: Stretch) => number;

const halfPixel: Transform = (i, { from, exact }) => ((i + 0.5) * from) / exact - 0.5;

// Where in the old axis each element of the new one lies.
const transforms: Readonly<Record<string, Transform>> = {
  half_pixel: halfPixel,
  half_pixel_symmetric: (i, stretch) => (stretch.from / 2) * (1 - stretch.to / stretch.exact) + halfPixel(i, stretch),
  pytorch_half_pixel: (i, stretch) => (stretch.to > 1 ? halfPixel(i, stretch) : 0),
  align_corners: (i, { from, exact }) => (exact === 1 ? 0 : (i * (from - 1)) / (exact - 1)),
  asymmetric: (i, { from, exact }) => (i * from) / exact,
  tf_half_pixel_for_nn: (i, stretch) => halfPixel(i, stretch) + 0.5,
  tf_crop_and_resize: (i, { from, exact, start, end }) =>
    (start + (end - start) * (exact > 1 ? i / (exact - 1) : 0.5)) * (from - 1),
};

const roundings: Readonly<Record<string, (place: number) => number>> = {
  round_prefer_floor: (place) => Math.ceil(place - 0.5),
  round_prefer_ceil: (place) => Math.floor(place + 0.5),
  floor: Math.floor,
  ceil: Math.ceil,
};

/** The weight that cubic convolution gives an element at some distance. */
const cubic = (distance: number, a: number): number =>
  distance <= 1 ? ((a + 2) * distance - a - 3) * distance ** 2 + 1 : a * (distance - 1) * (distance - 2) ** 2;

/** How far the node's filter reaches, in old elements. Nearest has none. */
const radiusOf = (n: Call): number => n.choose("mode", "nearest", { nearest: 0, linear: 1, bilinear: 1, cubic: 2 });

function tapsAt(n: Call, { from, exact }: Stretch): (place: number) => Tap[] {
  const [radius, inside] = [radiusOf(n), (position: number): number => Math.min(Math.max(position, 0), from - 1)];
  if (radius === 0) {
    const old = exact < from ? "ceil" : "floor";
    const round = n.choose("nearest_mode", n.opset < 11 ? old : "round_prefer_floor", roundings);
    // Scales are float32, so a place that should be a tie or a whole number is one only to that precision.
    return (place) => [[inside(round(Math.fround(place))), 1]];
  }
  const [a, excludes] = [n.number("cubic_coeff_a", -0.75), n.flag("exclude_outside")];
  const width = n.flag("antialias") ? Math.max(from / exact, 1) : 1;
  return (place) => {
    const taps: Tap[] = [];
    for (let position = Math.floor(place - radius * width) + 1; position < place + radius * width; position++) {
      const distance = Math.abs(position - place) / width;
      const weight = radius === 1 ? 1 - distance : cubic(distance, a);
      if (weight !== 0 && !(excludes && position !== inside(position))) taps.push([inside(position), weight]);
    }
    const total = taps.reduce((sum, [, weight]) => sum + weight, 0);
    return taps.length > 0
      ? taps.map(([position, weight]) => [position, weight / total])
      : [[inside(Math.round(place)), 1]];
  };
}

/** What the node asks of one axis. `scale` is left out where a size is given. */
interface Request extends Pick<Stretch, "start" | "end"> {
  readonly axis: number;
  readonly from: SizeLike;
  readonly to: SizeLike;
  readonly scale: number | undefined;
}

function stretchOf({ from, to, scale, start, end }: Request, numberOf: (size: SizeLike) => number = Number): Stretch {
  const exact = scale === undefined ? numberOf(to) : numberOf(from) * scale;
  return { from: numberOf(from), to: numberOf(to), exact, start, end };
}

const keepsAxis = ({ from, exact, start, end }: Stretch): boolean => exact === from && start === 0 && end === 1;

/** A length times a scale in float32, rounded down. For a dynamic length that product must be exact. */
function scaledLength(length: SizeLike, scale: number): SizeLike {
  if (typeof length === "number") return Math.floor(Math.fround(length * scale));
  const divisor = [1, 2, 4, 8, 16, 32].find((each) => Number.isSafeInteger(scale * each));
  const product = divisor && sizeMul(length, scale * divisor);
  if (divisor && product !== undefined && isBelow(product, 2 ** 24)) return sizeFloorDiv(product, divisor);
  throw new TraceError(`the dynamic size ${length} cannot be scaled by ${scale}`);
}

/** The length that each of the axes is to have. */
function lengthsOf(n: Call, lengths: Sizes): Pick<Request, "to" | "scale">[] {
  const sizes = n.has(3) ? n.sizes(3) : [];
  const old = n.has("height_scale") ? [1, 1, n.number("height_scale"), n.number("width_scale")] : undefined;
  const scales = sizes.length > 0 ? [] : (old ?? n.required("scales", n.opset < 11 ? 1 : 2));
  const given = sizes.length > 0 ? sizes : scales;
  if (given.length !== lengths.length || given.some((value) => Number.isNaN(value) || isBelow(value, 0))) {
    throw new ShapeError(`the scales or sizes ${show(given)} do not suit the sizes ${show(lengths)}`);
  }
  if (sizes.length === 0) return scales.map((scale, i) => ({ to: scaledLength(lengths[i], scale), scale }));
  const pick = n.choose("keep_aspect_ratio_policy", "stretch", {
    stretch: undefined,
    not_larger: Math.min,
    not_smaller: Math.max,
  });
  if (!pick) return sizes.map((to) => ({ to, scale: undefined }));
  const scale = pick(...sizes.map((size, i) => Number(size) / Number(lengths[i])));
  return lengths.map((length) => ({ to: Math.round(Number(length) * scale), scale }));
}

const transformOf = (n: Call): Transform =>
  n.choose("coordinate_transformation_mode", n.opset < 11 ? "asymmetric" : "half_pixel", transforms);

function placesOf(n: Call, stretch: Stretch): number[] {
  const transform = transformOf(n);
  return upTo(stretch.to).map((i) => transform(i, stretch));
}

const tapsOf = (n: Call, stretch: Stretch): Tap[][] =>
  keepsAxis(stretch) ? upTo(stretch.to).map((i) => [[i, 1]]) : placesOf(n, stretch).map(tapsAt(n, stretch));

/** How many times each element is repeated, if that is all that happens at any length. */
function repeatsOf(n: Call, request: Request): number | undefined {
  const { from, to, scale, start, end } = request;
  const repeats = scale ?? sizeFloorDiv(to, from);
  if (typeof repeats !== "number" || !Number.isInteger(repeats) || sizeMul(from, repeats) !== to) return undefined;
  const transform = transformOf(n);
  if (radiusOf(n) > 0 || transform === transforms.align_corners || transform === transforms.tf_crop_and_resize)
    return undefined;
  // The other transforms treat every element alike, so a short axis shows what they do.
  const taps = tapsOf(n, { from: 3, to: 3 * repeats, exact: 3 * repeats, start, end });
  return taps.every(([[position]], i) => position === Math.floor(i / repeats)) ? repeats : undefined;
}

function resizeAxis(n: Call, x: Tensor, request: Request): Tensor {
  const { axis, from, to } = request;
  if (areEqual(from, 0) && isBelow(0, to)) throw new ShapeError(`axis ${axis} of a ${x} has no elements to resize`);
  // A filter that widens with the scale needs numbers.
  if (areNumbers([from, to]) || n.flag("antialias")) return resample(x, axis, tapsOf(n, stretchOf(request)));
  const repeats = repeatsOf(n, request);
  if (repeats) return unblocked(x, axis, repeats, to);
  const width = Math.max(2 * radiusOf(n), 1);
  return resample(x, axis, { size: to, width, list: (numberOf) => tapsOf(n, stretchOf(request, numberOf)) });
}

/** The result of a crop, with the node's value wherever it reaches outside the input. */
function extrapolated(n: Call, x: Tensor, request: Request): Tensor {
  const stretch = stretchOf(request);
  const isOutside = placesOf(n, stretch).map((place) => place < 0 || place > stretch.from - 1);
  const shape = upTo(x.shape.length).map((axis) => (axis === request.axis ? stretch.to : 1));
  return x.maskedFill(
    tensor(isOutside, { shape, dtype: "bool", device: n.device }),
    n.number("extrapolation_value", 0),
  );
}

function resize(n: Call): Tensor {
  const x = n.input(0);
  const axes = n.numbers("axes", upTo(x.shape.length)).map((axis) => axisIn(axis, x.shape.length));
  const crops = transformOf(n) === transforms.tf_crop_and_resize;
  const roi = crops && n.has(1) ? n.values(1) : [];
  const lengths = axes.map((axis) => x.size(axis));
  const requests = lengthsOf(n, lengths).map(
    (length, i): Request => ({
      ...length,
      axis: axes[i],
      from: lengths[i],
      start: roi[i] ?? 0,
      end: roi[axes.length + i] ?? 1,
    }),
  );
  assertFits("Resize", n.device, x.dtype, elementsOf(requests.map(({ to }) => Math.max(leastOf(to), 0))));
  const changes = requests.filter(
    ({ from, to, scale, start, end }) => to !== from || (from !== 0 && (scale ?? 1) !== 1) || start !== 0 || end !== 1,
  );
  const blendsIntegers = radiusOf(n) > 0 && x.dtype.kind !== "float";
  let result = blendsIntegers ? x.to(x.dtype.bits < 32 ? "float32" : widestFloat(n.device)) : x;
  for (const request of changes) result = resizeAxis(n, result, request);
  for (const request of crops ? changes : []) result = extrapolated(n, result, request);
  return blendsIntegers ? saturated(result.round(), x.dtype) : result.to(x.dtype);
}

/** Resize, and its older name. */
export const resizeOperators: Table = { Resize: resize, Upsample: resize };
