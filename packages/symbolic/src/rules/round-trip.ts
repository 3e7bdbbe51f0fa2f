// Reshapes and permutes that undo each other. Each one is a layer: it takes a flat index apart into digits and sums
// them anew. The division rules blend the layers of a chain as they go, and past two or three of them cannot always
// find the digits again. So layers cancel first, a pair at a time like brackets, with the index below them hidden.
// However long the chain, the rules then never face more than one layer and its inverse.
import { dtypes } from "@weft/dtype";
import { type PatternMatcher, type Rule, range, UOp, UPat } from "@weft/uop";
import { postorder } from "@weft/uop/internal";
import { bounds } from "../bounds/bounds.js";
import { exactQuotient } from "../factor.js";
import { fromLinear, isLinear, type LinearForm, linearForm, plus, shifted, TOO_LARGE, times } from "../linear.js";
import { memoized } from "../memo.js";
import { exchange, nameFor, rewriteAndRestore } from "../stand-in.js";
import { exact } from "./exact.js";
import { divisions, y } from "./operands.js";

const isDivision = ({ op, dtype }: UOp): boolean =>
  dtype === dtypes.index && (op === "FLOOR_DIV" || op === "FLOOR_MOD" || op === "IDIV" || op === "MOD");

/** The divisions that a sum is made of. */
const digitsOf = (sum: UOp): UOp[] => postorder([sum], (node) => (isLinear(node) ? node.src : [])).filter(isDivision);

function limitStep(node: UOp, [a, b]: LinearForm[]): LinearForm {
  const { op, src } = node;
  if (op === "RANGE") return shifted(linearForm(src[0]), -1);
  if (op === "ADD") return plus(a, b);
  if (op === "MUL" && src.every((source) => bounds(source).min >= 0)) return times(a, b);
  if (!isDivision(node) || bounds(src[0]).min < 0 || bounds(src[1]).min < 1) return linearForm(node);
  const divisor = linearForm(src[1]);
  const count = op === "MOD" || op === "FLOOR_MOD" ? divisor : exactQuotient(shifted(a, 1), divisor);
  return count ? shifted(count, -1) : linearForm(node);
}

/** An expression that a sum of digits is never above. */
const limitOf = /* @__PURE__ */ memoized(
  (node) => (node.op === "ADD" || node.op === "MUL" || isDivision(node) ? node.src : []),
  limitStep,
);

function standInFor(number: UOp, position: number, hasVariableSizes: boolean): UOp {
  const { min, max } = bounds(number);
  const extent = hasVariableSizes && min >= 0 ? shifted(limitOf(number), 1) : TOO_LARGE;
  const name = nameFor(number, position);
  return extent === TOO_LARGE ? UOp.variable(name, min, max) : range(name, fromLinear(extent));
}

/** The sum without its top layer, or its top two, if those change nothing. */
function unwound(sum: UOp, rules: PatternMatcher): UOp | undefined {
  let [sums, hasVariableSizes] = [[sum], false];
  for (let depth = 1; depth <= 2; depth++) {
    // The top layer: its divisions, and the numbers that they take apart.
    const layer = postorder(sums.flatMap(digitsOf), (node) => (isDivision(node) ? [node.src[0]] : []));
    const numbers = layer.filter((node) => !isDivision(node));
    if (numbers.length === 0) return undefined;
    hasVariableSizes ||= layer.some((node) => isDivision(node) && linearForm(node.src[1]).terms.length > 0);
    const hidden = numbers.map((number, i) => [number, standInFor(number, i, hasVariableSizes)] as const);
    const result = rewriteAndRestore(
      exchange(sum, hidden),
      rules,
      hidden.map(([number, standIn]) => [standIn, number]),
    );
    const found = numbers.find((number) => number.equals(result));
    if (found) return found;
    sums = numbers;
  }
  return undefined;
}

/** Cancels the layers under a division. `rules` decide whether a layer, or a pair of them, changes nothing. */
export function roundTripRules(rules: PatternMatcher): Rule[] {
  // Every digit of a sum asks the same question of it.
  const answers = new WeakMap<UOp, UOp>();
  const sum = UPat.op(["ADD", "SUB", "MUL"], { name: "sum", dtype: dtypes.index });
  const division = UPat.op(divisions, { src: [sum, y] });
  return [
    exact("round-trip", division, ({ node, sum, y }) => {
      if (sum.shape.length > 0) return undefined;
      const number = answers.get(sum) ?? unwound(sum, rules) ?? sum;
      answers.set(sum, number);
      return node.withSources([number, y]);
    }),
  ];
}
