// A tile that may be trimmed becomes straight code for when it is full, then for half of it, and then a plain loop over
// what is left. So a size that varies costs a full tile nothing, and a small one only the iterations that it has.

import { isNonNegative, linearForm } from "@weft/symbolic/internal";
import type { Range, UOp } from "@weft/uop";
import { bodyOf, extentBounds, mapBinders, rebind, typicalSize } from "../kernel.js";
import { bind, splitReduction } from "../transforms/arrange.js";
import { MOST_TRIMMED } from "../transforms/check.js";
import { split, splitNames } from "../transforms/split.js";

// With more sets of accumulators than this, V8 runs out of registers.
const INTERLEAVED = 2;
const LEAST_INTERLEAVED_EXTENT = 8;

const isTrimmed = ({ arg, src: [extent] }: Range): boolean =>
  (arg.kind === "unrolled" || arg.kind === "lane") && extent.op !== "CONST";

/** The length of a full tile. Simplifying may have dropped the limit from its extent, if other facts imply it. */
function fullExtent(range: Range): number {
  const most = Math.min(extentBounds(range).max, MOST_TRIMMED);
  let full = 1;
  while (full < most && !isNonNegative(linearForm(range.src[0].neg().add(full)))) full++;
  return full;
}

/** Peels whole tiles off a range, as straight code. */
function peelTiles(root: UOp, range: string, factor: number, to: "lane" | "unrolled"): UOp {
  const peeled = split(root, { kind: "split", range, factor, tail: "peel" });
  return bind(peeled, { kind: "bind", range: splitNames(range)[1], to });
}

/**
 * A loop over rows in which each innermost fold has several sets of accumulators, which take its terms by turns. The
 * rows of a tile keep a processor busy; one row alone would wait for each addition.
 */
function interleaved(loop: UOp, row: Range): UOp {
  const folds = loop.toposort().filter((node) => node.op === "FOLD" && node.dependsOn(row));
  const names = new Set<string>();
  for (const { bound } of folds) {
    const last = bound.findLast(({ arg }) => arg.kind === "serial");
    if (!last || typicalSize(last.src[0]) < LEAST_INTERLEAVED_EXTENT) continue;
    if ([...folds, ...bound].every((other) => other === last || !other.dependsOn(last))) names.add(last.arg.name);
  }
  return [...names].reduce((kernel, range) => {
    const [, inner] = splitNames(range);
    const parts = split(kernel, { kind: "split", range, factor: INTERLEAVED, tail: "peel" });
    const nested = splitReduction(parts, { kind: "split-reduction", ranges: [inner] });
    return bind(nested, { kind: "bind", range: inner, to: "unrolled" });
  }, loop);
}

/** The kernel with a constant extent for each lane and unrolled range. */
export function withFullTiles(root: UOp): UOp {
  const trimmed = root.toposort().flatMap(({ bound }) => bound.filter(isTrimmed));
  let kernel = root;
  for (const [name, { arg }] of new Map(trimmed.map((range) => [range.arg.name, range]))) {
    const full = Math.max(...trimmed.filter((range) => range.arg.name === name).map(fullExtent));
    kernel = peelTiles(kernel, name, full, arg.kind === "lane" ? "lane" : "unrolled");
    let [, , rest] = splitNames(name);
    if (full >= 4 && arg.kind === "unrolled") {
      kernel = peelTiles(kernel, rest, Math.floor(full / 2), "unrolled");
      [, , rest] = splitNames(rest);
    }
    kernel = mapBinders(
      kernel,
      (range) => range.arg.name === rest,
      (binder, row) =>
        binder.op === "LOOP" ? [interleaved(binder, row)] : rebind(binder, binder.bound, bodyOf(binder)),
    );
  }
  return kernel;
}
