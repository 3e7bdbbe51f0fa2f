// Identities of signs, rounding, bools and selects that hold for every value, NaN and -0 included.
import { opGroups, type Rule, type UOp, UPat } from "@weft/uop";
import { regrouped } from "./constant.js";
import { exact } from "./exact.js";
import { a, b, c, float, ofKind, p, q, whole, x, y } from "./operands.js";

const inEachArm = ({ node, inner, p, a, b }: Record<"node" | "inner" | "p" | "a" | "b", UOp>): UOp => {
  const withArm = (arm: UOp): UOp => node.withSources(node.src.map((source) => (source === inner ? arm : source)));
  return p.where(withArm(a), withArm(b));
};

/** Identities of floats, of MAX and MIN, of bools and of WHERE. */
export const identityRules = (): Rule[] => [
  exact("times-minus-one", float.mul(-1), ({ x }) => x.neg()),
  exact("add-negated", float.add(y.neg()), ({ x, y }) => x.sub(y)),
  exact("subtract-negated", float.sub(y.neg()), ({ x, y }) => x.add(y)),
  exact("both-negated", UPat.op(["MUL", "DIV"], { src: [float.neg(), y.neg()] }), ({ node, x, y }) =>
    x.alu(node.op, y),
  ),
  exact("compare-negated", UPat.op(opGroups.comparison, { src: [float.neg(), y.neg()] }), ({ node, x, y }) =>
    y.alu(node.op, x),
  ),
  exact(
    "abs-ignores-sign",
    UPat.op(["ABS", "NEG"], { src: [UPat.var("x", ofKind("float", "signed"))] }).abs(),
    ({ x }) => x.abs(),
  ),
  exact(
    "round-twice",
    UPat.op(["FLOOR", "TRUNC", "ROUND"], { src: [UPat.op(["FLOOR", "TRUNC", "ROUND"], { name: "inner" })] }),
    ({ inner }) => inner,
  ),
  exact("join-limits", UPat.any(x.maximum(a).maximum(b), x.minimum(a).minimum(b)), regrouped),
  exact(
    "limit-again",
    UPat.any(x.maximum(y).named("inner").maximum(x), x.minimum(y).named("inner").minimum(x)),
    ({ inner }) => inner,
  ),
  exact("equals-truth", UPat.op(["EQ", "NE"], { src: [p, a] }), ({ node, p, a }) =>
    Boolean(a.value) === (node.op === "EQ") ? p : p.not(),
  ),
  exact("where-is-min", UPat.op(["LT", "LE"], { src: [whole, y] }).where(whole, y), ({ x, y }) => x.minimum(y)),
  exact("where-is-max", UPat.op(["LT", "LE"], { src: [whole, y] }).where(y, whole), ({ x, y }) => x.maximum(y)),
  // A select's condition may be a scalar where its arms are vectors, and then cannot be combined with them.
  exact("where-is-and", p.where(q, false), ({ p, q }) => p.dtype === q.dtype && p.and(q)),
  exact("where-is-or", p.where(true, q), ({ p, q }) => p.dtype === q.dtype && p.or(q)),
  exact("where-of-both", p.where(q.where(x, y), y), ({ p, q, x, y }) => p.dtype === q.dtype && p.and(q).where(x, y)),
  exact("where-of-either", p.where(x, q.where(x, y)), ({ p, q, x, y }) => p.dtype === q.dtype && p.or(q).where(x, y)),
  exact(
    "through-choice",
    UPat.any(
      UPat.op(opGroups.comparison, { src: [p.where(a, b).named("inner"), c] }),
      p.where(a, b).named("inner").cast(),
    ),
    inEachArm,
  ),
];
