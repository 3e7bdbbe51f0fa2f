// Conversions that change nothing.
import { type Rule, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { holds } from "../bounds/interval.js";
import { exact } from "./exact.js";
import { machineTypes, x } from "./operands.js";

/** Identities of CAST and BITCAST. */
export const castRules = (): Rule[] => [
  exact("cast-to-own-type", UPat.op(["CAST", "BITCAST"], { src: [x] }), ({ node, x }) => x.dtype === node.dtype && x),
  exact("cast-of-cast", x.cast().named("inner").cast(), ({ node, inner: { dtype }, x }) => {
    // The inner cast must keep the value, and whether it is a float, on which the outer one depends.
    const keepsValue =
      x.dtype.kind === "float" ? dtype.kind === "float" && dtype.bits > x.dtype.bits : holds(dtype, bounds(x));
    return keepsValue && x.cast(node.dtype);
  }),
  // Bits need not survive as a float, which may be NaN, or as a bool.
  exact(
    "bitcast-of-bitcast",
    x.bitcast().named("inner").bitcast(),
    ({ node, inner, x }) => machineTypes.includes(inner.dtype.element) && x.bitcast(node.dtype),
  ),
];
