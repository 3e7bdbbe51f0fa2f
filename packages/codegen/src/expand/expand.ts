import type { Range, UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import { extentOf, mapBinders } from "../kernel.js";
import { spread } from "./spread.js";
import { withFullTiles } from "./trimmed.js";

/**
 * The kernel with no lane or unrolled ranges left: vectors and copies take their place. Lanes go first, so that a
 * vector is built once and then copied. A lane range that does not fit the target's vectors is unrolled.
 */
export function expand(root: UOp, { vectors }: Target): UOp {
  const isLane = (range: Range): boolean => range.arg.kind === "lane" && extentOf(range) === vectors?.lanes;
  const isUnrolled = (range: Range): boolean =>
    range.arg.kind === "lane" ||
    range.arg.kind === "unrolled" ||
    (range.arg.kind === "serial" && extentOf(range) === 1);

  let kernel = withFullTiles(root);
  for (const pick of [isLane, isUnrolled]) {
    // One pass takes a range from each binder: its last, so that copies lie in the order of the loops.
    while (kernel.toposort().some(({ bound }) => bound.some(pick))) {
      kernel = mapBinders(kernel, pick, (binder, first) =>
        spread(binder, binder.bound.findLast(pick) ?? first, pick === isLane ? vectors : undefined),
      );
    }
  }
  return kernel;
}
