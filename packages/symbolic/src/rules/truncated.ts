// Division that truncates, on operands of either sign, and the identities that floored machine integers share with it.
import { dtypes } from "@weft/dtype";
import { type AluOp, type Rule, UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { holds, includesZero, span } from "../bounds/interval.js";
import { gcd } from "../factor.js";
import { isNonNegative } from "../inequality.js";
import { fromLinear, type LinearForm, linearForm, plus, same, termForm } from "../linear.js";
import { trueForm, wrapping } from "../wrapping.js";
import { exact } from "./exact.js";
import { ofKind } from "./types.js";

/** `x / a / b` as one division, if the divisors are positive constants whose product the type has. */
function merged({ op, dtype, src: [x, a] }: UOp<AluOp>, b: UOp): UOp | undefined {
  if (!a.is("CONST") || !b.is("CONST") || a.value <= 0 || b.value <= 0) return undefined;
  const product = BigInt(a.value) * BigInt(b.value);
  return holds(dtype, span([product])) ? x.alu(op, UOp.const(dtype, product)) : undefined;
}

/** `(x * g) / (c * g)` is `x / c`, and the remainder is `(x % c) * g`. */
function withoutCommonFactor({ op, dtype, src: [x, by] }: UOp<AluOp>): UOp | undefined {
  const { terms, constant } = dtype.kind === "index" ? linearForm(x) : trueForm(x);
  const divisor = Number(by.value);
  if (!Number.isSafeInteger(divisor) || divisor < 1) return undefined;
  const common = terms.reduce((shared, { factor }) => gcd(shared, factor), gcd(divisor, constant));
  if (common === 1) return undefined;
  const smaller = terms.map(({ atom, factor }) => ({ atom, factor: factor / common }));
  const result = fromLinear({ terms: smaller, constant: constant / common }, dtype).alu(op, divisor / common);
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

/** Identities of IDIV and MOD. */
export function truncatedRules(): Rule[] {
  const [machine, whole] = [ofKind("signed", "unsigned"), ofKind("signed", "unsigned", "index")];
  const [x, integer, y] = [UPat.var("x", whole), UPat.var("x", machine), UPat.var("y")];
  const [a, b] = [UPat.cvar("a"), UPat.cvar("b")];
  const index = UPat.var("x", dtypes.index);
  // The usual form is spelt out ahead of the general one, which a fuzzer would seldom hit upon.
  const sum = UPat.any(x.idiv(a).mul(a).add(y).add(x.mod(a)), UPat.op(["ADD", "SUB"], { dtype: whole }));
  const ofMultiple = ({
    node,
    x,
    a,
    b,
  }: Record<"node" | "x", UOp> & Record<"a" | "b", UOp<"CONST">>): UOp | undefined =>
    a.value > 0 && b.value > 0 && BigInt(a.value) % BigInt(b.value) === 0n ? node.withSources([x, b]) : undefined;
  const unlessByZero = ({ x, y }: Record<"x" | "y", UOp>): UOp | undefined => (includesZero(bounds(y)) ? undefined : x);
  return [
    // All that is known of floored division then applies.
    exact("truncate-natural", UPat.op(["IDIV", "MOD"], { src: [index, y] }), ({ node, x, y }) =>
      bounds(y).min >= 0 && isNonNegative(linearForm(x))
        ? x.alu(node.op === "IDIV" ? "FLOOR_DIV" : "FLOOR_MOD", y)
        : undefined,
    ),
    exact("divide-by-minus-one", UPat.op(["IDIV", "FLOOR_DIV"], { src: [x, -1] }), ({ x }) => x.neg()),
    exact("divide-by-self", UPat.op(["IDIV", "FLOOR_DIV"], { src: [x, x] }), ({ x }) =>
      includesZero(bounds(x)) ? undefined : UOp.const(x.dtype, 1),
    ),
    exact("truncated-remainder-of-smaller", x.mod(y), ({ x, y }) =>
      bounds(x).max < bounds(y).min && -bounds(x).min < bounds(y).min ? x : undefined,
    ),
    exact("truncated-common-factor", UPat.op(["IDIV", "MOD"], { src: [x, b] }), ({ node }) =>
      withoutCommonFactor(node),
    ),
    exact("truncated-div-of-div", UPat.op("IDIV", { name: "inner", src: [x, a] }).idiv(b), ({ inner, b }) =>
      merged(inner, b),
    ),
    exact(
      "floored-div-of-div",
      UPat.op("FLOOR_DIV", { name: "inner", src: [integer, a] }).floorDiv(b),
      ({ inner, b }) => merged(inner, b),
    ),
    exact("truncated-mod-of-mod", x.mod(a).mod(b), ofMultiple),
    exact("floored-mod-of-mod", integer.floorMod(a).floorMod(b), ofMultiple),
    exact("truncated-join", x.idiv(y).mul(y).add(x.mod(y)), unlessByZero),
    exact("floored-join", integer.floorDiv(y).mul(y).add(integer.floorMod(y)), unlessByZero),
    exact("join-within-sum", sum, ({ node }) => withQuotientJoined(node)),
  ];
}
