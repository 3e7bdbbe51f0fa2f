// Division that truncates, on operands of either sign, and the identities that floored machine integers share with it.
import { type Rule, UOp, UPat } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { bounds } from "../bounds/bounds.js";
import { holds, includesZero, span } from "../bounds/interval.js";
import { dividedBy, exactQuotient, gcd, sharedFactor } from "../factor.js";
import { isNonNegative, lowest } from "../inequality.js";
import { constantForm, fromLinear, type LinearForm, linearForm, plus, type Term, termForm } from "../linear.js";
import { trueForm, wrapping } from "../wrapping.js";
import { exact } from "./exact.js";
import { a, b, divisions, index, integer, whole, wholeTypes, y } from "./operands.js";

/** `x / a / b` as one division, if the divisors are positive constants whose product the type has. */
function merged({ op, dtype, src: [inner, b] }: UOp): UOp | undefined {
  const [x, a] = inner.src;
  if (!a.is("CONST") || !b.is("CONST") || a.value <= 0 || b.value <= 0) return undefined;
  const product = BigInt(a.value) * BigInt(b.value);
  return holds(dtype, span([product])) ? UOp.of(op, dtype, [x, UOp.const(dtype, product)]) : undefined;
}

const isRemainder = ({ atom }: Term): boolean => atom.op === "MOD" || atom.op === "FLOOR_MOD";

/** `(x / c) * c + x % c` is `x`, wherever in a sum the two are and however they are scaled. That holds if they wrap. */
function withQuotientJoined({ node: sum }: { readonly node: UOp }): LinearForm | undefined {
  const formOf = (node: UOp): LinearForm => (sum.dtype.kind === "index" ? linearForm(node) : wrapping(node).form);
  const form = formOf(sum);
  for (const { atom: remainder, factor } of form.terms.filter(isRemainder)) {
    const [x, by] = remainder.src;
    const op = remainder.op === "MOD" ? "IDIV" : "FLOOR_DIV";
    if (!by.value || (op === "FLOOR_DIV" && sum.dtype.kind === "index")) continue;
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

/** `x / a < b` as a comparison of `x` with a constant, and likewise with `<=` and with the sides exchanged. */
function withoutDivision({
  node,
  inner,
  x,
  a,
  b,
}: Record<"node" | "inner" | "x", UOp> & Record<"a" | "b", UOp<"CONST">>) {
  const [divisor, isLeft] = [BigInt(a.value), node.src[0] === inner];
  // The comparison changes where the quotient reaches `step`, and `least` is the least numerator that takes it there.
  const step = BigInt(b.value) + (isLeft === (node.op === "LE") ? 1n : 0n);
  const least = inner.op === "IDIV" && step <= 0n ? (step - 1n) * divisor + 1n : step * divisor;
  const limit = isLeft ? least : least - 1n;
  if (divisor <= 0n || !holds(x.dtype, span([limit]))) return undefined;
  return isLeft ? x.lt(UOp.const(x.dtype, limit)) : UOp.const(x.dtype, limit).lt(x);
}

/** A comparison of a constant with a quotient that the rules for indices leave alone. */
function comparedQuotient() {
  const quotient = UPat.any(whole.idiv(a), integer.floorDiv(a)).named("inner");
  return UPat.any(UPat.op(["LT", "LE"], { src: [quotient, b] }), UPat.op(["LT", "LE"], { src: [b, quotient] }));
}

/** Identities of IDIV and MOD. */
export const truncatedRules = (): Rule[] => [
  exact("compare-quotient", comparedQuotient(), withoutDivision),
  // All that is known of floored division then applies.
  exact(
    "truncate-natural",
    UPat.op(["IDIV", "MOD"], { src: [index, y] }),
    ({ node, x, y }) =>
      bounds(y).min >= 0 && isNonNegative(linearForm(x)) && x.alu(node.op === "IDIV" ? "FLOOR_DIV" : "FLOOR_MOD", y),
  ),
  exact("truncate-negative", UPat.op(["IDIV", "MOD"], { src: [index, y] }), ({ node, x, y }) => {
    const { min, max } = bounds(x);
    return min < 0 && max <= 0 && x.neg().alu(node.op, y).neg();
  }),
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
  exact("truncate-exact", UPat.op(["IDIV", "MOD"], { src: [index, y] }), ({ node, x, y }) => {
    const quotient = bounds(y).min > 0 && exactQuotient(linearForm(x), linearForm(y));
    return quotient && (node.op === "IDIV" ? quotient : constantForm(0));
  }),
  // `(x * g) / (y * g)` is `x / y`, and the remainder is `(x % y) * g`.
  exact("cancel-common-factor", UPat.op(divisions, { src: [whole, y] }), ({ node, x, y }) => {
    const [form, divisor] = [trueForm(x), trueForm(y)];
    const common = sharedFactor(form, sharedFactor(divisor, gcd(divisor.constant, form.constant)));
    if (common === 1 || !(lowest(divisor) > 0)) return undefined;
    const [top, bottom] = [form, divisor].map((each) => fromLinear(dividedBy(each, common), x.dtype));
    const result = top.alu(node.op, bottom);
    return node.op === "IDIV" || node.op === "FLOOR_DIV" ? result : result.mul(common);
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
