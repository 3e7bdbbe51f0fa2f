// Division that truncates, on operands of either sign, and the identities that floored machine integers share with it.
import { type Rule, UOp, UPat } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { bounds } from "../bounds/bounds.js";
import { holds, includesZero, span } from "../bounds/interval.js";
import { dividedBy, gcd, sharedFactor } from "../factor.js";
import { isNonNegative } from "../inequality.js";
import { fromLinear, type LinearForm, linearForm, plus, termForm } from "../linear.js";
import { trueForm, wrapping } from "../wrapping.js";
import { exact } from "./exact.js";
import { a, b, index, integer, whole, wholeTypes, y } from "./operands.js";

/** `x / a / b` as one division, if the divisors are positive constants whose product the type has. */
function merged({ op, dtype, src: [inner, b] }: UOp): UOp | undefined {
  const [x, a] = inner.src;
  if (!a.is("CONST") || !b.is("CONST") || a.value <= 0 || b.value <= 0) return undefined;
  const product = BigInt(a.value) * BigInt(b.value);
  return holds(dtype, span([product])) ? UOp.of(op, dtype, [x, UOp.const(dtype, product)]) : undefined;
}

/** `(x / c) * c + x % c` is `x`, wherever in a sum the two are and however they are scaled. That holds if they wrap. */
function withQuotientJoined({ node: sum }: { readonly node: UOp }): LinearForm | undefined {
  const formOf = (node: UOp): LinearForm => (sum.dtype.kind === "index" ? linearForm(node) : wrapping(node).form);
  const form = formOf(sum);
  for (const { atom: remainder, factor } of form.terms) {
    const [x, by] = remainder.src;
    const op = remainder.op === "MOD" ? "IDIV" : remainder.op === "FLOOR_MOD" ? "FLOOR_DIV" : undefined;
    if (!op || !by.value || (op === "FLOOR_DIV" && sum.dtype.kind === "index")) continue;
    const quotient = x.alu(op, by);
    const quotients = [quotient, x.is(op) && merged(quotient)];
    const place = factor * Number(by.value);
    const high = form.terms.find(
      (term) => term.factor === place && quotients.some((q) => q && sameGraph(q, term.atom)),
    );
    if (high) return plus(plus(form, termForm(high.atom), -place), plus(formOf(x), termForm(remainder), -1), factor);
  }
  return undefined;
}

/** Identities of IDIV and MOD. */
export const truncatedRules = (): Rule[] => [
  // All that is known of floored division then applies.
  exact(
    "truncate-natural",
    UPat.op(["IDIV", "MOD"], { src: [index, y] }),
    ({ node, x, y }) =>
      bounds(y).min >= 0 && isNonNegative(linearForm(x)) && x.alu(node.op === "IDIV" ? "FLOOR_DIV" : "FLOOR_MOD", y),
  ),
  exact("divide-by-minus-one", UPat.op(["IDIV", "FLOOR_DIV"], { src: [whole, -1] }), ({ x }) => x.neg()),
  exact(
    "divide-by-self",
    UPat.op(["IDIV", "FLOOR_DIV"], { src: [whole, whole] }),
    ({ x }) => !includesZero(bounds(x)) && UOp.const(x.dtype, 1),
  ),
  exact("mod-of-smaller", UPat.op(["MOD", "FLOOR_MOD"], { src: [whole, y] }), ({ node, x, y }) => {
    const { min, max } = bounds(x);
    return (node.op === "MOD" ? -min < bounds(y).min : min >= 0) && max < bounds(y).min && x;
  }),
  // `(x * g) / (b * g)` is `x / b`, and the remainder is `(x % b) * g`.
  exact("truncated-common-factor", UPat.op(["IDIV", "MOD"], { src: [whole, b] }), ({ node, x, b }) => {
    const form = trueForm(x);
    const divisor = Number(b.value);
    if (!Number.isSafeInteger(divisor) || divisor < 1) return undefined;
    const common = sharedFactor(form, gcd(divisor, form.constant));
    if (common === 1) return undefined;
    const result = fromLinear(dividedBy(form, common), x.dtype).alu(node.op, divisor / common);
    return node.op === "IDIV" ? result : result.mul(common);
  }),
  exact("join-divisors", UPat.any(whole.idiv(a).idiv(b), integer.floorDiv(a).floorDiv(b)), ({ node }) => merged(node)),
  exact(
    "mod-of-multiple",
    UPat.any(whole.mod(a).mod(b), integer.floorMod(a).floorMod(b)),
    ({ node, x, a, b }) =>
      a.value > 0 && b.value > 0 && BigInt(a.value) % BigInt(b.value) === 0n && node.withSources([x, b]),
  ),
  exact(
    "join-remainder",
    UPat.any(whole.idiv(y).mul(y).add(whole.mod(y)), integer.floorDiv(y).mul(y).add(integer.floorMod(y))),
    ({ x, y }) => !includesZero(bounds(y)) && x,
  ),
  // The usual form is spelt out ahead of the general one, which a fuzzer would seldom hit upon.
  exact(
    "join-within-sum",
    UPat.any(whole.idiv(a).mul(a).add(y).add(whole.mod(a)), UPat.op(["ADD", "SUB"], { dtype: wholeTypes })),
    withQuotientJoined,
  ),
];
