// GELU, written out. Its factors and constants come in every order and grouping, so each part is multiplied out and
// compared as a polynomial: the whole is `x / 2 + x * t / 2`, where `t` is erf or tanh of a polynomial in `x`.
import { UOp } from "@weft/uop";
import type { Surroundings } from "../surroundings.js";

/** The coefficient of each term, by its degree. That counts `x` once and `t` as `T`. */
type Polynomial = ReadonlyMap<number, number>;

const T = 16;
const ROOT_OF_TWO_OVER_PI = 0.7978845608028654;
const MOST_DEPTH = 5;

const WHOLE: Polynomial = /* @__PURE__ */ new Map([
  [1, 0.5],
  [1 + T, 0.5],
]);
const WITHIN_ERF: Polynomial = /* @__PURE__ */ new Map([[1, Math.SQRT1_2]]);
const WITHIN_TANH: Polynomial = /* @__PURE__ */ new Map([
  [1, ROOT_OF_TWO_OVER_PI],
  [3, 0.044715 * ROOT_OF_TWO_OVER_PI],
]);

const isArithmetic = ({ op }: UOp): boolean => op === "MUL" || op === "ADD" || op === "DIV" || op === "POW";

/** Nothing if two terms have one degree: they could cancel, and then the formula would not round as GELU does. */
function collected(terms: readonly (readonly [number, number])[]): Polynomial | undefined {
  const polynomial = new Map(terms);
  return polynomial.size === terms.length && terms.length <= 2 ? polynomial : undefined;
}

function polynomialOf(node: UOp, x: UOp, t: UOp | undefined, depth = MOST_DEPTH): Polynomial | undefined {
  if (node === x || node === t) return new Map([[node === x ? 1 : T, 1]]);
  if (node.is("CONST")) return new Map([[0, Number(node.arg)]]);
  if (depth === 0 || !isArithmetic(node)) return undefined;
  const left = polynomialOf(node.src[0], x, t, depth - 1);
  if (!left) return undefined;
  const constant = Number(node.src[1].value);
  if (node.op === "DIV") return collected([...left].map(([degree, factor]) => [degree, factor / constant]));
  if (node.op === "POW")
    return node.src[0] === x && (constant === 2 || constant === 3) ? new Map([[constant, 1]]) : undefined;
  const right = polynomialOf(node.src[1], x, t, depth - 1);
  if (!right) return undefined;
  if (node.op === "ADD") return collected([...left, ...right]);
  return collected([...left].flatMap(([i, a]) => [...right].map(([j, b]) => [i + j, a * b] as const)));
}

/** Whether a polynomial is the wanted one, but for the rounding of its constants to the node's type. */
function isPolynomial(node: UOp, wanted: Polynomial, x: UOp, t?: UOp): boolean {
  const found = polynomialOf(node, x, t);
  const precision = node.dtype.bits === 32 ? 5e-7 : 1e-15;
  const isClose = ([degree, factor]: [number, number]): boolean =>
    Math.abs(Number(found?.get(degree)) / factor - 1) <= precision;
  return found?.size === wanted.size && [...wanted].every(isClose);
}

/** The operands of the arithmetic that a node ends in, down to some depth. */
function operandsOf(node: UOp, depth: number, found: UOp[] = []): UOp[] {
  if (depth === 0 || !isArithmetic(node)) return found;
  for (const source of node.src) {
    found.push(source);
    operandsOf(source, depth - 1, found);
  }
  return found;
}

/** `x * (1 + erf(x / sqrt(2))) / 2`, or the same with `tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))`. */
export function recognizeGelu(root: UOp, { isPrivate }: Surroundings): UOp | undefined {
  const operands = operandsOf(root, 3);
  for (const t of operands) {
    if (t.op !== "ERF" && t.op !== "TANH") continue;
    const isTanh = t.op === "TANH";
    const isInput = (x: UOp): boolean =>
      isPolynomial(t.src[0], isTanh ? WITHIN_TANH : WITHIN_ERF, x) && isPolynomial(root, WHOLE, x, t);
    const x = operands.find(isInput);
    if (x && isPrivate(root, [x])) return UOp.of("COMPOSITE", root.dtype, [x], { kind: "gelu", isTanh });
  }
  return undefined;
}
