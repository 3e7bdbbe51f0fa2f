// Operators that read an image between its pixels, at places that a tensor holds.
import { ShapeError, stack, type Tensor, where } from "@weft/tensor";
import { checkedIndices, gatherAlong, show } from "@weft/tensor/extend";
import type { Call, Table } from "../run/call.js";
import { elementsOf, filled, positions, upTo } from "../shapes.js";
import { biased } from "./convolution.js";
import { countAlong, slidesOver } from "./slides.js";

/** For each place, the pixels along one axis that it is made of. Both are floats of shape [batch, places, taps]. */
interface Taps {
  readonly at: Tensor;
  readonly weight: Tensor;
}

/** Makes taps from places of shape [batch, places, 1]. */
type Filter = (place: Tensor) => Taps;

const around = (place: Tensor, count: number): Tensor =>
  place.floor().add(positions(place.device, [count], 0).sub(count / 2 - 1));

const nearest: Filter = (place) => ({ at: place.round(), weight: filled(place.device, place.dtype, place.shape, 1) });

const linear: Filter = (place) => {
  const at = around(place, 2);
  return { at, weight: at.sub(place).abs().neg().add(1) };
};

const cubic: Filter = (place) => {
  const at = around(place, 4);
  const distance = at.sub(place).abs();
  const near = distance.mul(1.25).sub(2.25).mul(distance.square()).add(1);
  return { at, weight: where(distance.le(1), near, distance.sub(1).mul(distance.sub(2).square()).mul(-0.75)) };
};

/** The weighted pixels of [batch, channels, ...] as [batch, channels, places, taps]. Those outside it are 0. */
function weighted(x: Tensor, taps: readonly Taps[]): Tensor {
  const [batch, channels, ...sizes] = x.shape;
  const apart = (part: Tensor, axis: number): Tensor =>
    part.reshape([...part.shape.slice(0, 2), ...sizes.map((_, other) => (other === axis ? part.shape[2] : 1))]);
  const inside = taps
    .map(({ at }, axis) => apart(at.ge(0).logicalAnd(at.lt(sizes[axis])), axis))
    .reduce((a, b) => a.logicalAnd(b));
  const flat = taps
    .map(({ at }, axis) => apart(at.to("int32"), axis))
    .reduce((a, b, axis) => a.mul(sizes[axis]).add(b));
  const weight = taps.map((each, axis) => apart(each.weight, axis)).reduce((a, b) => a.mul(b));
  const [count, width] = [flat.shape[1], elementsOf(flat.shape.slice(2))];
  const index = where(inside, flat, -1)
    .reshape([batch, 1, count * width])
    .expand([batch, channels, count * width]);
  const pixels = gatherAlong(x.reshape([batch, channels, elementsOf(sizes)]), 2, index);
  return pixels
    .reshape([batch, channels, count, width])
    .mul(where(inside, weight, 0).reshape([batch, 1, count, width]));
}

function reflected(place: Tensor, low: number, high: number): Tensor {
  const span = high - low;
  return span === 0
    ? place.clamp(low, high)
    : place
        .sub(low)
        .remainder(2 * span)
        .sub(span)
        .abs()
        .neg()
        .add(high);
}

function gridSample(n: Call): Tensor {
  const [x, grid, margin] = [n.input(0), n.input(1), n.flag("align_corners") ? 0 : 0.5];
  const [batch, channels, ...sizes] = x.shape;
  if (grid.shape.length !== x.shape.length || grid.shape.at(-1) !== sizes.length)
    throw new ShapeError(`a ${grid} is no grid for a ${x}`);
  const filter = n.choose("mode", "linear", { nearest, linear, bilinear: linear, cubic, bicubic: cubic });
  const border = n.choose<(place: Tensor, last: number) => Tensor>("padding_mode", "zeros", {
    zeros: (place) => place,
    border: (place, last) => place.clamp(0, last),
    reflection: (place, last) => reflected(place, -margin, last + margin).clamp(0, last),
  });
  const places = grid.to(x.dtype).reshape([batch, elementsOf(grid.shape.slice(1, -1)), sizes.length]);
  const taps = sizes.map((size, axis) => {
    // The grid's coordinates are in the opposite order to the axes.
    const place = places
      .narrow(2, sizes.length - 1 - axis, 1)
      .add(1)
      .mul((size - 1) / 2 + margin)
      .sub(margin);
    const { at, weight } = filter(filter === cubic ? place : border(place, size - 1));
    return { at: border(at, size - 1), weight };
  });
  return weighted(x, taps)
    .sum(3)
    .reshape([batch, channels, ...grid.shape.slice(1, -1)]);
}

