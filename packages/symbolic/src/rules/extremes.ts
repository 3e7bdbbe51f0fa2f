// MAX and MIN: operands that bounds put in order, and what two operands share.
import { dtypes } from "@weft/dtype";
import { type Rule, type UOp, UPat } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { bounds } from "../bounds/bounds.js";
import { dividedBy, gcd, sharedFactor } from "../factor.js";
import { isNonNegative } from "../inequality.js";
import {
  compareNodes,
  difference,
  fromLinear,
  type LinearForm,
  linearForm,
  plus,
  scaled,
  TOO_LARGE,
  termForm,
} from "../linear.js";
import { fits, trueForm } from "../wrapping.js";
import { exact } from "./exact.js";
import { index, whole, x, y, z } from "./operands.js";

/** Whether MIN of the two is shown to be `low` and MAX to be `high`, unless the one that is kept is NaN. */
function isOrdered(low: UOp, high: UOp): boolean {
  // Equal floats may be 0 and -0, which MAX tells apart.
  if (low.dtype.kind === "float") return bounds(low).max < bounds(high).min;
  if (bounds(low).max <= bounds(high).min) return true;
  return low.dtype.kind === "index" && isNonNegative(difference(high, low));
}

type Operands = { readonly node: UOp<"MAX" | "MIN">; readonly x: UOp; readonly y: UOp };

/** `max(s + a, s + b)` is `s + max(a, b)`. */
function withoutSharedTerms({ node: { op, dtype }, x, y }: Operands): LinearForm | undefined {
  if (x.op === "CONST" || y.op === "CONST") return undefined;
  const [a, b] = [trueForm(x), trueForm(y)];
  const terms = a.terms.filter(({ atom, factor }) =>
    b.terms.some((term) => term.factor === factor && sameGraph(term.atom, atom)),
  );
  const shared = { terms, constant: a.constant === b.constant ? a.constant : 0 };
  if (terms.length === 0 && shared.constant === 0) return undefined;
  const [left, right] = [plus(a, shared, -1), plus(b, shared, -1)];
  if (dtype.kind !== "index" && !(fits(left, dtype) && fits(right, dtype))) return undefined;
  if (left === TOO_LARGE || right === TOO_LARGE) return undefined;
  return plus(shared, termForm(fromLinear(left, dtype).alu(op, fromLinear(right, dtype))));
}

/** `max(a * 4, b * 8)` is `max(a, b * 2) * 4`, and `max(-a, -b)` is `-min(a, b)`. Against a constant that saves nothing. */
function withoutSharedFactor({ node: { op, dtype }, x, y }: Operands): LinearForm | undefined {
  const [a, b] = [linearForm(x), linearForm(y)];
  if (a.terms.length === 0 || b.terms.length === 0) return undefined;
  const sign = a.terms[0].factor < 0 && b.terms[0].factor < 0 ? -1 : 1;
  const common = sharedFactor(a, sharedFactor(b, gcd(a.constant, b.constant)));
  if (common * sign === 1) return undefined;
  const [left, right] = [a, b].map((form) => fromLinear(scaled(dividedBy(form, common), sign), dtype));
  return termForm(left.alu(sign > 0 ? op : op === "MAX" ? "MIN" : "MAX", right), common * sign);
}

/** Identities of MAX and MIN. */
export function extremeRules(): Rule[] {
  const either = <C, D>(first: UPat<C>, second: UPat<D>) => UPat.op(["MAX", "MIN"], { src: [first, second] });
  return [
    exact("max-by-bounds", x.maximum(y), ({ x, y }) => isOrdered(y, x) && !bounds(y).mayBeNaN && x),
    exact("min-by-bounds", x.minimum(y), ({ x, y }) => isOrdered(x, y) && !bounds(y).mayBeNaN && x),
    exact("absorb-extreme", UPat.any(whole.minimum(y).maximum(whole), whole.maximum(y).minimum(whole)), ({ x }) => x),
    exact("max-of-three", whole.maximum(y).named("inner").maximum(z), ({ inner, x, y, z }) =>
      isOrdered(z, y) ? inner : isOrdered(y, z) && x.maximum(z),
    ),
    exact("min-of-three", whole.minimum(y).named("inner").minimum(z), ({ inner, x, y, z }) =>
      isOrdered(y, z) ? inner : isOrdered(z, y) && x.minimum(z),
    ),
    exact("shared-terms", either(whole, y), withoutSharedTerms),
    exact("shared-factor", either(index, y), withoutSharedFactor),
    exact("order-extreme", UPat.op(["MAX", "MIN"], { dtype: dtypes.index }), ({ node }) => {
      const [x, y] = node.src;
      return x.op !== "CONST" && y.op !== "CONST" && compareNodes(x, y) > 0 && y.alu(node.op, x);
    }),
    exact("both-extremes", whole.maximum(y).add(whole.minimum(y)), ({ x, y }) => x.add(y)),
  ];
}
