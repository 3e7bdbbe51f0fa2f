// Resize, in all its forms. It is separable, so for each axis the host lists the old elements behind each new one.

import { ShapeError, type Tensor, tensor } from "@weft/tensor";
import { assertFits, resample, show, type Tap } from "@weft/tensor/extend";
import { axisIn, type Call, type Table } from "../run/call.js";
import { elementsOf, upTo } from "../shapes.js";
import { widestFloat } from "./precision.js";
import { saturated } from "./quantization.js";

/** How one axis changes. */
interface Stretch {
  readonly axis: number;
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

/** The length that each of the axes is to have: exactly, and as a whole number. */
function lengthsOf(n: Call, lengths: readonly number[]): [exact: number, to: number][] {
  const sizes = n.has(3) ? n.values(3) : [];
  const old = n.has("height_scale") ? [1, 1, n.number("height_scale"), n.number("width_scale")] : undefined;
  const given = sizes.length > 0 ? sizes : (old ?? n.required("scales", n.opset < 11 ? 1 : 2));
  if (given.length !== lengths.length || given.some((value) => !(value >= 0))) {
    throw new ShapeError(`the scales or sizes ${show(given)} do not suit the sizes ${show(lengths)}`);
  }
  if (sizes.length === 0)
    return lengths.map((length, i) => [length * given[i], Math.floor(Math.fround(length * given[i]))]);
  const pick = n.choose("keep_aspect_ratio_policy", "stretch", {
    stretch: undefined,
    not_larger: Math.min,
    not_smaller: Math.max,
  });
  if (!pick) return sizes.map((size) => [size, size]);
  const scale = pick(...sizes.map((size, i) => size / lengths[i]));
  return lengths.map((length) => [length * scale, Math.round(length * scale)]);
}

function resize(n: Call): Tensor {
  const x = n.input(0);
  const axes = n.numbers("axes", upTo(x.shape.length)).map((axis) => axisIn(axis, x.shape.length));
  const transform = n.choose("coordinate_transformation_mode", n.opset < 11 ? "asymmetric" : "half_pixel", transforms);
  const crops = transform === transforms.tf_crop_and_resize;
  const roi = crops && n.has(1) ? n.values(1) : [];
  const stretches = lengthsOf(
    n,
    axes.map((axis) => x.shape[axis]),
  ).map(
    ([exact, to], i): Stretch => ({
      axis: axes[i],
      from: x.shape[axes[i]],
      to,
      exact,
      start: roi[i] ?? 0,
      end: roi[axes.length + i] ?? 1,
    }),
  );
  assertFits("Resize", n.device, x.dtype, elementsOf(stretches.map(({ to }) => to)));
  const blends = radiusOf(n) > 0;
  let result = blends && x.dtype.kind !== "float" ? x.to(x.dtype.bits < 32 ? "float32" : widestFloat(n.device)) : x;
  const masks: Tensor[] = [];
  for (const stretch of stretches) {
    const { axis, from, to, exact, start, end } = stretch;
    if (exact === from && start === 0 && end === 1) continue;
    if (from === 0 && to > 0) throw new ShapeError(`axis ${axis} of a ${x} has no elements to resize`);
    const places = upTo(to).map((i) => transform(i, stretch));
    result = resample(result, axis, places.map(tapsAt(n, stretch)));
    const shape = x.shape.map((_, other) => (other === axis ? to : 1));
    if (crops)
      masks.push(
        tensor(
          places.map((place) => place < 0 || place > from - 1),
          { shape, dtype: "bool", device: n.device },
        ),
      );
  }
  for (const isOutside of masks) result = result.maskedFill(isOutside, n.number("extrapolation_value", 0));
  return blends && x.dtype.kind !== "float" ? saturated(result.round(), x.dtype) : result.to(x.dtype);
}

/** Resize, and its older name. */
export const resizeOperators: Table = { Resize: resize, Upsample: resize };
