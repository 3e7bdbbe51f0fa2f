// Vectors, and the masks of loads and stores. Other rules make a mask that is decided into a constant.
import { dtypes } from "@weft/dtype";
import { type Rule, UOp, UPat } from "@weft/uop";
import { same } from "../linear.js";
import { exact } from "./exact.js";

const unmasked = ({ node }: { readonly node: UOp }): UOp => node.withSources(node.src.slice(0, -1));

/** Identities of VECTOR, LANE, LOAD and STORE. */
export function memoryRules(): Rule[] {
  const [buffer, index, value] = [UPat.var("buffer"), UPat.var("index", dtypes.index), UPat.var("value")];
  const mask = UPat.var("mask", dtypes.bool);
  const [always, never] = [UPat.const(true, dtypes.bool), UPat.const(false, dtypes.bool)];
  const masked = UPat.op("LOAD", { name: "load", src: [buffer, index, mask] });
  return [
    exact("lane-of-vector", UPat.op("LANE", { src: [UPat.op("VECTOR", { name: "vector" })] }), ({ node, vector }) =>
      vector.src.at(node.arg),
    ),
    exact("lane-of-constant", UPat.op("LANE", { src: [UPat.cvar("c")] }), ({ node, c }) =>
      UOp.const(node.dtype, c.arg),
    ),
    exact(
      "vector-of-constant",
      UPat.op("VECTOR"),
      ({ node: { dtype, src } }) =>
        src[0].is("CONST") && src.every((lane) => same(lane, src[0])) && UOp.const(dtype, src[0].arg),
    ),
    exact("load-always", UPat.op("LOAD", { src: [buffer, index, always] }), unmasked),
    exact("load-never", UPat.op("LOAD", { src: [buffer, index, never] }), ({ node }) => UOp.const(node.dtype, 0)),
    exact("where-of-own-mask", mask.where(masked, 0), ({ load }) => load),
    exact("store-always", UPat.op("STORE", { src: [buffer, index, value, always] }), unmasked),
  ];
}
