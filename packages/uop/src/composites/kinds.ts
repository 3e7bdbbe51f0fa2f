// What a COMPOSITE node can name: its kind, with that kind's attributes. The sources are the operands.
import type { Shape, Window } from "../ops.js";
import { addSizes, countWindows } from "../sizes.js";

/** How a kernel moves along one axis, and the zeros at each end of that. A negative number of them cuts. */
export interface Slide extends Omit<Window, "axis"> {
  readonly before: number;
  readonly after: number;
}

/** Which keys an attention hides, beside what a mask does: a bool one hides where it is false, and a float one is added. */
export interface Masking {
  /** Hides the keys after each query, where the first query is level with the first key, or the last with the last. */
  readonly causal: "start" | "end" | undefined;
  /** Whether a query that sees no key gets zeros, and not NaN. */
  readonly zeroesBlind: boolean;
  /** The score of a key that a bool mask hides, if it is not -Infinity. */
  readonly hiddenScore?: number | undefined;
}

/** What an attention and its gradient both state. */
interface AttentionAttributes extends Masking {
  /** Which of its three results the node is. */
  readonly result: number;
  /**
   * The widths of the keys and values. They change no value, but attentions that state different ones never share a plan,
   * whose kernels would be slower for taking any width.
   */
  readonly widths?: readonly number[] | undefined;
}

/** The argument of a COMPOSITE. A kind with several results has a node for each, and their bodies share the work. */
export type Composite =
  /** (x): `exp(x)`, scaled to sum to 1 over the axes, or the logarithm of that. */
  | { readonly kind: "softmax"; readonly axes: readonly number[]; readonly isLog: boolean }
  /** (x): the mean over the axes, which keep size 1. That of equal elements is exactly their value. */
  | { readonly kind: "centre"; readonly axes: readonly number[] }
  /** (x, scalar eps): `x / sqrt(mean(x * x) + eps)` over the axes, after taking away its centre if `isCentred`. */
  | { readonly kind: "normalize"; readonly axes: readonly number[]; readonly isCentred: boolean }
  /** (x): `x` times the probability that a standard normal is below it, or the approximation of that by tanh. */
  | { readonly kind: "gelu"; readonly isTanh: boolean }
  /** (x, weight): slides a weight [out, in / groups, ...kernel] over a batch [batch, in, ...], with a slide for each axis. */
  | { readonly kind: "convolution"; readonly slides: readonly Slide[]; readonly groups: number }
  /** (integers, scale, zero?): `(integers - zero) * scale` in the scale's type. The other two broadcast to the first. */
  | { readonly kind: "dequantize" }
  /**
   * (query, key, value, scale, mask?), of one batch: `softmax(query @ keyᵀ * scale) @ value`. Results 1 and 2 have a column
   * with each query's peak, which is its greatest score, and its factor. A weight is `exp(score - peak) * factor`.
   */
  | ({ readonly kind: "attention" } & AttentionAttributes)
  /**
   * (grad, mean, peak, factor, the attention's operands): the gradient of its query, key or value. `grad` is that of its
   * result, and `mean` the column of the dot products of those two.
   */
  | ({ readonly kind: "attention-gradient" } & Omit<AttentionAttributes, "hiddenScore">)
  /** (x): the same, split between the devices of a mesh into parts of these sizes, or else whole on each. */
  | { readonly kind: "place"; readonly layout: { readonly axis: number; readonly sizes: readonly number[] } | "whole" }
  /** (x): the same, sent to the device of a mesh that this node's tag names. */
  | { readonly kind: "send" };

/** The attributes of one kind. */
export type CompositeOf<Kind extends Composite["kind"]> = Extract<Composite, { readonly kind: Kind }>;

/** The shape of a composite's result. */
export function compositeShape(composite: Composite, operands: readonly { readonly shape: Shape }[]): Shape {
  switch (composite.kind) {
    case "softmax":
    case "normalize":
    case "gelu":
    case "dequantize":
    case "place":
    case "send":
      return operands[0].shape;
    case "centre":
      return operands[0].shape.map((size, axis) => (composite.axes.includes(axis) ? 1 : size));
    case "convolution": {
      const [batch, , ...lengths] = operands[0].shape;
      return [
        batch,
        operands[1].shape[0],
        ...composite.slides.map((slide, i) => countWindows(addSizes(lengths[i], slide.before + slide.after), slide)),
      ];
    }
    case "attention":
      return [...operands[0].shape.slice(0, -1), ...(composite.result === 0 ? operands[2].shape.slice(-1) : [1])];
    case "attention-gradient":
      return operands[4 + composite.result].shape;
  }
}
