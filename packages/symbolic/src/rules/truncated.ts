// Division that truncates, on operands of either sign, and the identities that floored machine integers share with it.
import { type AluOp, type Rule, UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { holds, includesZero, span } from "../bounds/interval.js";
import { dividedBy, gcd, sharedFactor } from "../factor.js";
import { isNonNegative } from "../inequality.js";
import { fromLinear, type LinearForm, linearForm, plus, same, termForm } from "../linear.js";
import { trueForm, wrapping } from "../wrapping.js";
import { exact } from "./exact.js";
import { a, b, index, integer, whole, wholeTypes, y } from "./operands.js";

/** `x / a / b` as one division, if the divisors are positive constants whose product the type has. */
function merged({ op, dtype, src: [x, a] }: UOp<AluOp>, b: UOp): UOp | undefined {
  if (!a.is("CONST") || !b.is("CONST") || a.value <= 0 || b.value <= 0) return undefined;
  const product = BigInt(a.value) * BigInt(b.value);
  return holds(dtype, span([product])) ? x.alu(op, UOp.const(dtype, product)) : undefined;
}

/** `(x * g) / (c * g)` is `x / c`, and the remainder is `(x % c) * g`. */
function withoutCommonFactor({ op, dtype, src: [x, by] }: UOp<AluOp>): UOp | undefined {
  const form = trueForm(x);
  const divisor = Number(by.value);
  if (!Number.isSafeInteger(divisor) || divisor < 1) return undefined;
  const common = sharedFactor(form, gcd(divisor, form.constant));
  if (common === 1) return undefined;
  const result = fromLinear(dividedBy(form, common), dtype).alu(op, divisor / common);
  return op === "IDIV" ? result : result.mul(common);
}

/** `(x / c) * c + x % c` is `x`, wherever in a sum the two are and however they are scaled. That holds if they wrap. */
function withQuotientJoined(sum: UOp): LinearForm | undefined {
  const formOf = (node: UOp): LinearForm => (sum.dtype.kind === "index" ? linearForm(node) : wrapping(node).form);
  const form = formOf(sum);
  for (const { atom: remainder, factor } of form.terms) {
    const [x, by] = remainder.src;
    const op = remainder.op === "MOD" ? "IDIV" : remainder.op === "FLOOR_MOD" ? "FLOOR_DIV" : undefined;
    if (!op || !by.value || (op === "FLOOR_DIV" && sum.dtype.kind === "index")) continue;
    const quotients = [x.alu(op, by), x.is(op) && merged(x, by)];
    const place = factor * Number(by.value);
    const high = form.terms.find((term) => term.factor === place && quotients.some((q) => q && same(q, term.atom)));
    if (high) return plus(plus(form, termForm(high.atom), -place), plus(formOf(x), termForm(remainder), -1), factor);
  }
  return undefined;
}

const ofMultiple = ({ node, x, a, b }: Record<"node" | "x", UOp> & Record<"a" | "b", UOp<"CONST">>): UOp | undefined =>
  a.value > 0 && b.value > 0 && BigInt(a.value) % BigInt(b.value) === 0n ? node.withSources([x, b]) : undefined;

const unlessByZero = ({ x, y }: Record<"x" | "y", UOp>): UOp | undefined => (includesZero(bounds(y)) ? undefined : x);

/** Identities of IDIV and MOD. */
export function truncatedRules(): Rule[] {
  // The usual form is spelt out ahead of the general one, which a fuzzer would seldom hit upon.
  const sum = UPat.any(whole.idiv(a).mul(a).add(y).add(whole.mod(a)), UPat.op(["ADD", "SUB"], { dtype: wholeTypes }));
  return [
    // All that is known of floored division then applies.
    exact("truncate-natural", UPat.op(["IDIV", "MOD"], { src: [index, y] }), ({ node, x, y }) =>
      bounds(y).min >= 0 && isNonNegative(linearForm(x))
        ? x.alu(node.op === "IDIV" ? "FLOOR_DIV" : "FLOOR_MOD", y)
        : undefined,
    ),
    exact("divide-by-minus-one", UPat.op(["IDIV", "FLOOR_DIV"], { src: [whole, -1] }), ({ x }) => x.neg()),
    exact("divide-by-self", UPat.op(["IDIV", "FLOOR_DIV"], { src: [whole, whole] }), ({ x }) =>
      includesZero(bounds(x)) ? undefined : UOp.const(x.dtype, 1),
    ),
    exact(
      "truncated-remainder-of-smaller",
      whole.mod(y),
      ({ x, y }) => bounds(x).max < bounds(y).min && -bounds(x).min < bounds(y).min && x,
    ),
    exact("truncated-common-factor", UPat.op(["IDIV", "MOD"], { src: [whole, b] }), ({ node }) =>
      withoutCommonFactor(node),
    ),
    exact("truncated-div-of-div", UPat.op("IDIV", { name: "inner", src: [whole, a] }).idiv(b), ({ inner, b }) =>
      merged(inner, b),
    ),
    exact(
      "floored-div-of-div",
      UPat.op("FLOOR_DIV", { name: "inner", src: [integer, a] }).floorDiv(b),
      ({ inner, b }) => merged(inner, b),
    ),
    exact("truncated-mod-of-mod", whole.mod(a).mod(b), ofMultiple),
    exact("floored-mod-of-mod", integer.floorMod(a).floorMod(b), ofMultiple),
    exact("truncated-join", whole.idiv(y).mul(y).add(whole.mod(y)), unlessByZero),
    exact("floored-join", integer.floorDiv(y).mul(y).add(integer.floorMod(y)), unlessByZero),
    exact("join-within-sum", sum, ({ node }) => withQuotientJoined(node)),
  ];
}
