// No kernel is written for an empty tensor, so a plan for calls in which some sizes are 0 must see that they are.
import { type Dim, dim, type SizeLike } from "@weft/tensor";
import { sizeAdd, sizeSub } from "@weft/tensor/extend";
import { Binding, type Condition, substituted } from "@weft/tensor/internal";

/** What a plan has in the place of some Dims, and the conditions under which that is right. */
export interface Fixing {
  readonly fixed: Binding;
  readonly conditions: readonly Condition[];
}

/** Finds a fixing under which some sizes, which are 0 in a call, are that number. */
export type Fix = (zeros: readonly Dim[], call: Binding) => Fixing;

/** As `jit` does: each Dim of those sizes is its number. */
export const fixEvery: Fix = (zeros, call) => {
  const fixed = call.only(zeros);
  return { fixed, conditions: [...fixed.dims.values()].map((a) => ({ a, relation: "==", b: call.numberOf(a) })) };
};

const replaced = (size: SizeLike, sizes: ReadonlyMap<Dim, SizeLike>): SizeLike =>
  typeof size === "number" ? size : substituted(size, sizes);

/** A binding whose Dims stand for sizes, which may be dynamic themselves. */
class Substitution extends Binding {
  override readonly sizeOf = (size: SizeLike): SizeLike => replaced(size, this.sizes);

  constructor(private readonly sizes: ReadonlyMap<Dim, SizeLike>) {
    super(new Map([...sizes.keys()].map((each) => [String(each), each])), {});
  }
}

/** The furthest whole number from `start` towards `end` that passes a test, which all before it pass too. */
function furthest(start: number, end: number, passes: (value: number) => boolean): number {
  if (start === end || passes(end)) return end;
  const middle = start + Math.trunc((end - start) / 2);
  if (middle === start) return start;
  return passes(middle) ? furthest(middle, end, passes) : furthest(start, middle, passes);
}

/** One Dim of a size, and what to put in its place so that the size is 0, or at least has one Dim fewer. */
function stepFor(size: Dim, call: Binding): [Dim, SizeLike] {
  const dims = [...call.only([size]).dims];
  for (const [name, each] of dims) {
    const within = (min: number, max: number): SizeLike => (min === max ? min : dim(name, { min, max }));
    const vanishes = (min: number, max: number): boolean => replaced(size, new Map([[each, within(min, max)]])) === 0;
    const value = call.variables[name];
    if (!vanishes(value, value)) continue;
    const max = furthest(value, each.max, (end) => vanishes(value, end));
    const min = furthest(value, each.min, (end) => vanishes(end, max));
    return [each, within(min, max)];
  }
  for (const [name, each] of dims) {
    const solutions = [sizeSub(each, size), sizeAdd(each, size)];
    const solution = solutions.find((found) => typeof found === "number" || !call.only([found]).dims.has(name));
    if (solution !== undefined) return [each, solution];
  }
  const [[name, first]] = dims;
  return [first, call.variables[name]];
}

/**
 * Fixes as little as it can, so that one plan serves many calls. For `batch * length`, `length` is 0; for `n - k`, `n`
 * is `k`; and for `n // 32`, `n` is below 32.
 */
export const fixLeast: Fix = (zeros, call) => {
  let sizes = new Map<Dim, SizeLike>([...call.only(zeros).dims.values()].map((each) => [each, each]));
  for (const zero of zeros) {
    for (let size = replaced(zero, sizes); typeof size !== "number"; size = replaced(zero, sizes)) {
      const step = new Map([stepFor(size, call)]);
      sizes = new Map([...sizes].map(([each, now]) => [each, replaced(now, step)]));
    }
  }
  const conditions = [...sizes].flatMap(([own, size]): Condition[] => {
    if (size === own) return [];
    if (typeof size === "number" || String(size) !== String(own)) return [{ a: own, relation: "==", b: size }];
    return [
      { a: size.min, relation: "<=", b: own },
      { a: own, relation: "<=", b: size.max },
    ];
  });
  return { fixed: new Substitution(sizes), conditions };
};
