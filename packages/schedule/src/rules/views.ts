// Views that do nothing, and views of views that are one view.
import { type Rule, rule, type Shape, type UOp, UPat } from "@weft/uop";
import { addSizes, sameArg } from "@weft/uop/internal";

const x = UPat.var("x");

type View = "RESHAPE" | "EXPAND" | "SHRINK" | "PERMUTE" | "FLIP";

const once = <O extends View>(op: O) => UPat.op(op, { name: "view", src: [x] });
const twice = <O extends View>(op: O) =>
  UPat.op(op, { name: "outer", src: [UPat.op(op, { name: "inner", src: [x] })] });

const isZero = (sizes: Shape): boolean => sizes.every((size) => size === 0);
const keepsShape = (view: UOp, source: UOp): boolean => sameArg(view.shape, source.shape);

/** The axes that are in just one of two lists. */
const eitherOf = (a: readonly number[], b: readonly number[]): number[] =>
  [...a, ...b].filter((axis) => a.includes(axis) !== b.includes(axis)).sort((p, q) => p - q);

/** The rules on views. */
export const viewRules = (): Rule[] => [
  rule("reshape-to-same", once("RESHAPE"), ({ view, x }) => (keepsShape(view, x) ? x : undefined)),
  rule("expand-to-same", once("EXPAND"), ({ view, x }) => (keepsShape(view, x) ? x : undefined)),
  rule("shrink-to-whole", once("SHRINK"), ({ view, x }) =>
    keepsShape(view, x) && isZero(view.arg.starts) ? x : undefined,
  ),
  rule("permute-in-order", once("PERMUTE"), ({ view, x }) =>
    view.arg.order.every((axis, i) => axis === i) ? x : undefined,
  ),
  rule("flip-nothing", once("FLIP"), ({ view, x }) => (view.arg.axes.length === 0 ? x : undefined)),
  rule("pad-nothing", UPat.op("PAD", { name: "view", src: [x, UPat.var("fill")] }), ({ view, x }) =>
    isZero(view.arg.before) && isZero(view.arg.after) ? x : undefined,
  ),
  rule("concat-of-one", UPat.op("CONCAT", { src: [x] }), ({ x }) => x),

  rule("reshape-of-reshape", twice("RESHAPE"), ({ outer, x }) => outer.withSources([x])),
  rule("expand-of-expand", twice("EXPAND"), ({ outer, x }) => outer.withSources([x])),
  rule("permute-of-permute", twice("PERMUTE"), ({ outer, inner, x }) =>
    x.permute(outer.arg.order.map((axis) => inner.arg.order[axis])),
  ),
  rule("flip-of-flip", twice("FLIP"), ({ outer, inner, x }) => x.flip(eitherOf(outer.arg.axes, inner.arg.axes))),
  rule("shrink-of-shrink", twice("SHRINK"), ({ outer, inner, x }) => {
    const starts = outer.arg.starts.map((start, axis) => addSizes(inner.arg.starts[axis], start));
    return x.shrink(starts, outer.shape);
  }),
];
