// What a COMPOSITE node can name: its kind, with that kind's attributes. The sources are the operands.
import type { Shape } from "../ops.js";

/** The argument of a COMPOSITE. A kind with several results has a node for each, and their bodies share the work. */
export type Composite =
  /** (x): `exp(x)`, scaled to sum to 1 over the axes, or the logarithm of that. */
  | { readonly kind: "softmax"; readonly axes: readonly number[]; readonly isLog: boolean }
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
    case "place":
    case "send":
      return operands[0].shape;
  }
}
