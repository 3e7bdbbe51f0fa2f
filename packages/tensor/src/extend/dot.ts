// Dot products and tables for small integers that are packed in int32 words, on which quantised products stand.
import { DTypeError, dtypes } from "@weft/dtype";
import type { DotOp } from "@weft/uop/internal";
import { axesOf, choice, show } from "../ops/arguments.js";
import { alu, broadcast, reduced } from "../ops/nodes.js";
import { broadcastShape } from "../ops/promotion.js";
import { operation } from "../ops/scope.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";

const OPS: readonly DotOp[] = ["DOT_I16", "DOT_I8", "DOT_U8", "DOT_U7"];

/**
 * Applies one of the dot products that `Ops` defines to int32 words that broadcast together, and sums over `dims`, which
 * keep size 1. Sums wrap. Every device computes each, and those in its `renderer.target.ops` take one instruction.
 */
export function packedDot(op: DotOp, a: Tensor, b: Tensor, dims: readonly number[]): Tensor {
  const name = "packedDot";
  choice(name, "the op", op, OPS);
  deviceOf(name, [a, b]);
  const odd = [a, b].find(({ dtype }) => dtype !== dtypes.int32);
  if (odd) throw new DTypeError(`${name}: the words must be int32, but one operand is a ${odd}`);
  const shape = broadcastShape(name, [a.sizes, b.sizes]);
  const forward = (): Tensor => {
    const products = alu(op, broadcast(a, shape), broadcast(b, shape));
    return reduced("sum", products, axesOf(name, products, dims));
  };
  return operation(name, [a, b], forward, () => []);
}

/**
 * Replaces each byte of some int32 words by that entry of a table of up to sixteen bytes, or by 0 if it has none. It is one
 * instruction on a device with PICK_BYTES among its `renderer.target.ops`, and about sixty on any other.
 */
export function lookUpBytes(words: Tensor, table: readonly number[]): Tensor {
  const name = "lookUpBytes";
  deviceOf(name, [words]);
  if (words.dtype !== dtypes.int32) throw new DTypeError(`${name}: the words must be int32, but are a ${words}`);
  const isByte = (entry: number): boolean => entry === (entry & 255);
  if (!Array.isArray(table) || table.length > 16 || !table.every(isByte))
    throw new RangeError(`${name}: the table must have up to 16 integers from 0 to 255, but is ${show(table)}`);
  const [a, b, c, d] = [0, 4, 8, 12].map((first) =>
    table.slice(first, first + 4).reduce((word, entry, position) => word | (entry << (8 * position)), 0),
  );
  const forward = (): Tensor =>
    alu("OR", alu("PICK_BYTES", words, a, b), alu("PICK_BYTES", alu("XOR", words, 0x08080808), c, d));
  return operation(name, [words], forward, () => []);
}
