// The rules for nodes that fold the split axis away. Each device works out a share, and every device that needs the
// result combines all the shares, in the same order.
import { dtypes } from "@weft/dtype";
import type { AluOp, Op, UOp } from "@weft/uop";
import { combineAll, elementsOf, mapGraph, type PlainReducer } from "@weft/uop/internal";
import { workingType } from "../ops/promotion.js";
import { isFirst, isLast, type Split, startOf } from "./layout.js";
import { binary, choose, converted, deviceOf, node, nodeOn } from "./pieces.js";
import { isAt, type ShardingRule, type Site, type Way } from "./rules.js";

const COMBINERS: Readonly<Record<PlainReducer, AluOp>> = { sum: "ADD", prod: "MUL", max: "MAX", min: "MIN" };
const NO_POSITION = 2 ** 31 - 1;

const folded = (op: AluOp, values: readonly UOp[]): UOp => values.reduce((a, b) => binary(op, a, b));

function reduceShares(site: Site, _: number, split: Split): Way | undefined {
  if (!isAt(site, "REDUCE") || !site.operation.arg.axes.includes(split.axis)) return undefined;
  const { reducer, axes } = site.operation.arg;
  if (reducer === "argmax" || reducer === "argmin") return undefined;
  return {
    sources: [split],
    result: "whole",
    // 16-bit floats are rounded once, at the end.
    share: ([source]) => [node("REDUCE", [converted(source, workingType(source.dtype))], { reducer, axes })],
    combine: (shares) => folded(COMBINERS[reducer], shares.flat()),
  };
}

function combineShares(site: Site, _: number, split: Split): Way | undefined {
  if (!isAt(site, "COMBINE") || !site.operation.arg.axes.includes(split.axis)) return undefined;
  const { arg } = site.operation;
  return {
    sources: site.sources.map((shape) => (shape.length > 0 ? split : "whole")),
    result: "whole",
    share: (terms) => arg.combiner.start.map(({ dtype }, result) => node("COMBINE", terms, { ...arg, result }, dtype)),
    combine(shares) {
      const device = deviceOf(shares[0][0]);
      const placed = (each: UOp, src: UOp[]): UOp =>
        each.tag ? each : nodeOn<Op>(device, each.op, each.dtype, src, each.arg);
      return mapGraph(combineAll([arg.combiner], shares)[arg.result], placed, ({ tag }) => !tag);
    },
  };
}

function positionOfExtreme(site: Site, _: number, split: Split): Way | undefined {
  if (!isAt(site, "REDUCE") || !site.operation.arg.axes.includes(split.axis)) return undefined;
  const { reducer, axes } = site.operation.arg;
  if (reducer !== "argmax" && reducer !== "argmin") return undefined;
  const extreme = reducer === "argmax" ? "max" : "min";
  const [shape] = site.sources;
  // Positions count row-major through all the reduced axes, of which a device has only part of one.
  const inner = elementsOf(axes.filter((axis) => axis > split.axis).map((axis) => shape[axis]));
  return {
    sources: [split],
    result: "whole",
    share([source], device) {
      const local = node("REDUCE", [source], { reducer, axes }, dtypes.int32);
      const run = split.sizes[device] * inner;
      const skipped = binary("MUL", binary("IDIV", local, run), shape[split.axis] * inner - run);
      const position = binary("ADD", binary("ADD", local, skipped), startOf(split, device) * inner);
      return [node("REDUCE", [source], { reducer: extreme, axes }), position];
    },
    combine(shares) {
      const values = shares.map(([value]) => value);
      const best = folded(COMBINERS[extreme], values);
      const wins = (value: UOp): UOp => binary("OR", binary("EQ", value, best), binary("NE", value, value));
      const candidates = shares.map(([value, position]) => choose(wins(value), position, NO_POSITION));
      return folded("MIN", candidates);
    },
  };
}

function gatherFromOwner(site: Site, position: number, split: Split): Way | undefined {
  if (!isAt(site, "GATHER") || position !== 0 || site.operation.arg.axis !== split.axis) return undefined;
  return {
    sources: [split, "whole"],
    result: "whole",
    // Each index has one owner, those out of range too. The others give -0, which adds nothing even to -0.
    share([source, indices], device) {
      const start = startOf(split, device);
      let share = node("GATHER", [source, binary("SUB", indices, start)], site.operation.arg);
      if (!isFirst(split, device)) share = choose(node("NOT", [binary("LT", indices, start)]), share, -0);
      if (!isLast(split, device)) share = choose(binary("LT", indices, start + split.sizes[device]), share, -0);
      return [share];
    },
    combine: (shares) => folded("ADD", shares.flat()),
  };
}

/** The rules that end in an all-reduce. */
export const allReduceRules = (): ShardingRule[] => [
  { name: "reduce-shares", from: reduceShares },
  { name: "combine-shares", from: combineShares },
  { name: "position-of-extreme", from: positionOfExtreme },
  { name: "gather-from-owner", from: gatherFromOwner },
];
