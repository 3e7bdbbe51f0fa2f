// The graphs of single devices that a sharded graph becomes, and the copies between them. Each node's tag is the
// position of its device in the mesh.
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { type AluOp, type Op, UOp } from "@weft/uop";
import { type ArgOf, isComparison, sameArg } from "@weft/uop/internal";
import { holds, type Layout, sizesOf, startOf } from "./layout.js";

/** A tensor as a node for each device that has a part of it. */
export interface Pieces {
  readonly layout: Layout;
  readonly values: readonly (UOp | undefined)[];
}

/** What has been worked out for a node already. */
export function lookUp<Entry>(entries: ReadonlyMap<UOp, Entry>, node: UOp): Entry {
  const entry = entries.get(node);
  if (!entry) throw new Error("weft bug: a node on a mesh was used before it was made");
  return entry;
}

/** The position of a node's device. */
export const deviceOf = ({ tag }: UOp): number => Number(tag);

/** A node on a device. */
export const nodeOn = <O extends Op>(
  device: number,
  op: O,
  dtype: DType,
  sources: readonly UOp[],
  arg?: ArgOf<O>,
): UOp => UOp.of(op, dtype, sources, arg, String(device));

/** A node on the device of its first source, and of that one's dtype unless another is given. */
export const node = <O extends Op>(op: O, sources: readonly UOp[], arg?: ArgOf<O>, dtype = sources[0].dtype): UOp =>
  nodeOn(deviceOf(sources[0]), op, dtype, sources, arg);

/** A constant of no dimensions. */
const scalar = (device: number, dtype: DType, value: Scalar): UOp =>
  nodeOn(device, "CONST", dtype, [], convert(dtype, value));

/** Arithmetic on two values of one dtype. */
export function binary(op: AluOp, a: UOp, b: UOp | number): UOp {
  const other = typeof b === "number" ? scalar(deviceOf(a), a.dtype, b) : b;
  return node(op, [a, other], undefined, isComparison(op) ? dtypes.bool : a.dtype);
}

/** `then` where the condition holds, and else a number. */
export const choose = (condition: UOp, then: UOp, otherwise: number): UOp =>
  node("WHERE", [condition, then, scalar(deviceOf(then), then.dtype, otherwise)], undefined, then.dtype);

/** The elements in a dtype. */
export const converted = (value: UOp, dtype: DType): UOp =>
  value.dtype === dtype ? value : node("CAST", [value], undefined, dtype);

/** The elements in a shape. */
export const inShape = (value: UOp, shape: readonly number[]): UOp =>
  sameArg(value.shape, shape) ? value : node("RESHAPE", [value], { shape });

/** A value of a shape that has no elements. */
export function nothing(device: number, dtype: DType, shape: readonly number[]): UOp {
  return node(
    "EXPAND",
    [
      inShape(
        scalar(device, dtype, 0),
        shape.map(() => 1),
      ),
    ],
    { shape },
  );
}

/** The value on a device. */
export const sent = (value: UOp, device: number): UOp =>
  deviceOf(value) === device ? value : nodeOn(device, "COMPOSITE", value.dtype, [value], { kind: "send" });

/** Whether a node is a copy from another device. */
export const isSent = (value: UOp): boolean => value.is("COMPOSITE") && value.arg.kind === "send";

/** The node that has the same memory: a reshape is never computed. */
export const baseOf = (value: UOp): UOp => (value.op === "RESHAPE" ? baseOf(value.src[0]) : value);

/** The positions from `start` up to `end` along an axis, as far as the value has them. */
function between(value: UOp, axis: number, start: number, end: number): UOp | undefined {
  const shape = sizesOf(value);
  const [first, last] = [Math.max(start, 0), Math.min(end, shape[axis])];
  if (last <= first) return undefined;
  if (last - first === shape[axis]) return value;
  return node("SHRINK", [value], {
    starts: shape.map(() => 0).with(axis, first),
    shape: shape.with(axis, last - first),
  });
}

/** What a layout gives to one device, of a value that begins at `offset` along the layout's axis. */
export function partOf(value: UOp, layout: Layout, device: number, offset = 0): UOp | undefined {
  if (layout === "whole") return value;
  const start = startOf(layout, device) - offset;
  return between(value, layout.axis, start, start + layout.sizes[device]);
}

/**
 * The same tensor in another layout. From whole, each device takes a slice of its own copy. From a split, each is sent
 * just the elements that it lacks, which is an all-gather or an all-to-all.
 */
export function redistribute({ layout: from, values }: Pieces, layout: Layout): Pieces {
  const assemble = (target: number): UOp | undefined => {
    if (!holds(layout, target)) return undefined;
    if (from === "whole") return values[target] && partOf(values[target], layout, target);
    const isSameAxis = layout !== "whole" && layout.axis === from.axis;
    const parts = values.flatMap((value, source) => {
      const part = value && partOf(value, layout, target, isSameAxis ? startOf(from, source) : 0);
      return part ? [sent(part, target)] : [];
    });
    return parts.length === 1 ? parts[0] : node("CONCAT", parts, { axis: from.axis });
  };
  return { layout, values: values.map((_, target) => assemble(target)) };
}
