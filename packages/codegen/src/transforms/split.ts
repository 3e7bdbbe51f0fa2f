import { isNonNegative, linearForm } from "@weft/symbolic/internal";
import { load, loop, type Range, range, type Size, store, type UOp } from "@weft/uop";
import { addSizes, combine, identities, multiplySizes, sizeNode } from "@weft/uop/internal";
import { extentBounds, extentDivisor, extentOf, mapBinders, rebind, substituteRanges } from "../kernel.js";
import type { Split, Tail } from "./transform.js";

/** The names of the ranges that a split makes. Only one that `peels` makes the last. */
export const splitNames = (name: string): [outer: string, inner: string, tail: string] => [
  `${name}o`,
  `${name}i`,
  `${name}t`,
];

/** Whether a split makes a range for its tail. */
export const peels = (tail: Tail): boolean => tail === "peel" || tail === "shift-or-peel";

const quotient = (size: Size, by: number): Size =>
  typeof size === "number" ? Math.floor(size / by) : size.floorDiv(by);

/** Keeps a load or store from touching memory unless `valid` holds. */
function guard(node: UOp, valid: UOp): UOp {
  const and = (mask?: UOp): UOp => mask?.and(valid) ?? valid;
  const [memory, index, ...rest] = node.src;
  if (node.op === "LOAD") return load(memory, index, and(rest[0]));
  return node.op === "STORE" ? store(memory, index, rest[0], and(rest[1])) : node;
}

function splitBinder(binder: UOp, whole: Range, { factor, tail }: Split): UOp[] {
  const [outerName, innerName, tailName] = splitNames(whole.arg.name);
  const extent = extentOf(whole);
  const position = binder.bound.indexOf(whole);
  const before = binder.bound.slice(0, position);

  // The ranges from the split one on, and the body, with `value` in place of the split range.
  const nest = (ranges: Range[], value: UOp, adjust?: (node: UOp) => UOp): [UOp[], UOp[]] => {
    const rest = substituteRanges(binder.src.slice(position + 1), new Map([[whole.arg.name, value]]), adjust);
    const after = rest.splice(0, binder.bound.length - position - 1);
    return [[...ranges, ...after], rest];
  };
  const rebuild = ([ranges, body]: [UOp[], UOp[]]): UOp[] => rebind(binder, [...before, ...ranges], body);
  const inSequence = (parts: readonly [UOp[], UOp[]][]): UOp[] => {
    const loops = parts.map(([ranges, body]) =>
      loop(
        ranges.filter((node) => node.is("RANGE")),
        body,
      ),
    );
    return rebind(binder, before, loops);
  };

  // A peeled tail keeps its name for later transforms, even if it turns out always to be empty.
  const divides = extentDivisor(whole) % factor === 0 && (typeof extent === "number" || !peels(tail));
  const tiles = quotient(tail === "peel" ? extent : addSizes(extent, factor - 1), factor);
  const [outer, inner] = [range(outerName, tiles), range(innerName, factor)];
  const start = outer.mul(factor);
  if (divides) return rebuild(nest([outer, inner], start.add(inner)));

  const { min } = extentBounds(whole);
  // In a lone tile, a turn that repeats the last depends on no range. It would be hoisted, and run even if there is none.
  const needsMask = tail === "shift" && min < 1 && isNonNegative(linearForm(whole.src[0].neg().add(factor)));
  switch (needsMask ? "mask" : tail) {
    case "shift":
      // A range that may be shorter than a tile has nowhere to shift to, so its surplus turns repeat its last.
      if (min < factor) {
        return rebuild(nest([outer, inner], start.add(inner).minimum(addSizes(extent, -1))));
      }
      return rebuild(nest([outer, inner], start.minimum(addSizes(extent, -factor)).add(inner)));
    case "mask": {
      const valid = start.add(inner).lt(extent);
      const [ranges, body] = nest([outer, inner], start.add(inner), (node) => guard(node, valid));
      if (!binder.is("FOLD")) return rebuild([ranges, body]);
      return rebuild([ranges, identities(binder.arg.reducers, body).map((idle, i) => valid.where(body[i], idle))]);
    }
    case "trim": {
      // No tile is empty, and saying so lets work leave its loop.
      const trimmed = range(innerName, whole.src[0].sub(start).minimum(factor).maximum(1));
      return rebuild(nest([outer, trimmed], start.add(trimmed)));
    }
    case "peel": {
      const rest = range(tailName, addSizes(extent, multiplySizes(tiles, -factor)));
      const parts = [nest([outer, inner], start.add(inner)), nest([rest], rest.add(multiplySizes(tiles, factor)))];
      if (binder.is("FOLD")) return combine(binder.arg.reducers, rebuild(parts[0]), rebuild(parts[1]));
      return inSequence(parts);
    }
    case "shift-or-peel": {
      const [length] = whole.src;
      const isShort = length.lt(factor);
      const shifted = range(outerName, isShort.where(0, sizeNode(tiles)));
      // The select keeps the start from being simplified to 0, which would hoist a lone tile out of its empty loop.
      const first = shifted.mul(factor).minimum(isShort.where(factor, length.sub(factor).maximum(0)));
      const rest = range(tailName, isShort.where(length.minimum(factor - 1), 0));
      return inSequence([nest([shifted, inner], first.add(inner)), nest([rest], rest)]);
    }
  }
}

/** Applies a split. */
export function split(root: UOp, transform: Split): UOp {
  return mapBinders(
    root,
    ({ arg }) => arg.name === transform.range,
    (binder, whole) => splitBinder(binder, whole, transform),
  );
}
