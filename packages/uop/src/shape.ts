// The shape of each operation's result. It trusts its arguments: the verifier is what checks them.
import { compositeShape } from "./composites/kinds.js";
import type { ArgOf, Op, Repeat, Shape } from "./ops.js";
import { addSizes, countWindows } from "./sizes.js";

/** An operation with its argument, as a union that a `switch` narrows. */
export type Operation = { [O in Op]: { readonly op: O; readonly arg: ArgOf<O> } }[Op];

const NO_DIMENSIONS: Shape = [];

/** What `shapeOf` needs of a source. Only a loop's argument is looked at. */
type Source = { readonly shape: Shape; readonly arg?: unknown };

function shapeOfResult({ body, parts }: Repeat, position: number): Shape {
  const carried = body.outputs.length - parts.length;
  return (position < carried ? body.inputs[position] : parts[position - carried])?.shape ?? NO_DIMENSIONS;
}

const isRepeat = (arg: unknown): arg is Repeat => typeof arg === "object" && arg !== null && "iteration" in arg;

/** The shape of an operation's result. Whatever is not a tensor has no dimensions. */
export function shapeOf({ op, arg }: Operation, src: readonly Source[]): Shape {
  switch (op) {
    case "INPUT":
    case "RESHAPE":
    case "EXPAND":
    case "SHRINK":
    case "UNWINDOW":
      return arg.shape;
    case "IOTA":
      return [arg.size];
    case "PERMUTE":
      return arg.order.map((axis) => src[0].shape[axis]);
    case "PAD":
      return src[0].shape.map((size, axis) => addSizes(size, addSizes(arg.before[axis], arg.after[axis])));
    case "WINDOW": {
      const shape = [...src[0].shape, ...arg.windows.map(({ size }) => size)];
      for (const window of arg.windows) shape[window.axis] = countWindows(shape[window.axis], window);
      return shape;
    }
    case "REDUCE":
    case "COMBINE":
      return src[0].shape.map((size, axis) => (arg.axes.includes(axis) ? 1 : size));
    case "GATHER":
      return src[1].shape;
    case "CONCAT":
      return src[0].shape.with(arg.axis, src.map(({ shape }) => shape[arg.axis]).reduce(addSizes));
    case "COMPOSITE":
      return compositeShape(arg, src);
    case "OUTPUT":
      return isRepeat(src[0]?.arg) ? shapeOfResult(src[0].arg, arg) : (src[1]?.shape ?? NO_DIMENSIONS);
    case "CALL":
    case "REPEAT":
    case "SINK":
      return NO_DIMENSIONS;
    default:
      for (let i = 0; i < src.length; i++) if (src[i].shape.length > 0) return src[i].shape;
      return NO_DIMENSIONS;
  }
}
