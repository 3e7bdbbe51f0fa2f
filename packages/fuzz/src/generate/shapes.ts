// For each tensor operation, an argument and the shapes of sources with which it gives a wanted shape.
import type { Reducer } from "@weft/uop";
import { type ArgOf, elementsOf, type PlainReducer, shapeOf } from "@weft/uop/internal";
import type { Choices } from "../choices.js";

/** Sizes that are all numbers. */
export type Shape = readonly number[];

/** Draws small shapes. In half of the graphs all sizes but 1 are equal, so that a wrong axis still fits, and shows. */
export class Shapes {
  readonly #common: number | undefined;

  constructor(readonly choices: Choices) {
    this.#common = choices.oneIn(2) ? undefined : 2 + choices.below(2);
  }

  /** A size from 2 up, or now and then 1 or 0. */
  size(): number {
    const { choices } = this;
    return choices.weighted([24, () => this.#common ?? 2 + choices.below(3)], [7, () => 1], [1, () => 0]);
  }

  any(): Shape {
    return Array.from({ length: this.choices.pick([1, 2, 2, 3, 3, 4, 0]) }, () => this.size());
  }

  /** A number from 0 to `most`, which is often 0. */
  upTo(most: number): number {
    return this.choices.oneIn(2) ? this.choices.below(most + 1) : 0;
  }

  axis({ length }: Shape): number {
    return this.choices.below(Math.max(length, 1));
  }

  /** Some of the items, in their order. */
  some<T>(items: readonly T[]): T[] {
    return items.filter(() => !this.choices.oneIn(2));
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.choices.below(left.length), 1));
  }

  /** Another shape with as many elements. */
  regrouped(shape: Shape): Shape {
    const factors = shape.flatMap((size) => (size === 4 && this.choices.oneIn(2) ? [2, 2] : size === 1 ? [] : size));
    const sizes: number[] = [];
    for (const factor of this.choices.oneIn(3) ? this.shuffled(factors) : factors) {
      sizes.push(sizes.length > 0 && this.choices.oneIn(3) ? (sizes.pop() ?? 1) * factor : factor);
    }
    return this.choices.oneIn(2) ? sizes.toSpliced(this.choices.below(sizes.length + 1), 0, 1) : sizes;
  }
}

/** What is settled about a node before it is made. */
export interface Given<Arg> {
  /** The fields of its argument that the pattern names. */
  readonly fields: Partial<Arg>;
  /** How many sources the pattern has. */
  readonly count: number | undefined;
  /** The shape of its first source, if that is a capture which has been made already. */
  readonly source: Shape | undefined;
}

/** A node's argument, and its sources' shapes. */
export interface Shaped<Arg = object> {
  readonly arg: Arg;
  readonly sources: readonly Shape[];
}

/** The operations that only tensors have, but for those that call a program. */
export type TensorOp =
  | "INPUT"
  | "IOTA"
  | "RESHAPE"
  | "PERMUTE"
  | "EXPAND"
  | "PAD"
  | "SHRINK"
  | "FLIP"
  | "WINDOW"
  | "UNWINDOW"
  | "REDUCE"
  | "SCAN"
  | "GATHER"
  | "SCATTER"
  | "CONCAT"
  | "COMPOSITE";

const PLAIN: readonly PlainReducer[] = ["sum", "sum", "max", "min", "prod"];
const REDUCERS: readonly Reducer[] = [...PLAIN, "argmax", "argmin"];

const axesOf = (shape: Shape): number[] => shape.map((_, axis) => axis);
const resized = (shape: Shape, axis: number, size: number): Shape => shape.map((each, i) => (i === axis ? size : each));

/** A convolution that gives the shape, if that has a batch and channels. */
function convolutionFor(shapes: Shapes, [batch = 1, outputs = 1, ...counts]: Shape): Shaped<ArgOf<"COMPOSITE">> {
  const groups = outputs > 1 && shapes.choices.oneIn(3) ? outputs : 1;
  const inputs = shapes.size();
  const slides = counts.map(() => ({
    size: 1 + shapes.choices.below(3),
    stride: 1 + shapes.upTo(1),
    dilation: 1 + shapes.upTo(1),
    before: shapes.upTo(1),
    after: shapes.upTo(1),
  }));
  const lengths = slides.map(({ size, stride, dilation, before, after }, i) =>
    Math.max((counts[i] - 1) * stride + (size - 1) * dilation + 1 - before - after, 0),
  );
  const weight = [outputs, inputs, ...slides.map(({ size }) => size)];
  return { arg: { kind: "convolution", slides, groups }, sources: [[batch, inputs * groups, ...lengths], weight] };
}

/** The composites that are built from a pattern. */
export const KINDS = ["softmax", "centre", "normalize", "gelu", "convolution", "dequantize"] as const;

/** A composite of the kind, if that is one of `KINDS`. A rule on any other needs `inputs`. */
function compositeFor(
  shapes: Shapes,
  shape: Shape,
  kind: string,
  count: number | undefined,
): Shaped<ArgOf<"COMPOSITE">> {
  const axes = shapes.some(axesOf(shape));
  const flag = shapes.choices.oneIn(2);
  const part = shapes.choices.oneIn(3) ? [] : shape.map((size) => (shapes.choices.oneIn(2) ? 1 : size));
  switch (kind) {
    case "centre": {
      const single = axes.filter((axis) => shape[axis] === 1);
      return {
        arg: { kind, axes: single },
        sources: [shape.map((size, axis) => (single.includes(axis) ? shapes.size() : size))],
      };
    }
    case "normalize":
      return { arg: { kind, axes, isCentred: flag }, sources: [shape, []] };
    case "gelu":
      return { arg: { kind, isTanh: flag }, sources: [shape] };
    case "convolution":
      return convolutionFor(shapes, shape);
    case "dequantize":
      return { arg: { kind }, sources: [shape, part, part].slice(0, count ?? (flag ? 2 : 3)) };
    default:
      return { arg: { kind: "softmax", axes, isLog: flag }, sources: [shape] };
  }
}

