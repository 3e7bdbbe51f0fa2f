// Machine integers as linear forms. Sums and constant multiples keep their low bits however they wrap, so a node equals
// its form modulo the type's size; and where the form stays within the type, it equals the form outright.
import type { DType } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { bounds } from "./bounds/bounds.js";
import { endsOf, extremes } from "./bounds/integer.js";
import { holds, span } from "./bounds/interval.js";
import { highest, lowest } from "./inequality.js";
import { combine, constantForm, isRing, type LinearForm, linearForm, scaled, TOO_LARGE, termForm } from "./linear.js";
import { memoized } from "./memo.js";

/** A form that a node equals up to wrap-around, and how many operations the node spends on it. */
export interface Wrapping {
  readonly form: LinearForm;
  readonly operations: number;
}

function step(node: UOp, sources: Wrapping[]): Wrapping {
  const { op } = node;
  const forms = sources.map(({ form }) => form);
  let form = TOO_LARGE;
  if (op === "CONST") form = scaled(constantForm(Number(node.value)), 1);
  else if (op === "MUL" ? forms.some(({ terms }) => terms.length === 0) : isRing(op)) form = combine(op, forms);
  if (form === TOO_LARGE) return { form: termForm(node), operations: 0 };
  return { form, operations: sources.reduce((sum, { operations }) => sum + operations, op === "CONST" ? 0 : 1) };
}

/** A machine integer as a sum of constant multiples. A product of two variables is one atom. */
export const wrapping: (node: UOp) => Wrapping = /* @__PURE__ */ memoized(
  (node) => (isRing(node.op) ? node.src : []),
  step,
);

/** Whether every value of a form is one of the type. */
export const fits = (form: LinearForm, dtype: DType): boolean =>
  form !== TOO_LARGE && holds(dtype, span([lowest(form), highest(form)]));

/** A form that has just the value of an integer. */
export function trueForm(node: UOp): LinearForm {
  if (node.dtype.kind === "index") return linearForm(node);
  const { form } = wrapping(node);
  return fits(form, node.dtype) ? form : termForm(node);
}

/** Whether an operation on integers is shown to give its mathematical result. */
export function neverWraps({ op, dtype, src }: UOp): boolean {
  if (dtype.kind === "index") return true;
  const values = extremes(op, dtype, endsOf(src.map(bounds)));
  return values.length > 0 && holds(dtype, span(values));
}
