// A sparse matrix times another: list every product of two stored values with its place, sort them, and sum the repeats.
// Each thread does one product, so the lengths of the rows do not matter.
import { cat, type Tensor } from "@weft/tensor";
import { composite } from "@weft/tensor/extend";
import { coalesced, sortedAsCsr } from "./compact.js";
import { at, counting, Indices, linesAt, pointersFrom, totalOf } from "./indices.js";
import { type Size, type Stored, stored } from "./layout.js";
import type { Pattern } from "./pattern.js";
import { pick, summingType } from "./products.js";

// The products are listed so many at a time, since there may be far more of them than the result has values.
const BATCH = 2 ** 20;
const MOST_PRODUCTS = 2e9;

/** Coalesces coordinates, and lets go of the values that it was given. */
const summed = ({ layout, values }: Stored): Promise<Stored> =>
  coalesced(layout.pattern, values).finally(() => values.dispose());

/** One list of coordinates for the sum of several. */
function joined(shape: Size, parts: readonly Stored[]): Stored {
  const indices = [0, 1].map((axis) => () => cat(parts.map(({ layout }) => layout.indices[axis].get())));
  const whole = stored("coo", shape, indices, cat(parts.map(({ values }) => values)));
  for (const { values } of parts) values.dispose();
  return whole;
}

/** Sorted coordinates as those before their last row, and those in it. */
async function splitAtLastRow({ layout: { shape, indices }, values }: Stored): Promise<Stored[]> {
  const [rows] = indices;
  await values.realize();
  const before = await composite(() => rows.get().lt(rows.get().amax()).sum()).item();
  const part = (start: number, count: number): Stored => {
    const narrowed = indices.map((each) => () => each.get().narrow(0, start, count));
    return stored("coo", shape, narrowed, values.narrow(0, start, count));
  };
  const parts = [part(0, before), part(before, values.numel() - before)];
  values.dispose();
  return parts;
}

/** The product, as compressed rows in order and with no repeats. */
export async function sparseProduct(a: Pattern, aValues: Tensor, b: Pattern, bValues: Tensor): Promise<Stored> {
  const { dtype, device } = aValues;
  const shape: Size = [a.rows.size, b.columns.size];
  // For each stored value of `a`, row by row, how many of `b` it meets.
  const meetings = new Indices(() => {
    const [pointers, inner] = [b.rows.pointers.get(), a.rows.across.get()];
    return at(pointers, inner.add(1)).sub(at(pointers, inner));
  });
  const estimate = await composite(() => meetings.get().to("float32").sum()).item();
  if (estimate > MOST_PRODUCTS) {
    throw new RangeError(
      `matmul: this takes ${estimate.toPrecision(2)} products of stored values, past the limit of ${MOST_PRODUCTS}; ` +
        "make one side dense, or multiply a few rows at a time",
    );
  }
  const offsets = new Indices(() => pointersFrom(meetings.get()));
  const total = await totalOf(offsets);

  function products(start: number, count: number): Stored {
    const left = new Indices(() => linesAt(offsets.get(), count, { start }));
    const right = new Indices(() => {
      const along = counting(count, device).add(start).sub(at(offsets.get(), left.get()));
      return at(b.rows.pointers.get(), at(a.rows.across.get(), left.get())).add(along);
    });
    const position = ({ rows: { order } }: Pattern, arranged: Indices): Tensor =>
      order ? at(order.get(), arranged.get()) : arranged.get();
    const values = composite(() => {
      const [x, y] = [aValues, bValues].map((each) => each.to(summingType(dtype)));
      return pick(x, position(a, left)).mul(pick(y, position(b, right)));
    });
    const rows = (): Tensor => at(a.rows.coordinates.get(), position(a, left));
    return stored("coo", shape, [rows, () => at(b.rows.across.get(), right.get())], values);
  }

  // A batch may end inside a row, so its last row is summed again with the next batch. That one is at least as large as
  // what it takes over, which keeps the work for one long row linear.
  const finished: Stored[] = [];
  let open: Stored[] = [];
  for (let start = 0; ; ) {
    const count = Math.min(Math.max(BATCH, open[0]?.values.numel() ?? 0), total - start);
    const batch = await summed(joined(shape, [...open, products(start, count)]));
    start += count;
    if (start === total) {
      const { layout, values } = joined(shape, [...finished, batch]);
      return sortedAsCsr({ layout, values: values.to(dtype) });
    }
    const [complete, last] = await splitAtLastRow(batch);
    finished.push(complete);
    open = [last];
  }
}
