// Recognises attention where it is written out: a product, a scale, perhaps a mask, a softmax and another product.
import { dtypes } from "@weft/dtype";
import { type Rule, rule, type Shape, UOp, UPat } from "@weft/uop";
import { sameArg } from "@weft/uop/internal";
import { unreshaped, viewed } from "../../fusion/traits.js";
import { isEmpty } from "../../sizes.js";
import type { Surroundings } from "../surroundings.js";

/** The axes that have more than one position. */
const longAxes = ({ shape }: UOp): number[] => shape.flatMap((size, axis) => (size === 1 ? [] : axis));

const sizesOf = (x: UOp, axes: readonly number[]): Shape => axes.map((axis) => x.shape[axis]);

/** The node beneath the views that only move or repeat whole axes, and the axes of `view` that its long ones became. */
function beneathViews(view: UOp): { base: UOp; axes: number[] } {
  let base = view;
  let axes = longAxes(view);
  for (;;) {
    const [source] = base.src;
    const own = longAxes(base);
    const became = (axis: number): number => axes[own.indexOf(axis)];
    if (base.is("PERMUTE")) {
      const { order } = base.arg;
      axes = longAxes(source).map((axis) => became(order.indexOf(axis)));
    } else if (base.op === "EXPAND") axes = longAxes(source).map(became);
    else if (base.op !== "RESHAPE" || !sameArg(sizesOf(base, own), sizesOf(source, longAxes(source)))) break;
    base = source;
  }
  return { base, axes };
}

/** A factor of a product as matrices along two of its axes, if it repeats itself along the `third`. */
function matricesOf(factor: UOp, batch: readonly number[], axes: readonly number[], third: number): UOp | undefined {
  if (beneathViews(factor).axes.includes(third)) return undefined;
  const kept = [...batch, ...axes];
  const once = factor.shrink(
    factor.shape.map(() => 0),
    factor.shape.with(third, 1),
  );
  const order = [...kept, ...[...factor.shape.keys()].filter((axis) => !kept.includes(axis))];
  return once.permute(order).reshape(sizesOf(factor, kept));
}

/** The two factors of a sum of products over one axis, in both orders. */
function factorsOf(node: UOp): [UOp, UOp][] {
  if (!node.is("REDUCE") || node.arg.reducer !== "sum" || node.arg.axes.length !== 1) return [];
  const [{ op, src, shape }] = node.src;
  if (op !== "MUL" || src.some((factor) => factor.shape.length === 0) || isEmpty(shape)) return [];
  return [src, src.toReversed()].map(([a, b]) => [a, b]);
}

/** The one element that a tensor repeats, if there is just one. */
function scalarOf(x: UOp): UOp | undefined {
  const base = viewed(x);
  return longAxes(base).length === 0 ? base.reshape([]) : undefined;
}

/** Scores, taken apart. */
interface Scores {
  readonly products: UOp;
  readonly scale: UOp;
  readonly mask?: UOp;
  /** Set if the mask is true where a key is hidden. */
  readonly isInverted?: boolean;
  readonly hiddenScore?: number;
}

function scaledProducts(scores: UOp): Scores | undefined {
  const node = unreshaped(scores);
  if (factorsOf(node).length > 0) return { products: node, scale: UOp.const(node.dtype, 1) };
  if (node.op !== "MUL" && node.op !== "DIV") return undefined;
  for (const [x, by] of node.op === "MUL" ? [node.src, node.src.toReversed()] : [node.src]) {
    const [products, factor] = [unreshaped(x), scalarOf(by)];
    if (!factor || factorsOf(products).length === 0) continue;
    return { products, scale: node.op === "MUL" ? factor : UOp.const(node.dtype, 1).div(factor) };
  }
  return undefined;
}

