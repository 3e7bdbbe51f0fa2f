// Views as index arithmetic: from the coordinates of an element to those of the source's element.
import { flatIndex } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { simplifier } from "@weft/symbolic/internal";
import { type Shape, type Size, UOp } from "@weft/uop";
import { addSizes, sizeNode } from "@weft/uop/internal";

/** The position of an element: an index expression for each dimension. */
export type Coordinates = readonly UOp[];

/** Where an element comes from, if `valid` holds. Where it does not, the coordinates may be anything. */
export interface Provenance {
  readonly coordinates: Coordinates;
  readonly valid: UOp;
}

function reshaped(coordinates: Coordinates, from: Shape, to: Shape): Coordinates {
  const axesOf = (shape: Shape): number[] => shape.flatMap((size, axis) => (size === 1 ? [] : [axis]));
  const [outer, inner] = [axesOf(from), axesOf(to)];
  const isSame = (a: Size = 0, b: Size = 0): boolean =>
    a === b || (a instanceof UOp && b instanceof UOp && simplifier()(a.sub(b)).value === 0);
  const result: UOp[] = to.map(() => sizeNode(0));
  // Dimensions that both shapes begin or end with pass straight through, so only the middle needs division.
  for (const end of [0, -1]) {
    while (outer.length > 0 && isSame(from[outer.at(end) ?? -1], to[inner.at(end) ?? -1])) {
      result[inner.splice(end, 1)[0]] = coordinates[outer.splice(end, 1)[0]];
    }
  }
  let rest = flatIndex(
    outer.map((axis) => coordinates[axis]),
    outer.map((axis) => from[axis]),
  );
  for (const axis of inner.toReversed()) {
    result[axis] = axis === inner[0] ? rest : rest.floorMod(to[axis]);
    rest = rest.floorDiv(to[axis]);
  }
  return result;
}

/** The coordinates in a view's source of one of the view's elements. */
export function throughView(view: UOp, coordinates: Coordinates): Coordinates {
  const { shape } = view.src[0];
  const { op, arg } = view.cases;
  switch (op) {
    case "RESHAPE":
      return reshaped(coordinates, view.shape, shape);
    case "PERMUTE":
      return shape.map((_, axis) => coordinates[arg.order.indexOf(axis)]);
    case "EXPAND":
      return coordinates.map((coordinate, axis) => (shape[axis] === 1 ? sizeNode(0) : coordinate));
    case "SHRINK":
      return coordinates.map((coordinate, axis) => coordinate.add(arg.starts[axis]));
    case "FLIP":
      return coordinates.map((each, axis) =>
        arg.axes.includes(axis) ? sizeNode(addSizes(shape[axis], -1)).sub(each) : each,
      );
    case "WINDOW": {
      const result = coordinates.slice(0, shape.length);
      arg.windows.forEach(({ axis, stride, dilation }, i) => {
        result[axis] = result[axis].mul(stride).add(coordinates[shape.length + i].mul(dilation));
      });
      return result;
    }
    default:
      throw new Error(`weft bug: ${op} is not a view`);
  }
}

/** Whether each coordinate is within its dimension. */
export const isWithin = (coordinates: Coordinates, shape: Shape): UOp =>
  coordinates.reduce(
    (all: UOp, each, axis) => all.and(sizeNode(-1).lt(each)).and(each.lt(shape[axis])),
    UOp.const(dtypes.bool, true),
  );

/** Where an element of a padded tensor comes from. */
export function throughPad(
  { src: [{ shape }], arg: { before, after } }: UOp<"PAD">,
  coordinates: Coordinates,
): Provenance {
  const inside = coordinates.map((each, axis) => each.sub(before[axis]));
  const isPadded = (_: unknown, axis: number): boolean => before[axis] !== 0 || after[axis] !== 0;
  return { coordinates: inside, valid: isWithin(inside.filter(isPadded), shape.filter(isPadded)) };
}

/** How many turns it takes, along each axis, to visit the windows that can hold one element. */
export const tapsOf = ({ arg }: UOp<"UNWINDOW">): Size[] =>
  arg.windows.map(({ size, stride, dilation }) => (dilation === 1 ? Math.ceil(size / stride) : size));

/** The element of a window that adds to an element of an UNWINDOW, for each value of `taps`. */
export function throughUnwindow(node: UOp<"UNWINDOW">, coordinates: Coordinates, taps: Coordinates): Provenance {
  const { shape } = node.src[0];
  const result = [...coordinates];
  let valid: UOp = UOp.const(dtypes.bool, true);
  node.arg.windows.forEach(({ axis, size, stride, dilation }, i) => {
    // Undilated windows that hold an element are neighbours, so only those are visited. Dilated ones try every tap.
    const tap = dilation === 1 ? coordinates[axis].floorMod(stride).add(taps[i].mul(stride)) : taps[i];
    const start =
      dilation === 1 ? coordinates[axis].sub(taps[i].mul(stride)) : coordinates[axis].sub(tap.mul(dilation));
    result[axis] = start.floorDiv(stride);
    result.push(tap);
    valid = valid.and(isWithin([result[axis], tap], [shape[axis], size]));
    if (dilation !== 1) valid = valid.and(start.floorMod(stride).eq(0));
  });
  return { coordinates: result, valid };
}

/** An integer from a tensor as a position along a dimension. The position is in range even where it is not valid. */
export function positionFrom(value: UOp, size: Size): { position: UOp; valid: UOp } {
  const isWide = value.dtype.bits === 64 || value.dtype === dtypes.uint32;
  const integer = isWide ? value : value.cast(dtypes.int32);
  const last = sizeNode(addSizes(size, -1)).cast(integer.dtype);
  const clamped = integer.maximum(0).minimum(last);
  return { position: clamped.cast(dtypes.index), valid: clamped.eq(integer) };
}
