// A tile that may be trimmed becomes two loops: straight code for when it is full, and a plain loop for when it is not.
// So a size that varies costs a full tile nothing, and a small one only the iterations that it has.
import type { Range, UOp } from "@weft/uop";
import { bodyOf, extentBounds, mapBinders, rebind, typicalSize } from "../kernel.js";
import { bind, splitReduction } from "../transforms/arrange.js";
import { split, splitNames } from "../transforms/split.js";

// Enough accumulators to hide the latency of an addition.
const MOST_INTERLEAVED = 4;

const isTrimmed = ({ arg, src: [extent] }: Range): boolean =>
  (arg.kind === "unrolled" || arg.kind === "lane") && extent.op !== "CONST";

/**
 * A loop in which each innermost fold has `factor` sets of accumulators, which take its terms by turns. The rows of a
 * full tile keep a processor busy; one row alone would wait for each addition.
 */
function interleaved(loop: UOp, row: Range, factor: number): UOp {
  const folds = loop.toposort().filter((node) => node.op === "FOLD" && node.dependsOn(row));
  const names = new Set<string>();
  for (const { bound } of folds) {
    const last = bound.findLast(({ arg }) => arg.kind === "serial");
    if (!last || typicalSize(last.src[0]) < 2 * factor) continue;
    const isInnermost = [...folds, ...bound].every((other) => other === last || !other.dependsOn(last));
    if (isInnermost) names.add(last.arg.name);
  }
  return [...names].reduce((kernel, range) => {
    const [, inner] = splitNames(range);
    const parts = split(kernel, { kind: "split", range, factor, tail: "peel" });
    const nested = splitReduction(parts, { kind: "split-reduction", ranges: [inner] });
    return bind(nested, { kind: "bind", range: inner, to: "unrolled" });
  }, loop);
}

/** The kernel with a constant extent for each lane and unrolled range. */
export function withFullTiles(root: UOp): UOp {
  const trimmed = root.toposort().flatMap(({ bound }) => bound.filter(isTrimmed));
  let kernel = root;
  for (const [range, { arg }] of new Map(trimmed.map((each) => [each.arg.name, each]))) {
    const factor = Math.max(...trimmed.filter((each) => each.arg.name === range).map((each) => extentBounds(each).max));
    const [, inner, rest] = splitNames(range);
    kernel = split(kernel, { kind: "split", range, factor, tail: "peel" });
    kernel = bind(kernel, { kind: "bind", range: inner, to: arg.kind === "lane" ? "lane" : "unrolled" });
    if (factor < 2) continue;
    const ways = Math.min(factor, MOST_INTERLEAVED);
    kernel = mapBinders(
      kernel,
      (each) => each.arg.name === rest && each.src[0].op !== "CONST",
      (binder, row) =>
        binder.op === "LOOP" ? [interleaved(binder, row, ways)] : rebind(binder, binder.bound, bodyOf(binder)),
    );
  }
  return kernel;
}
