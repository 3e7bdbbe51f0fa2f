// Vectors, and the masks of loads and stores. Other rules make a mask that is decided into a constant.
import { dtypes } from "@weft/dtype";
import { type Rule, UOp, UPat } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { exact } from "./exact.js";
import { c, index, p, y } from "./operands.js";

/** Identities of VECTOR, LANE, LOAD and STORE. */
export function memoryRules(): Rule[] {
  const buffer = UPat.var("buffer");
  const always = UPat.const(true, dtypes.bool);
  return [
    exact("lane-of-vector", UPat.op("LANE", { src: [UPat.op("VECTOR", { name: "inner" })] }), ({ node, inner }) =>
      inner.src.at(node.arg),
    ),
    exact("lane-of-constant", UPat.op("LANE", { src: [c] }), ({ node, c }) => UOp.const(node.dtype, c.arg)),
    exact(
      "vector-of-constant",
      UPat.op("VECTOR"),
      ({ node: { dtype, src } }) =>
        src[0].is("CONST") && src.every((lane) => sameGraph(lane, src[0])) && UOp.const(dtype, src[0].arg),
    ),
    exact(
      "access-always",
      UPat.any(
        UPat.op("LOAD", { src: [buffer, index, always] }),
        UPat.op("STORE", { src: [buffer, index, y, always] }),
      ),
      ({ node }) => node.withSources(node.src.slice(0, -1)),
    ),
    exact("load-never", UPat.op("LOAD", { src: [buffer, index, UPat.const(false, dtypes.bool)] }), ({ node }) =>
      UOp.const(node.dtype, 0),
    ),
    exact(
      "where-of-own-mask",
      p.where(UPat.op("LOAD", { name: "inner", src: [buffer, index, p] }), 0),
      ({ inner }) => inner,
    ),
  ];
}
