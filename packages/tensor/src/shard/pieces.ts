// The graphs of single devices that a sharded graph becomes, and the copies between them. These values start from
// placeholders, so none is ever computed itself.
import type { Device } from "@weft/codegen";
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import type { AluOp, Op } from "@weft/uop";
import { type ArgOf, isComparison, sameArg } from "@weft/uop/internal";
import { type Origin, Value } from "../lazy/value.js";
import { onAxis } from "../ops/nodes.js";
import { holds, type Layout, startOf } from "./layout.js";

/** A tensor as a value on each device that has a part of it. */
export interface Pieces {
  readonly layout: Layout;
  readonly values: readonly (Value | undefined)[];
}

/** A node on the device of its first source, and of that one's dtype unless another is given. */
export function node<O extends Op>(op: O, sources: readonly Value[], arg?: ArgOf<O>, dtype = sources[0].dtype): Value {
  // A cast, since TypeScript does not see that one `O` ties `op` to `arg`.
  return Value.lazy(sources[0].device, dtype, { op, arg } as Origin, sources);
}

/** A constant of no dimensions. */
const scalar = (device: Device, dtype: DType, value: Scalar): Value =>
  Value.lazy(device, dtype, { op: "CONST", arg: convert(dtype, value) }, []);

/** Arithmetic on two values of one dtype. */
export function binary(op: AluOp, a: Value, b: Value | number): Value {
  const other = typeof b === "number" ? scalar(a.device, a.dtype, b) : b;
  return node(op, [a, other], undefined, isComparison(op) ? dtypes.bool : a.dtype);
}

/** `then` where the condition holds, and else a number. */
export const choose = (condition: Value, then: Value, otherwise: number): Value =>
  node("WHERE", [condition, then, scalar(then.device, then.dtype, otherwise)], undefined, then.dtype);

/** The elements in a dtype. */
export const converted = (value: Value, dtype: DType): Value =>
  value.dtype === dtype ? value : node("CAST", [value], undefined, dtype);

/** The elements in a shape. */
export const inShape = (value: Value, shape: readonly number[]): Value =>
  sameArg(value.shape, shape) ? value : node("RESHAPE", [value], { shape });

/** A value of a shape that has no elements. */
export function nothing(device: Device, dtype: DType, shape: readonly number[]): Value {
  return node("EXPAND", [inShape(scalar(device, dtype, 0), onAxis(shape, 0, 1, 1))], { shape });
}

/** The value on a device. */
export const sent = (value: Value, device: Device): Value =>
  value.device === device ? value : Value.lazy(device, value.dtype, { op: "TRANSFER", arg: undefined }, [value]);

/** The positions from `start` up to `end` along an axis, as far as the value has them. */
function between(value: Value, axis: number, start: number, end: number): Value | undefined {
  const { shape } = value;
  const [first, last] = [Math.max(start, 0), Math.min(end, shape[axis])];
  if (last <= first) return undefined;
  if (last - first === shape[axis]) return value;
  return node("SHRINK", [value], { starts: onAxis(shape, axis, first), shape: shape.with(axis, last - first) });
}

/** What a layout gives to one device, of a value that begins at `offset` along the layout's axis. */
export function partOf(value: Value, layout: Layout, device: number, offset = 0): Value | undefined {
  if (layout === "whole") return value;
  const start = startOf(layout, device) - offset;
  return between(value, layout.axis, start, start + layout.sizes[device]);
}

/**
 * The same tensor in another layout. From whole, each device takes a slice of its own copy. From a split, each is sent
 * just the elements that it lacks, which is an all-gather or an all-to-all.
 */
export function redistribute({ layout: from, values }: Pieces, layout: Layout, devices: readonly Device[]): Pieces {
  const assemble = (device: Device, target: number): Value | undefined => {
    if (!holds(layout, target)) return undefined;
    if (from === "whole") return values[target] && partOf(values[target], layout, target);
    const isSameAxis = layout !== "whole" && layout.axis === from.axis;
    const parts = values.flatMap((value, source) => {
      const part = value && partOf(value, layout, target, isSameAxis ? startOf(from, source) : 0);
      return part ? [sent(part, device)] : [];
    });
    return parts.length === 1 ? parts[0] : node("CONCAT", parts, { axis: from.axis });
  };
  return { layout, values: devices.map(assemble) };
}
