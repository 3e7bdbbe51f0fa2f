// Staging. The copy is indexed by the ranges themselves and not by addresses, so whatever tails, masks and strides the
// load has are spent on the copy, and what is left is always dense.
import { buffer, load, type Range, range, store, UOp } from "@weft/uop";
import { addSizes, elementsOf, mapGraph } from "@weft/uop/internal";
import { CompileError } from "../errors.js";
import { bodyOf, extentLimit, extentOf, flatIndex, substituteRanges } from "../kernel.js";
import type { Stage } from "./transform.js";

/** The name of the range that copies one of a stage's ranges. */
export const stagedName = (stage: string, name: string): string => `${stage}_${name}`;

function stageValue(original: UOp, name: string, ranges: readonly Range[], padding: readonly number[] = []): UOp {
  const copies = ranges.map((staged) => range(stagedName(name, staged.arg.name), extentOf(staged)));
  const [value] = substituteRanges([original], new Map(ranges.map(({ arg }, i) => [arg.name, copies[i]])));
  const sizes = ranges.map(extentLimit);
  const local = buffer(name, value.dtype);
  const gaps = padding.map((gap, i) => ({ gap, outer: sizes.slice(0, i + 1) })).filter(({ gap }) => gap > 0);
  const placeOf = (at: readonly Range[]): UOp =>
    gaps.reduce(
      (place, { gap, outer }) => place.add(flatIndex(at.slice(0, outer.length), outer).mul(gap)),
      flatIndex(at, sizes),
    );
  const length = gaps.reduce((sum, { gap, outer }) => addSizes(sum, elementsOf([...outer, gap])), elementsOf(sizes));
  const fill = store(local, placeOf(copies), value);
  return load(
    UOp.of("STAGE", local.dtype, [...copies, fill], { ranges: copies.length, name, length }),
    placeOf(ranges),
  );
}

/** Which values of a node to stage: it gives the node with `copied` applied to them. */
export type Picker = (node: UOp, copied: (value: UOp) => UOp) => UOp;

const loads =
  (from?: string): Picker =>
  (node, copied) => {
    const [memory] = node.src;
    return node.op === "LOAD" && memory.is("BUFFER") && memory.arg.name === (from ?? memory.arg.name)
      ? copied(node)
      : node;
  };

/** Applies a stage. */
export function stage(root: UOp, { name, of, from, padding, ranges: names }: Stage, pick = loads(from)): UOp {
  let isFound = false;
  const copied = (value: UOp): UOp => {
    const ranges = names.flatMap((wanted) => value.ranges.filter(({ arg }) => arg.name === wanted));
    if (ranges.length < names.length) return value;
    isFound = true;
    return stageValue(value, name, ranges, padding);
  };
  const staged = mapGraph<UOp>(root, (node, src) => pick(node.withSources(src), copied));
  if (!isFound) throw new CompileError(`stage: no ${of ?? "load"} depends on all of ${names.join(", ")}`);
  return staged;
}

/** Applies a stage of a term. */
export function stageTerm(root: UOp, { name, ranges }: Stage): UOp {
  const sites = root.toposort().flatMap((binder) => binder.bound.map((own) => ({ binder, own })));
  const [[{ binder, own }], [other]] = ranges.map((wanted) => sites.filter((site) => site.own.arg.name === wanted));
  const [term] = bodyOf(binder);
  const pair = [term, stageValue(term, name, [own])];
  const [again, read] = substituteRanges(pair, new Map([[ranges[0], other.own]]));
  return root.substitute(new Map([[term, pair[1]]]).set(again, read));
}
