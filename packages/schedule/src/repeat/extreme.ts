// The most that a size comes to in any iteration of a loop, in terms of the variables outside it.
import { bounds } from "@weft/symbolic";
import type { Size, UOp } from "@weft/uop";
import { sizeNode, usesVariable } from "@weft/uop/internal";

type Interval = readonly [least: UOp, most: UOp];

const isNatural = (node: UOp): boolean => bounds(node).min >= 0;

function intervalOf(node: UOp, name: string, last: UOp): Interval {
  if (!node.toposort().some((each) => usesVariable(each, name))) return [node, node];
  if (node.is("VARIABLE")) return [sizeNode(0), last];
  const { op, src } = node;
  const operands = (): Interval[] => src.map((source) => intervalOf(source, name, last));
  if (op === "ADD" || op === "MIN" || op === "MAX") {
    const [a, b] = operands();
    return [a[0].alu(op, b[0]), a[1].alu(op, b[1])];
  }
  if (op === "SUB") {
    const [a, b] = operands();
    return [a[0].sub(b[1]), a[1].sub(b[0])];
  }
  if (op === "MUL") {
    const [a, b] = operands();
    if (isNatural(a[0]) && isNatural(b[0])) return [a[0].mul(b[0]), a[1].mul(b[1])];
  }
  if (op === "FLOOR_DIV" && Number(src[1].value) > 0) {
    const [least, most] = intervalOf(src[0], name, last);
    return [least.floorDiv(src[1]), most.floorDiv(src[1])];
  }
  const { min, max } = bounds(node);
  return [sizeNode(Number(min)), sizeNode(Number(max))];
}

/** A size that is at least `size` in each of `count` iterations, and does not depend on the iteration. */
export function mostOver(size: Size, iteration: UOp<"VARIABLE">, count: Size | undefined): Size {
  if (typeof size === "number") return size;
  const last = count === undefined ? sizeNode(Number(iteration.arg.max)) : sizeNode(count).maximum(1).sub(1);
  const [, most] = intervalOf(size, iteration.arg.name, last);
  if (most === size) return size;
  const { min, max } = bounds(most);
  return min === max ? Number(max) : most;
}
