// Attention with a running softmax. Each query keeps its greatest score so far and the total of its weights, and what it
// has summed is scaled down whenever a block of keys raises that score. So no more than a block of scores ever exists.
import type { KernelBuffer, KernelBuilder } from "@weft/tensor";
import { reusableBody, softmaxExp } from "@weft/tensor/internal";
import { Entry, type Float, type Floats, formOf, type Problem } from "./problem.js";
import { Strip } from "./strip.js";
import { forwardTiling, stripOf, workOf } from "./tiling.js";

// The greatest score starts finite, so that a hidden key's weight is 0 and not NaN.
const LOWEST = -3.4028234663852886e38;

// Quicker than `maximum`. A NaN that it passes over still makes its own weight NaN.
const greater = (a: Float, b: Float): Float => a.lt(b).where(b, a);

/**
 * Gives the result, and two numbers for each query: its greatest score, and one over its total. They are not made one
 * logarithm, since a mask can put the first so low that the second would be rounded away.
 */
export function defineForward(
  k: KernelBuilder,
  problem: Problem,
  queryData: Floats,
  keyData: Floats,
  valueData: Floats,
  mask: KernelBuffer | undefined,
): [Floats, Floats] {
  const { batch, queries, width, valueWidth } = problem;
  const tiling = forwardTiling(k.target, problem);
  const { lanes, across, parts, block } = tiling;
  const output = k.output([...batch, queries, valueWidth], "float32");
  const statistics = k.output([...batch, queries, 2], "float32");
  const work = workOf(problem, width + valueWidth);
  const point = k.grid([...batch, Math.ceil(queries / stripOf(tiling))], { threads: across * parts, work });
  const entry = new Entry(k, problem, point.slice(0, -1), mask);
  const query = entry.operand(queryData, problem.query, width);
  const [key, value] = [
    entry.operand(keyData, problem.key, width),
    entry.operand(valueData, problem.value, valueWidth),
  ];

  reusableBody(k, formOf(problem), () => {
    const strip = new Strip(k, tiling, point[batch.length].mul(stripOf(tiling)), entry.queries);
    const packed = strip.packed(query);
    const [sums, weights] = [strip.zeros(valueWidth), strip.panel(block)];
    const scratch = parts > 1 ? strip.panel(parts) : undefined;
    const [peak, total] = [k.variable(LOWEST, { lanes }), k.variable(0, { lanes })];
    k.barrier();

    strip.eachBlock(0, entry.keysSeenBy(strip.first.add(strip.count)), (first, count) => {
      const earlier = peak.get();
      strip.eachTile(count, (rows) => {
        const keys = rows.map((row) => first.add(row));
        const scores = strip
          .products(key, keys, packed)
          .map((dots, i) => entry.scores(dots, strip.positions, [keys[i]]));
        for (const [i, row] of rows.entries()) strip.store(weights, row, scores[i]);
        peak.set(scores.reduce(greater, peak));
      });
      const raised = strip.combined(peak.get(), greater, scratch);
      const added = k.variable(0, { lanes });
      strip.eachRow(count, (row) => {
        const weight = softmaxExp(strip.load(weights, row).sub(raised));
        strip.store(weights, row, weight);
        added.set(added.add(weight));
      });
      const decay = softmaxExp(earlier.sub(raised));
      peak.set(raised);
      total.set(total.mul(decay).add(added));
      k.barrier();
      strip.mix(sums, weights, value, first, count, decay);
      k.barrier();
    });

    const whole = strip.combined(total.get(), (a, b) => a.add(b), scratch);
    const inverse = k.constant(1, "float32").div(whole);
    // A query whose mask hides every key gets zeros.
    const [factor, greatest] = [mask ? whole.eq(0).where(0, inverse) : inverse, peak.get()];
    strip.unpack(entry.dense(output, entry.queries, valueWidth), (column) => strip.load(sums, column).mul(factor));
    strip.unpack(entry.dense(statistics, entry.queries, 2), (column) => column.eq(0).where(greatest, factor));
  });
  return [output, statistics];
}
