// Winograd's F(2, 3) down one axis of a convolution: two rows of the result take four products in place of six.
//
//   first  = (d0 - d2) g0 + (d1 + d2) (g0 + g1 + g2) / 2 + (d2 - d1) (g0 - g1 + g2) / 2
//   second = (d3 - d1) g2 + (d1 + d2) (g0 + g1 + g2) / 2 - (d2 - d1) (g0 - g1 + g2) / 2
//
// Each row reads only its own window, so a NaN spreads no further than before, and the only factor is a half, so small
// integers stay exact. Larger tiles have neither property. The last axis is left alone, so every access stays dense.
import type { Target } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { type Rule, rule, type Shape, UOp, UPat } from "@weft/uop";
import { bordered, broadcast, multiplySizes, reduced } from "@weft/uop/internal";
import { estimateElements } from "../sizes.js";

/** Says whether the rule pays for a convolution. The rule is right whatever it hears. */
export type WinogradPays = (convolution: UOp) => boolean;

// With fewer of these, combining the rows or the weights costs about what the products save. Wider vectors quicken the
// products more than the rest.
const LEAST_CHANNELS_PER_LANE = 8;
const LEAST_PIXELS = 128;
// In multiply-adds of vectors: enough that some tens of calls repay the time to compile three more kernels.
const LEAST_WORK = 2 ** 23;

/** Which convolutions gain on a processor. */
export const paysOn =
  ({ vectors }: Target): WinogradPays =>
  ({ shape, src: [, weight] }) => {
    const lanes = vectors?.lanes ?? 1;
    const [outputs, inputs, height] = [...weight.shape.slice(0, 2), shape[ROWS]].map((size) =>
      estimateElements([size]),
    );
    const pixels = estimateElements(shape.toSpliced(1, 1));
    return (
      // Of one row or three, the last pair wastes what is saved.
      height >= 4 &&
      Math.min(outputs, inputs) >= LEAST_CHANNELS_PER_LANE * lanes &&
      pixels >= LEAST_PIXELS &&
      pixels * estimateElements(weight.shape) >= LEAST_WORK * lanes
    );
  };

// The rows are the first axis after the batch and the channels.
const ROWS = 2;

/** Some of the positions along an axis. */
const part = (x: UOp, axis: number, start: number, length = 1): UOp =>
  x.shrink(x.shape.map(() => 0).with(axis, start), x.shape.with(axis, length));

/** Each element's position along an axis. */
function positions(shape: Shape, axis: number): UOp {
  const size = Number(shape[axis]);
  return UOp.of("IOTA", dtypes.int32, [], { size })
    .reshape(shape.map(() => 1).with(axis, size))
    .expand(shape);
}

/** A padded image as `[batch, 4, channels, pairs of rows, ...]`: `d0 - d2`, `d1 + d2`, `d2 - d1` and `d3 - d1`. */
function combinedRows(image: UOp): UOp {
  const windows = image.window([{ axis: ROWS, size: 4, stride: 2, dilation: 1 }]);
  const rows = windows.permute([0, image.shape.length, ...[...image.shape.keys()].slice(1)]);
  const { shape } = rows;
  const partners = part(rows, 1, 1, 2)
    .flip([1])
    .reshape(shape.toSpliced(1, 1, 2, 1))
    .expand(shape.toSpliced(1, 1, 2, 2))
    .reshape(shape);
  return rows.add(partners.mul(signs(positions(shape, 1).eq(1), image)));
}

const signs = (isPositive: UOp, { dtype }: UOp): UOp => isPositive.where(UOp.const(dtype, 1), UOp.const(dtype, -1));

/** A weight as `[4, outputs, inputs, 1, ...]`: the factor for each of the combined rows. */
function combinedTaps(weight: UOp): UOp {
  const shape = [4, ...weight.shape];
  const table = shape.map((size, axis) => (axis === 0 || axis === 1 + ROWS ? size : 1));
  const [row, tap] = [0, 1 + ROWS].map((axis) => positions(table, axis));
  const half = signs(row.ne(2).or(tap.ne(1)), weight).mul(0.5);
  const end = row.eq(0).where(tap.eq(0), tap.eq(2)).cast(weight.dtype);
  const factors = row.eq(0).or(row.eq(3)).where(end, half);
  return reduced("sum", broadcast(weight, shape).mul(factors.expand(shape)), [1 + ROWS]);
}

/** The rows of the result, from the four sums for each pair of them. */
function rowsFrom(sums: UOp): UOp {
  const [batch, , channels, pairs, ...rest] = sums.shape;
  const inner = sums.permute([0, 2, 3, 1, ...rest.map((_, i) => 4 + i)]);
  const shape = [batch, channels, pairs, 2, ...rest];
  const ends = inner.window([{ axis: 3, size: 1, stride: 3, dilation: 1 }]).reshape(shape);
  const [second, third] = [1, 2].map((position) => part(inner, 3, position).expand(shape));
  const rows = ends.add(second).add(third.mul(signs(positions(shape, 3).eq(0), sums)));
  return rows.reshape([batch, channels, multiplySizes(pairs, 2), ...rest]);
}

function winograd({ convolution }: { readonly convolution: UOp }, pays: WinogradPays): UOp | undefined {
  if (!convolution.is("COMPOSITE") || convolution.arg.kind !== "convolution") return undefined;
  const { arg, dtype, shape } = convolution;
  const [x, weight] = convolution.src;
  const [down, ...across] = arg.slides;
  const isPlain = across.length > 0 && down.size === 3 && down.stride === 1 && down.dilation === 1;
  if (!isPlain || !pays(convolution)) return undefined;

  // An odd number of rows gets one more, from zeros.
  const [batch, outputs, height, ...rest] = shape;
  const spare = typeof height === "number" ? height % 2 : 1;
  const rows = combinedRows(bordered(x, [{ ...down, after: down.after + spare }, ...across]));
  const [, , inputs, pairs, ...lengths] = rows.shape;
  const taps = combinedTaps(weight);
  const sums = UOp.of(
    "COMPOSITE",
    dtype,
    [
      rows.reshape([batch, multiplySizes(inputs, 4), pairs, ...lengths]),
      taps.reshape([multiplySizes(outputs, 4), ...taps.shape.slice(2)]),
    ],
    {
      ...arg,
      groups: 4,
      slides: [{ ...down, size: 1 }, ...across].map((slide) => ({ ...slide, before: 0, after: 0 })),
    },
  );
  return rowsFrom(sums.reshape([batch, 4, outputs, pairs, ...rest])).shrink(
    shape.map(() => 0),
    shape,
  );
}

/** The rule. In 16 bits the combined rows would be rounded, so those are left alone. */
export const winogradRules = (): Rule<WinogradPays>[] => [
  rule(
    "winograd",
    UPat.op("COMPOSITE", { name: "convolution", dtype: dtypes.float32, arg: { kind: "convolution", groups: 1 } }),
    winograd,
    { tolerance: 1e-5 },
  ),
];
