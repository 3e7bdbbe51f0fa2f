// Booleans and selects.
import { dtypes } from "@weft/dtype";
import { type Rule, UOp, UPat } from "@weft/uop";
import { exact } from "./exact.js";
import { p, q, x, y, z } from "./operands.js";

/** Identities of logic and of WHERE. */
export const selectRules = (): Rule[] => [
  exact("and-true", p.and(true), ({ p }) => p),
  exact("or-false", UPat.op(["OR", "XOR", "NE"], { src: [p, false] }), ({ p }) => p),
  exact("not-twice", x.not().not(), ({ x }) => x),
  exact("with-opposite", UPat.op(["AND", "OR"], { src: [p, p.not()] }), ({ node }) =>
    UOp.const(node.dtype, node.op === "OR"),
  ),
  exact("clause-again", UPat.any(p.and(q).named("inner").and(p), p.or(q).named("inner").or(p)), ({ inner }) => inner),
  exact("where-known", UPat.cvar("p", dtypes.bool).where(x, y), ({ p, x, y }) => (p.arg ? x : y)),
  exact("where-same", p.where(x, x), ({ x }) => x),
  exact("where-not", p.not().where(x, y), ({ p, x, y }) => p.where(y, x)),
  // A select's condition may be a scalar where its arms are vectors, and then cannot stand for it.
  exact(
    "where-is-condition",
    p.where(UPat.const(true, dtypes.bool), false),
    ({ node, p }) => node.dtype === p.dtype && p,
  ),
  exact(
    "where-is-opposite",
    p.where(UPat.const(false, dtypes.bool), true),
    ({ node, p }) => node.dtype === p.dtype && p.not(),
  ),
  exact("where-again", UPat.any(p.where(p.where(x, y), z), p.where(x, p.where(y, z))), ({ p, x, z }) => p.where(x, z)),
];
