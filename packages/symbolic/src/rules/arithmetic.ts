// Identities of arithmetic. Only indices may be regrouped freely: machine integers wrap, and floats round.
import { dtypes } from "@weft/dtype";
import { type Rule, UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { linearForm, partsOf, type Term } from "../linear.js";
import { regrouped } from "./constant.js";
import { exact } from "./exact.js";
import { a, b, float, integer, whole, x } from "./operands.js";

/** Whether a term is a multiple of a range that has one turn. */
const vanishes = ({ atom }: Term): boolean =>
  partsOf(atom).some((part) => part.op === "RANGE" && bounds(part).max === 0);

/** The normal form of indices, and identities on the other types. */
export const arithmeticRules = (): Rule[] => [
  exact("linear-form", UPat.op(["ADD", "SUB", "MUL", "NEG"], { dtype: dtypes.index }), ({ node }) => {
    const form = linearForm(node);
    return form.terms.some(vanishes) ? { ...form, terms: form.terms.filter((term) => !vanishes(term)) } : form;
  }),
  exact("by-zero", UPat.op(["ADD", "SUB", "OR", "XOR", "SHL", "SHR"], { src: [integer, 0] }), ({ x }) => x),
  exact("float-by-zero", UPat.any(float.add(-0), float.sub(0)), ({ x }) => x),
  exact("by-one", UPat.op(["MUL", "DIV", "IDIV", "FLOOR_DIV"], { src: [x, 1] }), ({ x }) => x),
  exact("times-zero", integer.mul(0), ({ x }) => UOp.const(x.dtype, 0)),
  exact("cancel-self", UPat.op(["SUB", "XOR", "MOD", "FLOOR_MOD"], { src: [whole, whole] }), ({ x }) =>
    UOp.const(x.dtype, 0),
  ),
  exact("join-constants", UPat.any(integer.add(a).add(b), integer.mul(a).mul(b)), regrouped),
  exact("negate-twice", x.neg().neg(), ({ x }) => x),
  exact("abs-of-natural", whole.abs(), ({ x }) => bounds(x).min >= 0 && x),
  exact("with-self", UPat.op(["MAX", "MIN", "AND", "OR"], { src: [x, x] }), ({ x }) => x),
];
