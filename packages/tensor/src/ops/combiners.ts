// The folds of ops that keep several numbers as they go, and so need one pass where plain reductions need several.
import { type DType, dtypes } from "@weft/dtype";
import { type Combiner, combiner, UOp } from "@weft/uop";

/** Makes each combiner once, when it is first asked for. */
function cached<Key>(make: (key: Key) => Combiner): (key: Key) => Combiner {
  const made = new Map<Key, Combiner>();
  return (key) => {
    const known = made.get(key) ?? make(key);
    made.set(key, known);
    return known;
  };
}

/** The greatest element, and the sum of the exponentials as scaled to it. An element's terms are itself and 1. */
export const runningExponentials: (dtype: DType) => Combiner = /* @__PURE__ */ cached((dtype) =>
  combiner("logsumexp", [UOp.const(dtype, -Infinity), UOp.const(dtype, 0)], ([a, sumA], [b, sumB]) => {
    // Equal infinities are no distance apart. A NaN reaches the sum through the distance.
    const distance = a.eq(b).where(0, a.sub(b).alu("ABS"));
    const scale = UOp.of("EXP", dtype, [distance.neg().minimum(0)], "rough");
    const rises = a.lt(b);
    return [rises.where(b, a), rises.where(sumA, sumB).mul(scale).add(rises.where(sumB, sumA))];
  }),
);

/**
 * The mean, the count and the sum of squared deviations, by Chan's merge. An element's terms are itself, 1 and -0,
 * which unlike 0 can be added to anything for free.
 */
export const moments: (dtype: DType) => Combiner = /* @__PURE__ */ cached((dtype) => {
  const zero = UOp.const(dtype, 0);
  return combiner(
    "moments",
    [zero, zero, UOp.const(dtype, -0)],
    ([meanA, countA, squaresA], [meanB, countB, squaresB]) => {
      const count = countA.add(countB);
      const gap = meanB.sub(meanA);
      const step = gap.mul(countB.div(count.lt(1).where(1, count)));
      // In this order an empty side gives 0, even if the square of the gap would overflow.
      return [meanA.add(step), count, squaresA.add(squaresB).add(step.mul(gap.mul(countA)))];
    },
  );
});

type Entry = readonly [key: UOp, position: UOp];

/** The two in order: the greater key first, or else the earlier position. */
function inOrder(a: Entry, b: Entry): [Entry, Entry] {
  const swaps = a[0].lt(b[0]).or(a[0].eq(b[0]).and(b[1].lt(a[1])));
  const choose = (then: Entry, otherwise: Entry): Entry => [
    swaps.where(then[0], otherwise[0]),
    swaps.where(then[1], otherwise[1]),
  ];
  return [choose(b, a), choose(a, b)];
}

/** The greatest `count` of some int32 keys, in order, each followed by its position. */
export const greatestKeys: (count: number) => Combiner = /* @__PURE__ */ cached((count) => {
  const nothing = [UOp.const(dtypes.int32, -(2 ** 31)), UOp.const(dtypes.int32, 2 ** 31 - 1)];
  const entryOf = (side: readonly UOp[], i: number): Entry => [side[2 * i], side[2 * i + 1]];
  return combiner(`top${count}`, Array.from({ length: count }, () => nothing).flat(), (a, b) => {
    // The better of each pair from opposite ends are the best of all. They fall and then rise, so a bitonic merge sorts
    // them. It has a power of two of places, of which the first hold entries that beat all, and so never move.
    const best = Array.from({ length: count }, (_, i) => inOrder(entryOf(a, i), entryOf(b, count - 1 - i))[0]);
    const places = 2 ** Math.ceil(Math.log2(count));
    for (let gap = places / 2; gap >= 1; gap /= 2) {
      for (let i = 0; i + gap < count; i++) {
        if (((i + places - count) & gap) === 0) [best[i], best[i + gap]] = inOrder(best[i], best[i + gap]);
      }
    }
    return best.flat();
  });
});
