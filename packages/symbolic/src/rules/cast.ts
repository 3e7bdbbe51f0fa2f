// Conversions that change nothing.
import { type Rule, type UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { holds } from "../bounds/interval.js";
import { exact } from "./exact.js";
import { x } from "./operands.js";

/** Whether a cast keeps its source's value, and whether that is a float, on which a further cast depends. */
function keepsValue({ dtype, src: [x] }: UOp): boolean {
  return x.dtype.kind === "float" ? dtype.kind === "float" && dtype.bits > x.dtype.bits : holds(dtype, bounds(x));
}

/** Identities of CAST and BITCAST. */
export function castRules(): Rule[] {
  return [
    exact("cast-to-own-type", UPat.op(["CAST", "BITCAST"], { src: [x] }), ({ node, x }) => x.dtype === node.dtype && x),
    exact(
      "cast-of-cast",
      x.cast().named("inner").cast(),
      ({ node, inner, x }) => keepsValue(inner) && x.cast(node.dtype),
    ),
    // Bits need not survive as a float, which may be NaN, or as a bool.
    exact(
      "bitcast-of-bitcast",
      x.bitcast().named("inner").bitcast(),
      ({ node, inner, x }) =>
        (inner.dtype.kind === "signed" || inner.dtype.kind === "unsigned") && x.bitcast(node.dtype),
    ),
  ];
}
