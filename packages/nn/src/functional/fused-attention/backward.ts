// The gradients of attention. The weights are computed again, a block at a time, from each query's greatest score and
// total. With G the result's gradient and O the result, the scores' gradient is weights * (G·value - G·O).
import type { KernelBuffer, KernelBuilder } from "@weft/tensor";
import { reusableBody, softmaxExp } from "@weft/tensor/internal";
import { Entry, type Float, type Floats, formOf, type Int, type Problem } from "./problem.js";
import { Strip } from "./strip.js";
import { backwardTiling, stripOf, workOf } from "./tiling.js";

/** What one launch computes. */
export interface Pass {
  /** The side that its workgroups own. Queries give their own gradient, and keys theirs and the values'. */
  readonly side: "queries" | "keys";
  /**
   * Set if the keys also give the queries' gradient, which saves computing the weights twice. Each entry of the batch
   * then has only so many workgroups, each with a copy of that gradient to add to. The copies are the last output.
   */
  readonly copies?: number;
}

/** `statistics` has three numbers for each query: the forward kernel's two, and G·O. Each entry gets its own gradients. */
export function defineBackward(
  k: KernelBuilder,
  problem: Problem,
  { side, copies }: Pass,
  queryData: Floats,
  keyData: Floats,
  valueData: Floats,
  mask: KernelBuffer | undefined,
  gradData: Floats,
  statisticsData: Floats,
): Floats[] {
  const { batch, width, valueWidth } = problem;
  const [tiling, ownsKeys] = [backwardTiling(k.target, problem), side === "keys"];
  const [size, widths] = [stripOf(tiling), ownsKeys ? [width, valueWidth] : [width]];
  const outputs = widths.map((each) => k.output([...batch, problem[side], each], "float32"));
  const copied = copies ? k.output([...batch, copies, problem.queries, width], "float32", { fill: 0 }) : undefined;
  const groups = copies ?? Math.ceil(problem[side] / size);
  const work = workOf(problem, 2 * (width + valueWidth));
  const point = k.grid([...batch, groups], { threads: tiling.across * tiling.parts, work });
  const [entry, group] = [new Entry(k, problem, point.slice(0, -1), mask), point[batch.length]];

  const statistics = entry.dense(statisticsData, entry.queries, 3);
  const ofQueries = [entry.operand(queryData, problem.query, width), entry.dense(gradData, entry.queries, valueWidth)];
  const ofKeys = [entry.operand(keyData, problem.key, width), entry.operand(valueData, problem.value, valueWidth)];
  const [own, other] = ownsKeys ? [ofKeys, ofQueries] : [ofQueries, ofKeys];

  function walk(start: Int): void {
    const strip = new Strip(k, tiling, start, entry[side]);
    const [packed, totals] = [own.map((matrix) => strip.packed(matrix)), widths.map((each) => strip.zeros(each))];
    const [weights, slopes] = [strip.panel(tiling.block), strip.panel(tiling.block)];
    const kept = ownsKeys ? undefined : [0, 1, 2].map((column) => strip.gather(statistics, column));
    const statisticsAt = (position: Int): Float[] =>
      kept ?? [0, 1, 2].map((column) => statisticsData.load(statistics.at(position, column)));
    k.barrier();

    const end = ownsKeys ? entry.queries : entry.keysSeenBy(start.add(strip.count));
    strip.eachBlock(ownsKeys ? entry.firstToSee(start) : 0, end, (first, count) => {
      // Each product has a loop of its own, since the two tiles would not fit the registers together.
      const eachProduct = (operand: number, body: (dots: Float, row: Int, position: Int) => void): void =>
        strip.eachTile(count, (rows) => {
          const positions = rows.map((row) => first.add(row));
          const products = strip.products(other[operand], positions, packed[operand]);
          for (const [i, dots] of products.entries()) body(dots, rows[i], positions[i]);
        });
      eachProduct(0, (dots, row, position) => {
        const [queries, keys] = ownsKeys ? [[position], strip.positions] : [strip.positions, [position]];
        strip.store(weights, row, entry.scores(dots, queries, keys));
      });
      eachProduct(1, (dots, row) => strip.store(slopes, row, dots));
      k.barrier();
      strip.eachRow(count, (row) => {
        const [peak, factor, mean] = statisticsAt(first.add(row));
        const weight = softmaxExp(strip.load(weights, row).sub(peak)).mul(factor);
        if (ownsKeys) strip.store(weights, row, weight);
        strip.store(slopes, row, weight.mul(strip.load(slopes, row).sub(mean)).mul(entry.scale));
      });
      k.barrier();
      for (const [i, total] of totals.entries()) strip.mix(total, [slopes, weights][i], other[i], first, count);
      if (copied) strip.spread(entry.dense(copied, entry.queries, width, k.workgroup), slopes, own[0], first, count);
      k.barrier();
    });

    for (const [i, output] of outputs.entries()) {
      strip.unpack(entry.dense(output, entry[side], widths[i]), (column) => strip.load(totals[i], column));
    }
  }

  const step = k.parameter(groups * size, "int32");
  reusableBody(k, `${side} ${formOf(problem)}`, () => {
    // Workgroups that have several strips take them in turn, so that a causal mask spares each as much.
    if (copied) k.for(group.mul(size), entry.keys, step, walk);
    else walk(group.mul(size));
  });
  return copied ? [...outputs, copied] : outputs;
}
