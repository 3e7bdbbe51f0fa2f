// Counts of n-grams of integers, which the host makes.
import { dtypes } from "@weft/dtype";
import { Constant } from "../../constant.js";
import type { Call, Table } from "../../run/call.js";
import { upTo } from "../../shapes.js";

function tfIdf(n: Call): Constant {
  const [{ shape }, items, pool] = [n.peek(0), n.integers(0), n.integers("pool_int64s")];
  const [starts, columns] = ["ngram_counts", "ngram_indexes"].map((name) => n.numbers(name));
  const grams = starts.flatMap((start, i) =>
    upTo(((starts[i + 1] ?? pool.length) - start) / (i + 1)).map((k) =>
      String(pool.slice(start + k * (i + 1), start + (k + 1) * (i + 1))),
    ),
  );
  const columnOf = new Map(grams.map((gram, i) => [gram, columns[i]]));
  const [rows, length] = shape.length > 1 ? shape : [1, items.length];
  const width = columns.reduce((most, column) => Math.max(most, column + 1), 0);
  const counts = new Float32Array(rows * width);
  for (let size = n.number("min_gram_length"); size <= Math.min(n.number("max_gram_length"), length); size++) {
    for (let step = 1; step <= Math.min(size === 1 ? 1 : n.number("max_skip_count") + 1, length); step++) {
      for (let at = 0; at < items.length; at++) {
        if ((at % length) + (size - 1) * step >= length) continue;
        const column = columnOf.get(String(upTo(size).map((k) => items[at + k * step])));
        if (column !== undefined) counts[Math.floor(at / length) * width + column]++;
      }
    }
  }
  const weights = n.numbers("weights", []);
  const weigh = n.choose<(count: number, weight: number) => number>("mode", undefined, {
    TF: (count) => count,
    IDF: (count, weight) => Math.min(count, 1) * weight,
    TFIDF: (count, weight) => count * weight,
  });
  return new Constant(
    dtypes.float32,
    shape.with(-1, width),
    counts.map((count, i) => weigh(count, weights[i % width] ?? 1)),
  );
}

/** The operator on n-grams. */
export const ngramOperators: Table = { TfIdfVectorizer: tfIdf };