function affineGrid(n: Call): Tensor {
  const [theta, [batch, , ...sizes], margin] = [n.input(0), n.values(1), n.flag("align_corners") ? 0 : 0.5];
  const coordinates = sizes.map((size, axis) => {
    const place = positions(n.device, sizes, axis).to(theta.dtype).add(margin);
    return place
      .div(Math.max(size - 1 + 2 * margin, 1) / 2)
      .sub(1)
      .expand(sizes);
  });
  const points = stack([...coordinates.reverse(), filled(n.device, theta.dtype, sizes, 1)], { dim: -1 }).flatten(0, -2);
  return points.matmul(theta.transpose(1, 2)).reshape([batch, ...sizes, sizes.length]);
}

function deformConv(n: Call): Tensor {
  const [x, weight, offsets] = [0, 1, 2].map((index) => n.input(index));
  const [[batch, channels, ...sizes], [outputs, , ...kernel]] = [x.shape, weight.shape];
  const [groups, parts, slides] = [n.number("group", 1), n.number("offset_group", 1), slidesOver(n, x.shape, kernel)];
  const counts = slides.map((slide) => Number(countAlong(slide, x.shape[slide.axis])));
  const [lattice, within, windows] = [[...kernel, ...counts], elementsOf(kernel), elementsOf(counts)];
  const moves = offsets.reshape([batch * parts, within, sizes.length, windows]);
  const taps = slides.map(({ stride, dilation, before }, i) => {
    const regular = positions(n.device, lattice, i)
      .mul(dilation)
      .add(positions(n.device, lattice, kernel.length + i).mul(stride))
      .sub(before);
    const place = moves.slice(null, null, i).add(regular.expand(lattice).reshape([within, windows]));
    return linear(place.reshape([batch * parts, within * windows, 1]));
  });
  const samples = weighted(x.reshape([batch * parts, channels / parts, ...sizes]), taps).sum(3);
  const masked = n.has(4) ? samples.mul(n.input(4).reshape([batch * parts, 1, within * windows])) : samples;
  const sums = weight
    .reshape([groups, outputs / groups, -1])
    .matmul(masked.reshape([batch, groups, (channels / groups) * within, windows]));
  return biased(sums.reshape([batch, outputs, ...counts]), n.optional(3));
}

/** The most samples that a bin of any region takes along an axis, which decides a shape. */
function mostSamples(n: Call, column: number, bins: number): number {
  const [corners, scale] = [n.values(1), n.number("spatial_scale", 1)];
  const extentOf = (region: number): number =>
    (corners[4 * region + column + 2] - corners[4 * region + column]) * scale;
  // The small excess covers the device's rounding of the same quotient.
  return upTo(corners.length / 4).reduce(
    (most, region) => Math.max(most, Math.ceil(extentOf(region) / bins + 1e-3)),
    1,
  );
}

