// Comparisons. One of indices has one form: LT, EQ or NE of two sums with positive factors, one of them with a constant.
import { type DType, dtypes, vectorOf } from "@weft/dtype";
import { type AluOp, opGroups, type Rule, UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { factorOfTerm } from "../divisibility.js";
import { dividedBy, gcd, sharedFactor, splitByCommonFactor } from "../factor.js";
import { isNonNegative } from "../inequality.js";
import {
  compareNodes,
  constantForm,
  difference,
  fromLinear,
  type LinearForm,
  linearForm,
  opposite,
  plus,
  scaled,
  shifted,
  TOO_LARGE,
} from "../linear.js";
import { withoutQuotient } from "../quotients.js";
import { exact } from "./exact.js";
import { b, index, x, y } from "./operands.js";

const truth = ({ lanes }: DType, value: boolean): UOp => UOp.const(vectorOf(dtypes.bool, lanes), value);
const isNegative = (form: LinearForm): boolean => isNonNegative(opposite(form));
const hasQuotient = (node: UOp): boolean => linearForm(node).terms.some(({ atom }) => atom.op === "FLOOR_DIV");

/** Compares a form with 0. The constant goes to the right, unless the left would then be empty. */
function balanced(op: AluOp, form: LinearForm, dtype: DType): UOp {
  const terms = form.terms.filter(({ factor }) => factor > 0);
  const left = { terms, constant: terms.length > 0 ? 0 : form.constant };
  return fromLinear(left, dtype).alu(op, fromLinear(plus(left, form, -1), dtype));
}

/** The normal form of comparisons of indices, and identities on the other types. */
export const comparisonRules = (): Rule[] => [
  exact("index-less", UPat.op(["LT", "LE"], { src: [index, y] }), ({ node, x, y }) => {
    const form = shifted(difference(x, y), node.op === "LE" ? -1 : 0);
    if (form === TOO_LARGE) return undefined;
    if (isNonNegative(form)) return truth(x.dtype, false);
    if (isNegative(form)) return truth(x.dtype, true);
    // A number is negative just when its floored quotient by a positive one is.
    return balanced("LT", splitByCommonFactor(form, constantForm(0))?.quotient ?? form, x.dtype);
  }),
  exact("index-equal", UPat.op(["EQ", "NE"], { src: [index, y] }), ({ node, x, y }) => {
    const form = difference(x, y);
    if (form === TOO_LARGE) return undefined;
    if (form.terms.length === 0) return truth(x.dtype, (form.constant === 0) === (node.op === "EQ"));
    const common = sharedFactor(form, 0);
    const known = form.terms.reduce((shared, term) => gcd(shared, factorOfTerm(term)), 0) || common;
    if (form.constant % known !== 0 || isNegative(form) || isNegative(scaled(form, -1)))
      return truth(x.dtype, node.op === "NE");
    const [least] = form.terms.toSorted((a, b) => compareNodes(a.atom, b.atom));
    return balanced(node.op, scaled(dividedBy(form, common), Math.sign(least.factor)), x.dtype);
  }),
  exact("quotient-less", index.lt(y), ({ x, y }) => {
    const form = hasQuotient(x) || hasQuotient(y) ? withoutQuotient(difference(x, y)) : undefined;
    return form && form !== TOO_LARGE && balanced("LT", form, x.dtype);
  }),
  // A quotient has its least or its greatest value just when it is not beyond it.
  exact(
    "quotient-at-end",
    UPat.op(["EQ", "NE"], { src: [index.floorDiv(y).named("inner"), b] }),
    ({ node, inner, b }) => {
      const { min, max } = bounds(inner);
      const isEnd = b.value === min ? inner.le(b) : b.value === max ? b.le(inner) : undefined;
      return node.op === "EQ" ? isEnd : isEnd?.not();
    },
  ),
  exact(
    "compare-self",
    UPat.op(opGroups.comparison, { src: [x, x] }),
    ({ node, x }) => (node.op === "LT" || !bounds(x).mayBeNaN) && truth(x.dtype, node.op === "LE" || node.op === "EQ"),
  ),
  // Not for floats: NaN fails a comparison and its opposite alike.
  exact(
    "not-less",
    UPat.op(["LT", "LE"], { name: "inner", src: [x, y] }).not(),
    ({ inner, x, y }) => x.dtype.kind !== "float" && y.alu(inner.op === "LT" ? "LE" : "LT", x),
  ),
  exact("not-equal", UPat.op(["EQ", "NE"], { name: "inner", src: [x, y] }).not(), ({ inner, x, y }) =>
    x.alu(inner.op === "EQ" ? "NE" : "EQ", y),
  ),
];
