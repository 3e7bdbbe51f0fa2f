// A loop of the lazy graph, and its node in the tensor graph.
import { bounds } from "@weft/symbolic";
import { type Size, UOp } from "@weft/uop";
import { addSizes, repeat, sizeNode } from "@weft/uop/internal";
import type { Recipe } from "./recipe.js";

/**
 * The argument of an ITERATE. Its sources are the first carries, the tensors of which each iteration sees one row, and the
 * captures. Its results are the last carries, and then the body's other outputs, stacked.
 */
export interface Iterate {
  /** Its first lines are its inputs, one for each source. It has no checks and no guards. */
  readonly body: Recipe;
  readonly carries: number;
  readonly slices: number;
  /** Whether it goes through the rows from the last to the first. */
  readonly isReversed: boolean;
  /** The position of a carry, one bool, that must be true for an iteration to begin. */
  readonly condition: number | undefined;
}

/** The REPEAT for a loop within `depth` others. `outputsFor` gives the body's outputs, for some inputs. */
export function repeatFor(
  { carries, slices, isReversed, condition }: Iterate,
  sources: readonly UOp[],
  depth: number,
  outputsFor: (inputs: UOp[]) => readonly UOp[],
): UOp {
  const count: Size | undefined = slices > 0 ? sources[carries].shape[0] : undefined;
  const most = count === undefined ? 2 ** 31 : Number(bounds(sizeNode(count)).max);
  const iteration = UOp.variable(`#iteration${depth}`, 0, Math.max(0, most - 1));
  const row = isReversed && count !== undefined ? sizeNode(addSizes(count, -1)).sub(iteration) : iteration;
  const rowOf = ({ shape }: UOp): Size[] => [row, ...shape.map(() => 0)];
  const carried = sources.slice(0, carries).map(({ dtype, shape }, i) => UOp.input(`carry${depth}_${i}`, shape, dtype));
  const sliced = sources.slice(carries, carries + slices).map((whole) => {
    const box = { starts: rowOf(whole).slice(0, -1), shape: whole.shape.with(0, 1) };
    return whole.shrink(box.starts, box.shape).reshape(whole.shape.slice(1));
  });
  const outputs = outputsFor([...carried, ...sliced, ...sources.slice(carries + slices)]);
  return repeat({
    count,
    iteration,
    condition,
    carries: carried.map((input, i) => ({ input, first: sources[i], next: outputs[i] })),
    parts: outputs.slice(carries).map((value) => ({
      value: value.reshape([1, ...value.shape]),
      starts: rowOf(value),
      shape: [count ?? 0, ...value.shape],
    })),
  });
}
