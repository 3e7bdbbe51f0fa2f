// A stable radix sort of coordinates, in time that is linear in their number. Each thread counts, and then places, a
// stretch of its own, so it needs no atomics and gives the same order on every device.
import type { KernelBuffer, KernelBuilder, KernelValue, Tensor } from "@weft/tensor";
import { uncheckedKernel } from "@weft/tensor/extend";

type Int = KernelValue<"int32">;
type Ints = KernelBuffer<"int32">;

const DIGIT_BITS = 8;
const DIGITS = 2 ** DIGIT_BITS;
const STRETCH = 2048;

const stretchesOf = ({ length }: Ints): number => Math.ceil(length / STRETCH);

/** Runs `begin` for each stretch, and then `visit` for each of its keys in turn, with the place of its digit's counter. */
function forEachKey(
  k: KernelBuilder,
  keys: Ints,
  shift: number,
  begin: (counter: Int) => void,
  visit: (at: Int, counter: Int) => void,
): void {
  const [length, by] = [keys.length, shift].map((value) => k.parameter(value, "int32"));
  const run = (stretch: Int): void => {
    const [first, counters] = [stretch.mul(STRETCH), stretch.mul(DIGITS)];
    const counterOf = (key: Int): Int => counters.add(key.shr(by).and(DIGITS - 1));
    k.for(DIGITS, (digit) => begin(counters.add(digit)));
    k.for(first, first.add(length.sub(first).minimum(STRETCH)), (at) => visit(at, counterOf(keys.load(at))));
  };
  k.parallel(stretchesOf(keys), run, { work: 12 * keys.length });
}

const countDigits = /* @__PURE__ */ uncheckedKernel({
  name: "sparse_sort_count",
  define(k, keys: Ints, shift: number) {
    const counts = k.output([stretchesOf(keys), DIGITS], "int32");
    const clear = (counter: Int): void => counts.store(counter, 0);
    forEachKey(k, keys, shift, clear, (_, counter) => counts.store(counter, counts.load(counter).add(1)));
    return counts;
  },
});

const placeByDigit = /* @__PURE__ */ uncheckedKernel({
  name: "sparse_sort_place",
  define(k, keys: Ints, items: Ints, starts: Ints, shift: number) {
    const [placedKeys, placedItems, cursors] = [keys, items, starts].map(({ shape }) => k.output(shape, "int32"));
    const rewind = (counter: Int): void => cursors.store(counter, starts.load(counter));
    forEachKey(k, keys, shift, rewind, (at, counter) => {
      const place = cursors.load(counter);
      cursors.store(counter, place.add(1));
      placedKeys.store(place, keys.load(at));
      placedItems.store(place, items.load(at));
    });
    return [placedKeys, placedItems] as const;
  },
});

/** The int32 items in the order of their keys, which are from 0 to `size - 1`. Equal keys keep their order. */
export function sortedBy(keys: Tensor, size: number, items: Tensor): Tensor {
  for (let shift = 0; 2 ** shift < size && items.numel() > 1; shift += DIGIT_BITS) {
    const counts = countDigits(keys, shift);
    // No total exceeds the number of keys, so a dtype is given, which spares the check.
    const same = { dtype: counts.dtype };
    const totals = counts.sum(0, same);
    const starts = counts.cumsum(0, same).sub(counts).add(totals.cumsum(0, same).sub(totals));
    [keys, items] = placeByDigit(keys, items, starts, shift);
  }
  return items;
}
