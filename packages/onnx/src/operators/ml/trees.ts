// Ensembles of decision trees. They are all branches, so the host reads their input and walks each row down each tree.
import { type DType, dtypes } from "@weft/dtype";
import { ShapeError, type Tensor, tensor } from "@weft/tensor";
import { OnnxError } from "../../errors.js";
import type { Node } from "../../graph.js";
import type { Call, Table } from "../../run/call.js";
import { type Forest, indexedForest, namedForest } from "./forest.js";
import {
  bothClasses,
  classesOf,
  eitherOf,
  labelsAt,
  matrixShape,
  postTransforms,
  takesMargins,
  transformed,
} from "./scores.js";

/** A forest, with what each run would otherwise have to find out again. */
interface Ensemble extends Forest {
  /** How many features a row needs. */
  readonly width: number;
  /** The distinct targets that its leaves vote for. */
  readonly voted: readonly number[];
  readonly hasNegativeWeight: boolean;
}

const ensembles = /* @__PURE__ */ new WeakMap<Node, Ensemble>();

/** The node's trees, which are read once. */
function ensembleOf(n: Call, read: (n: Call) => Forest): Ensemble {
  const known = ensembles.get(n.node);
  if (known) return known;
  const forest = read(n);
  if (forest.features.some((feature) => feature < 0)) throw new OnnxError("a node's feature is negative");
  const ensemble = {
    ...forest,
    width: forest.features.reduce((most, feature) => Math.max(most, feature + 1), 0),
    voted: [...new Set(forest.targets)],
    hasNegativeWeight: forest.weights.some((weight) => weight < 0),
  };
  ensembles.set(n.node, ensemble);
  return ensemble;
}

/** Whether a feature's value takes a branch's true side. The cases are positions in `MODES`. */
function holds(forest: Forest, branch: number, x: number): boolean {
  if (Number.isNaN(x)) return forest.missingIsTrue[branch] === 1;
  const split = forest.splits[branch];
  switch (forest.modes[branch]) {
    case 0:
      return x <= split;
    case 1:
      return x < split;
    case 2:
      return x >= split;
    case 3:
      return x > split;
    case 4:
      return x === split;
    case 5:
      return x !== split;
    default:
      return forest.members.get(branch)?.has(x) ?? false;
  }
}

/** The leaf that the row which starts at `offset` reaches from a root. */
function leafOf(forest: Forest, root: number, x: Float64Array, offset: number): number {
  const { links, features } = forest;
  let link = root;
  for (let depth = 0; link >= 0; depth++) {
    if (depth > features.length) throw new OnnxError("a tree has a cycle");
    link = links[2 * link + (holds(forest, link, x[offset + features[link]]) ? 1 : 0)];
  }
  return ~link;
}

/** The ways to combine votes, in the order of the codes that `TreeEnsemble` has for them. */
const AGGREGATES = { AVERAGE: "mean", SUM: "sum", MIN: "min", MAX: "max" } as const;

type Aggregate = (typeof AGGREGATES)[keyof typeof AGGREGATES];

/** For each row, the combined votes for each of `count` targets, plus the node's base values. No vote counts as 0. */
function scoresOf(
  n: Call,
  ensemble: Ensemble,
  count: number,
  aggregate: Aggregate,
  dtype: DType = dtypes.float32,
): Tensor {
  const [, width] = matrixShape(n);
  const { roots, voteStarts, targets, weights } = ensemble;
  if (width < ensemble.width) throw new ShapeError(`the trees need ${ensemble.width} features, but a row has ${width}`);
  const stray = ensemble.voted.find((target) => target < 0 || target >= count);
  if (stray !== undefined) throw new OnnxError(`a leaf votes for the target ${stray}, but there are ${count}`);
  const bases = baseValuesOf(n);
  if (bases.length > 1 && bases.length !== count)
    throw new OnnxError(`it has ${bases.length} base values for ${count} targets`);
  const x = Float64Array.from<number | bigint>(n.read(0).elements, Number);
  const rows = Number(matrixShape(n)[0]);
  const pick = aggregate === "min" ? Math.min : aggregate === "max" ? Math.max : undefined;
  const [totals, hasVote] = [new Float64Array(rows * count), new Uint8Array(rows * count)];
  // One tree at a time, so that it stays in the cache.
  for (const root of roots) {
    for (let row = 0; row < rows; row++) {
      const leaf = leafOf(ensemble, root, x, row * width);
      for (let vote = voteStarts[leaf]; vote < voteStarts[leaf + 1]; vote++) {
        const at = row * count + targets[vote];
        totals[at] = pick && hasVote[at] ? pick(totals[at], weights[vote]) : totals[at] + weights[vote];
        hasVote[at] = 1;
      }
    }
  }
  const divisor = aggregate === "mean" ? roots.length : 1;
  const scores = totals.map((total, at) => total / divisor + (bases[at % count] ?? 0));
  return tensor(scores, { shape: [rows, count], dtype, device: n.device });
}

const baseValuesOf = (n: Call): readonly number[] =>
  n.has("base_values_as_tensor") || n.has("base_values")
    ? eitherOf(n, "base_values_as_tensor", "base_values").numbers
    : [];

/** The entry whose position an integer attribute holds. */
function coded<T>(n: Call, name: string, fallback: number, options: Readonly<Record<string, T>>): T {
  const [code, entries] = [n.number(name, fallback), Object.values(options)];
  if (code >= 0 && code < entries.length) return entries[code];
  throw new OnnxError(`the attribute "${name}" is ${code}, not from 0 to ${entries.length - 1}`);
}

function treeEnsemble(n: Call): Tensor {
  const [aggregate, transform] = [
    coded(n, "aggregate_function", 1, AGGREGATES),
    coded(n, "post_transform", 0, postTransforms),
  ];
  return transform(scoresOf(n, ensembleOf(n, indexedForest), n.number("n_targets"), aggregate, n.peek(0).dtype));
}

function regressor(n: Call): Tensor {
  const ensemble = ensembleOf(n, (call) => namedForest(call, "target"));
  const count = n.number("n_targets", Math.max(0, ...ensemble.voted) + 1);
  return transformed(n, scoresOf(n, ensemble, count, n.choose("aggregate_function", "SUM", AGGREGATES)));
}

function classifier(n: Call): Tensor[] {
  const ensemble = ensembleOf(n, (call) => namedForest(call, "class"));
  const [[classes], { voted, hasNegativeWeight }] = [classesOf(n).shape, ensemble];
  if (classes !== 2 || voted.length !== 1) {
    const scores = scoresOf(n, ensemble, classes, "sum");
    return [labelsAt(n, scores.argmax(1)), transformed(n, scores)];
  }
  // With two classes exporters score only the second, most often under the id 0: a random forest gives its
  // probability, and boosting its margin.
  const isProbability = !hasNegativeWeight && !takesMargins(n);
  const isOneColumn = voted[0] === 0 && baseValuesOf(n).length < 2;
  const scores = scoresOf(n, ensemble, isOneColumn ? 1 : 2, "sum");
  const labels = labelsAt(n, scores.slice(null, voted[0]).gt(isProbability ? 0.5 : 0));
  return [labels, transformed(n, isOneColumn ? bothClasses(scores, isProbability) : scores)];
}

/** The tree ensembles. */
export const treeOperators: Table = {
  "ai.onnx.ml.TreeEnsemble": treeEnsemble,
  "ai.onnx.ml.TreeEnsembleClassifier": classifier,
  "ai.onnx.ml.TreeEnsembleRegressor": regressor,
};