function maskedScores(scores: UOp): Scores | undefined {
  const { op, src } = unreshaped(scores);
  if (op !== "ADD" && op !== "WHERE") return scaledProducts(scores);
  const arms = src.slice(-2);
  for (const [i, arm] of arms.entries()) {
    const [found, other] = [scaledProducts(arm), arms[1 - i]];
    if (found && op === "ADD") return { ...found, mask: other };
    const fill = scalarOf(other)?.value;
    if (found && fill !== undefined) return { ...found, mask: src[0], isInverted: i === 1, hiddenScore: Number(fill) };
  }
  return undefined;
}

/** A mask that broadcasts to scores of some shape, and is no larger than it need be. */
function maskFor(shape: Shape, { mask, isInverted }: Scores): UOp[] {
  if (!mask) return [];
  const axes = longAxes(mask);
  const repeats = mask.op === "EXPAND" && sameArg(sizesOf(mask, axes), shape);
  const own = repeats ? mask.src[0].reshape(sizesOf(mask.src[0], axes)) : mask.reshape(axes.length > 0 ? shape : []);
  return [isInverted ? own.not() : own];
}

function attentionFor(root: UOp<"REDUCE">, [ofWeights, ofValues]: [UOp, UOp], around: Surroundings): UOp | undefined {
  const { base, axes } = beneathViews(ofWeights);
  const softmax = unreshaped(base);
  if (!softmax.is("COMPOSITE") || softmax.arg.kind !== "softmax" || softmax.arg.isLog) return undefined;
  const [rows, keys] = axes.slice(-2);
  const [batch, matrix] = [axes.slice(0, -2), sizesOf(ofWeights, axes.slice(-2))];
  const [columns, ...others] = longAxes(ofWeights).filter((axis) => !axes.includes(axis));
  if (keys !== root.arg.axes[0] || columns === undefined || others.length > 0) return undefined;
  const scores = maskedScores(softmax.src[0]);
  // Between the products the elements keep their order, so only the batch may be regrouped.
  const isAlike = (x: UOp): boolean => sameArg(sizesOf(x, longAxes(x).slice(-2)), matrix);
  if (!scores || ![softmax, scores.products].every(isAlike)) return undefined;
  if (!sameArg(softmax.arg.axes, longAxes(softmax).slice(-1))) return undefined;

  const { products } = scores;
  const value = matricesOf(ofValues, batch, [keys, columns], rows);
  const own = longAxes(products);
  const [ownBatch, [ownRows, ownKeys]] = [own.slice(0, -2), own.slice(-2)];
  const depth = products.is("REDUCE") ? products.arg.axes[0] : 0;
  const batchShape = sizesOf(ofWeights, batch);
  for (const factors of factorsOf(products)) {
    const query = matricesOf(factors[0], ownBatch, [ownRows, depth], ownKeys);
    const key = matricesOf(factors[1], ownBatch, [ownKeys, depth], ownRows);
    if (!query || !key || !value) continue;
    if (!around.isPrivate(root, [...factors, ofValues, ...(scores.mask ? [scores.mask] : [])])) return undefined;
    const operands = [query, key].map((x) => x.reshape([...batchShape, ...x.shape.slice(-2)]));
    const mask = maskFor([...batchShape, ...matrix], scores);
    const result = UOp.of("COMPOSITE", root.dtype, [...operands, value, scores.scale, ...mask], {
      kind: "attention",
      result: 0,
      causal: undefined,
      zeroesBlind: false,
      hiddenScore: scores.hiddenScore,
    });
    const placed = [...batch, rows, columns];
    const order = placed.toSorted((a, b) => a - b).map((axis) => placed.indexOf(axis));
    return result.permute(order).reshape(root.shape);
  }
  return undefined;
}

/** The rule that names an attention, unless something else needs its scores or its weights too. */
export const writtenAttentionRules = (): Rule<Surroundings>[] => [
  rule(
    "attention",
    UPat.op("REDUCE", { name: "root", src: [UPat.op("MUL")] }),
    ({ root }, around: Surroundings) => {
      if (root.dtype !== dtypes.float32 && root.dtype !== dtypes.float64) return undefined;
      return factorsOf(root).flatMap((factors) => attentionFor(root, factors, around) ?? [])[0];
    },
    { tolerance: 1e-4 },
  ),
];