/** The way to make each of them. */
export const TENSOR_OPS: {
  readonly [O in TensorOp]: (shapes: Shapes, shape: Shape, given: Given<ArgOf<O>>) => Shaped<ArgOf<O>>;
} = {
  INPUT: (_, shape) => ({ arg: { name: "t", shape }, sources: [] }),
  IOTA: (_, shape, { fields }) => ({ arg: { size: elementsOf(shape), ...fields }, sources: [] }),
  RESHAPE(shapes, shape, { fields }) {
    const arg = { shape, ...fields };
    const own = arg.shape.map(Number);
    return { arg, sources: [shapes.choices.oneIn(5) ? own : shapes.regrouped(own)] };
  },
  PERMUTE(shapes, shape, { fields: { order = shapes.shuffled(axesOf(shape)) } }) {
    return { arg: { order }, sources: [axesOf(order).map((axis) => shape[order.indexOf(axis)] ?? shapes.size())] };
  },
  EXPAND(shapes, shape, { fields }) {
    const arg = { shape, ...fields };
    return { arg, sources: [arg.shape.map((size) => (shapes.choices.oneIn(2) ? 1 : Number(size)))] };
  },
  PAD(shapes, shape, { fields }) {
    const before = (fields.before ?? shape.map((size) => shapes.upTo(size))).map(Number);
    const after = (fields.after ?? shape.map((size, axis) => shapes.upTo(Math.max(size - (before[axis] ?? 0), 0)))).map(
      Number,
    );
    const inner = before.map((margin, axis) => Math.max((shape[axis] ?? 2) - margin - (after[axis] ?? 0), 0));
    return { arg: { before, after }, sources: [inner, []] };
  },
  SHRINK(shapes, shape, { fields }) {
    const arg = { shape, starts: (fields.shape ?? shape).map(() => shapes.upTo(2)), ...fields };
    return {
      arg,
      sources: [arg.shape.map((size, axis) => Number(size) + Number(arg.starts[axis] ?? 0) + shapes.upTo(2))],
    };
  },
  FLIP: (shapes, shape, { fields }) => ({ arg: { axes: shapes.some(axesOf(shape)), ...fields }, sources: [shape] }),
  WINDOW(shapes, shape, { fields }) {
    const counts = shape.slice(0, -(fields.windows?.length ?? 1));
    const [stride, dilation] = [1 + shapes.upTo(2), 1 + shapes.upTo(1)];
    const { windows = [{ axis: shapes.axis(counts), size: shape.at(-1) ?? 1, stride, dilation }] } = fields;
    const source = windows.reduce<Shape>(
      (sizes, { axis, size, stride, dilation }) =>
        resized(
          sizes,
          axis,
          Math.max(sizes[axis] - 1, 0) * stride + (size - 1) * dilation + 1 + shapes.upTo(stride - 1),
        ),
      counts,
    );
    return { arg: { windows }, sources: [source] };
  },
  UNWINDOW(shapes, shape, { fields }) {
    const axis = shapes.axis(shape);
    const size = 1 + shapes.choices.below(Math.max(shape[axis] ?? 1, 1));
    const arg = { shape, windows: [{ axis, size, stride: 1 + shapes.upTo(2), dilation: 1 }], ...fields };
    return { arg, sources: [shapeOf({ op: "WINDOW", arg }, [arg]).map(Number)] };
  },
  REDUCE(shapes, shape, { fields, source }) {
    const single = axesOf(shape).filter((axis) => shape[axis] === 1);
    // Without an axis of size 1 it gives another shape, which will do if nothing above it minds.
    const axes = single.length === 0 ? [shapes.axis(shape)] : source ? single : shapes.some(single);
    const arg = { reducer: shapes.choices.pick(REDUCERS), axes, ...fields };
    return { arg, sources: [shape.map((size, axis) => (arg.axes.includes(axis) ? shapes.size() : size))] };
  },
  SCAN(shapes, shape, { fields }) {
    return { arg: { reducer: shapes.choices.pick(PLAIN), axis: shapes.axis(shape), ...fields }, sources: [shape] };
  },
  GATHER(shapes, shape, { fields: { axis = shapes.axis(shape) } }) {
    return { arg: { axis }, sources: [resized(shape, axis, shapes.size()), shape] };
  },
  SCATTER(
    shapes,
    shape,
    { fields: { axis = shapes.axis(shape), mode = shapes.choices.pick(["set", "add"] as const) } },
  ) {
    const updates = resized(shape, axis, shapes.size());
    return { arg: { axis, mode }, sources: [shape, updates, updates] };
  },
  CONCAT(shapes, shape, { fields: { axis = shapes.axis(shape) }, count = 1 + shapes.choices.below(3) }) {
    let left = shape[axis] ?? 0;
    const sources = Array.from({ length: count }, (_, i) => {
      const size = i === count - 1 ? left : shapes.choices.below(left + 1);
      left -= size;
      return resized(shape, axis, size);
    });
    return { arg: { axis }, sources };
  },
  COMPOSITE(shapes, shape, { fields, count }) {
    const { arg, sources } = compositeFor(shapes, shape, fields.kind ?? shapes.choices.pick(KINDS), count);
    // A cast, since a pattern takes any attributes and the verifier judges them.
    return { arg: { ...arg, ...fields } as typeof arg, sources };
  },
};
