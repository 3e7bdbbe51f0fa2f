// The one normal form of index arithmetic: a sum of atoms with whole factors, and a constant. Products distribute, so
// an atom may be a product of several parts, such as `i * n`.
import { type DType, dtypes } from "@weft/dtype";
import { type Op, UOp } from "@weft/uop";
import { hashArg, sameGraph } from "@weft/uop/internal";
import { memoized } from "./memo.js";

/** `atom * factor`. The atom is a node that is not linear, such as a range or a quotient, or a product of those. */
export interface Term {
  readonly atom: UOp;
  readonly factor: number;
}

/**
 * The sum of the terms and the constant. No atom occurs twice and no factor is 0. Positive terms come first, and then
 * the longer products and larger factors, so that a row-major index reads from its outermost axis in.
 */
export interface LinearForm {
  readonly terms: readonly Term[];
  readonly constant: number;
}

// Past these sizes an expression stays whole, as an atom: repeated squaring would otherwise grow without limit.
const MAX_TERMS = 64;
const MAX_PARTS = 8;

/** Stands for a form that is too long, or has a number past 2^53. Whatever is computed from it is this too. */
export const TOO_LARGE: LinearForm = { terms: [], constant: NaN };

/** The form of a number. */
export const constantForm = (constant: number): LinearForm => ({ terms: [], constant });

/** The form of an atom times a factor. */
export const termForm = (atom: UOp, factor = 1): LinearForm => ({ terms: [{ atom, factor }], constant: 0 });

const compare = <T>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : 0);
const labelOf = (node: UOp): string => (node.is("RANGE") || node.is("VARIABLE") ? node.arg.name : "~");

/** An order of nodes that depends on their structure alone: named ones by name, and then the others. */
export function compareNodes(first: UOp, second: UOp): number {
  let [a, b] = [first, second];
  for (;;) {
    const order =
      compare(labelOf(a), labelOf(b)) ||
      a.hash - b.hash ||
      compare(a.op, b.op) ||
      a.src.length - b.src.length ||
      hashArg(a.arg) - hashArg(b.arg);
    if (order !== 0) return order;
    // Different graphs can share a hash, and then the first sources that differ decide.
    const others = b.src;
    const differing = a.src.findIndex((source, i) => !sameGraph(source, others[i]));
    if (differing < 0) return 0;
    [a, b] = [a.src[differing], others[differing]];
  }
}

const products = /* @__PURE__ */ new WeakMap<UOp, readonly UOp[]>();

/** The nodes of which an atom is the product, in order. */
export const partsOf = (atom: UOp): readonly UOp[] => (atom.op === "MUL" && products.get(atom)) || [atom];

/** The form of a number times the product of some parts. */
export function monomial(parts: readonly UOp[], factor: number): LinearForm {
  if (parts.length > MAX_PARTS || !Number.isSafeInteger(factor)) return TOO_LARGE;
  if (parts.length === 0) return constantForm(factor);
  const sorted = parts.toSorted(compareNodes);
  const atom = sorted.reduce((left, right) => left.mul(right));
  if (sorted.length > 1) products.set(atom, sorted);
  return termForm(atom, factor);
}

const compareTerms = (a: Term, b: Term): number =>
  Math.sign(b.factor) - Math.sign(a.factor) ||
  partsOf(b.atom).length - partsOf(a.atom).length ||
  Math.abs(b.factor) - Math.abs(a.factor) ||
  compareNodes(a.atom, b.atom);

/** `a + b * scale`. */
export function plus(a: LinearForm, b: LinearForm, scale = 1): LinearForm {
  const constant = a.constant + b.constant * scale + 0;
  if (!Number.isSafeInteger(b.constant * scale) || !Number.isSafeInteger(constant)) return TOO_LARGE;
  if (b.terms.length === 0 || scale === 0) return { terms: a.terms, constant };
  const terms = [...a.terms];
  for (let i = 0; i < b.terms.length; i++) {
    const { atom, factor: unscaled } = b.terms[i];
    let like = terms.length - 1;
    while (like >= 0 && !sameGraph(terms[like].atom, atom)) like--;
    const factor = unscaled * scale + (like < 0 ? 0 : terms.splice(like, 1)[0].factor);
    if (!Number.isSafeInteger(unscaled * scale) || !Number.isSafeInteger(factor)) return TOO_LARGE;
    if (factor === 0) continue;
    const term = { atom, factor };
    let position = terms.length;
    for (; position > 0 && compareTerms(terms[position - 1], term) > 0; position--)
      terms[position] = terms[position - 1];
    terms[position] = term;
  }
  return terms.length > MAX_TERMS ? TOO_LARGE : { terms, constant };
}

/** `form * scale`. */
export const scaled = (form: LinearForm, scale: number): LinearForm => plus(constantForm(0), form, scale);

/** `form + amount`. */
export const shifted = (form: LinearForm, amount: number): LinearForm => plus(form, constantForm(amount));

/** The form that is at least 0 just when the given one is not. */
export const opposite = (form: LinearForm): LinearForm => shifted(scaled(form, -1), -1);

/** `a * b`, multiplied out. */
export function times(a: LinearForm, b: LinearForm): LinearForm {
  let product = plus(scaled(a, b.constant), { terms: b.terms, constant: 0 }, a.constant);
  for (const left of a.terms) {
    for (const right of b.terms) {
      product = plus(product, monomial([...partsOf(left.atom), ...partsOf(right.atom)], left.factor * right.factor));
    }
  }
  return product;
}

/** The form of `x - y`. */
export const difference = (x: UOp, y: UOp): LinearForm => plus(linearForm(x), linearForm(y), -1);

/** Whether the operation is one that `combine` takes. */
export const isRing = (op: Op): boolean => op === "ADD" || op === "SUB" || op === "MUL" || op === "NEG";

/** The form of a sum, difference, product or negation, from those of its operands. */
export function combine(op: Op, operands: readonly LinearForm[]): LinearForm {
  if (op === "NEG") return scaled(operands[0], -1);
  return op === "MUL" ? times(operands[0], operands[1]) : plus(operands[0], operands[1], op === "SUB" ? -1 : 1);
}

/** Whether the node is `index` arithmetic that a form looks into. */
export const isLinear = ({ op, dtype }: UOp): boolean => dtype.kind === "index" && isRing(op);

function step(node: UOp, sources: LinearForm[]): LinearForm {
  if (node.is("CONST") && node.dtype.kind === "index") return constantForm(Number(node.arg));
  const form = isLinear(node) ? combine(node.op, sources) : TOO_LARGE;
  return form === TOO_LARGE ? termForm(node) : form;
}

/** An `index` expression as a sum of terms. A node of any other type is one atom. */
export const linearForm: (node: UOp) => LinearForm = /* @__PURE__ */ memoized(
  (node) => (isLinear(node) ? node.src : []),
  step,
);

/** The expression for a form: its terms in order, and then its constant. `dtype` is needed only for a vector. */
export function fromLinear({ terms, constant }: LinearForm, dtype: DType = dtypes.index): UOp {
  let sum: UOp | undefined;
  for (let i = 0; i < terms.length; i++) {
    const { atom, factor } = terms[i];
    const magnitude = sum ? Math.abs(factor) : factor;
    const term = magnitude === 1 ? atom : atom.mul(magnitude);
    sum = !sum ? term : factor < 0 ? sum.sub(term) : sum.add(term);
  }
  if (!sum) return UOp.const(dtype, constant);
  return constant === 0 ? sum : sum.add(constant);
}
