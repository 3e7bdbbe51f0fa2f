// A maximum that keeps NaN and tells the zeros apart takes five vector instructions on x86, and a bare comparison one.
// A softmax needs neither: a NaN reaches its whole row through the sum, and both zeros have the same exponential.
import { dtypes } from "@weft/dtype";
import { combiner, type Rule, rule, UOp, UPat } from "@weft/uop";
import { bodyOf, mapGraph } from "@weft/uop/internal";

function withBareMaximum({ softmax }: { readonly softmax: UOp<"COMPOSITE"> }): UOp {
  const { dtype } = softmax;
  const [x] = softmax.src;
  const greater = combiner("max", [UOp.const(dtype, -Infinity)], ([a], [b]) => [a.lt(b).where(b, a)]);
  const restated = (node: UOp, src: UOp[]): UOp =>
    node.is("REDUCE") && node.arg.reducer === "max" && node !== x
      ? UOp.of("COMBINE", dtype, src, { axes: node.arg.axes, combiner: greater, result: 0 })
      : node.withSources(src);
  return mapGraph<UOp>(
    bodyOf(softmax),
    (node, src) => (node === x ? x : restated(node, src)),
    (node) => node !== x,
  );
}

/** The rule that writes a softmax out in that way. */
export const softmaxRules = (): Rule[] => [
  rule(
    "softmax-by-comparison",
    UPat.op("COMPOSITE", { name: "softmax", dtype: dtypes.float32, arg: { kind: "softmax" } }),
    withBareMaximum,
  ),
];