function roiAlign(n: Call): Tensor {
  const [x, rois, ratio] = [n.input(0), n.input(1), n.number("sampling_ratio", 0)];
  if (x.shape.length !== 4 || rois.shape[1] !== 4)
    throw new ShapeError(`expected images and boxes, but got ${show(x.shape)} and ${show(rois.shape)}`);
  const modes = { half_pixel: 0.5, output_half_pixel: 0 };
  const shift = n.choose("coordinate_transformation_mode", n.opset < 16 ? "output_half_pixel" : "half_pixel", modes);
  const [regions, channels, bins] = [
    rois.shape[0],
    x.shape[1],
    [n.number("output_height", 1), n.number("output_width", 1)],
  ];
  const lattice = [regions, ...bins, ...bins.map((count, i) => (ratio > 0 ? ratio : mostSamples(n, 1 - i, count)))];
  const listed = (part: Tensor): Tensor => part.expand(lattice).reshape([1, elementsOf(lattice), 1]);
  const corners = rois.mul(n.number("spatial_scale", 1)).sub(shift).reshape([regions, 4, 1, 1, 1, 1]);
  const [rows, columns] = bins.map((count, i) => {
    const [size, start] = [x.shape[2 + i], corners.slice(null, 1 - i)];
    const extent = corners.slice(null, 3 - i).sub(start);
    const bin = (shift ? extent : extent.clamp(1)).div(count);
    const [samples, sample] = [
      ratio > 0 ? filled(n.device, x.dtype, bin.shape, ratio) : bin.ceil(),
      positions(n.device, lattice, 3 + i),
    ];
    const place = start.add(bin.mul(positions(n.device, lattice, 1 + i).add(sample.add(0.5).div(samples.clamp(1)))));
    const isUsed = sample.lt(samples);
    // A sample within a pixel of the image is moved onto it, and any other is moved well off it.
    const isNear = isUsed.logicalAnd(place.ge(-1)).logicalAnd(place.le(size));
    return { samples, isUsed, taps: linear(listed(where(isNear, place.clamp(0, size - 1), -2))) };
  });
  const images = checkedIndices(n.input(2), x.shape[0], "RoiAlign: a batch index is outside the batch");
  const image = nearest(listed(images.to(x.dtype).reshape([regions, 1, 1, 1, 1])));
  const terms = weighted(x.transpose(0, 1).unsqueeze(0), [image, rows.taps, columns.taps]).reshape([
    channels,
    ...lattice,
    4,
  ]);
  const pooled = n.choose("mode", "avg", { avg: true, max: false })
    ? terms.sum([4, 5, 6]).div(rows.samples.mul(columns.samples).clamp(1).reshape([regions, 1, 1]))
    : where(rows.isUsed.logicalAnd(columns.isUsed), terms.amax(6), -Infinity).amax([4, 5]).nanToNum({ neginf: 0 });
  return pooled.transpose(0, 1);
}

function maxRoiPool(n: Call): Tensor {
  const [x, rois, bins] = [n.input(0), n.input(1), n.numbers("pooled_shape")];
  const corners = rois.mul(n.number("spatial_scale", 1)).add(0.5).floor().reshape([rois.shape[0], 5, 1, 1, 1, 1]);
  if (x.numel() === 0) return filled(n.device, x.dtype, [rois.shape[0], x.shape[1], ...bins], 0);
  let pooled = x.indexSelect(0, rois.slice(null, 0).to("int32"));
  for (const [i, count] of bins.entries()) {
    // The axis that is pooled is last, and the bins come before it.
    const lines = pooled.transpose(2 + i, 3).unsqueeze(3);
    const start = corners.slice(null, 2 - i);
    const width = corners
      .slice(null, 4 - i)
      .sub(start)
      .add(1)
      .clamp(1)
      .div(count);
    const [bin, place] = [positions(n.device, [count, 1], 0), positions(n.device, [x.shape[2 + i]], 0).sub(start)];
    const inside = place.ge(width.mul(bin).floor()).logicalAnd(place.lt(width.mul(bin.add(1)).ceil()));
    pooled = where(inside, lines, -Infinity)
      .amax(4)
      .transpose(2 + i, 3);
  }
  return where(pooled.eq(-Infinity), 0, pooled);
}

/** The operators that interpolate at given places. */
export const samplingOperators: Table = {
  AffineGrid: affineGrid,
  DeformConv: deformConv,
  GridSample: gridSample,
  MaxRoiPool: maxRoiPool,
  RoiAlign: roiAlign,
};
