// Operators of classical machine learning. Trees and n-grams are all branches, so the host reads their input.
import { dtypes } from "@weft/dtype";
import { ShapeError, type Tensor, tensor, where } from "@weft/tensor";
import { upTo } from "@weft/tensor/internal";
import { Constant } from "../constant.js";
import { OnnxError } from "../errors.js";
import type { Call, Table } from "../run/call.js";
import { indicesInto, take } from "./indexing.js";

function tfIdf(n: Call): Constant {
  const { shape, numbers: items } = n.read(0);
  const [pool, starts, columns] = ["pool_int64s", "ngram_counts", "ngram_indexes"].map((name) => n.numbers(name));
  const grams = starts.flatMap((start, i) =>
    upTo(((starts[i + 1] ?? pool.length) - start) / (i + 1)).map((k) =>
      String(pool.slice(start + k * (i + 1), start + (k + 1) * (i + 1))),
    ),
  );
  const columnOf = new Map(grams.map((gram, i) => [gram, columns[i]]));
  const [rows, length] = shape.length > 1 ? shape : [1, items.length];
  const width = columns.reduce((most, column) => Math.max(most, column + 1), 0);
  const counts = new Float32Array(rows * width);
  for (let size = n.number("min_gram_length"); size <= Math.min(n.number("max_gram_length"), length); size++) {
    for (let step = 1; step <= Math.min(size === 1 ? 1 : n.number("max_skip_count") + 1, length); step++) {
      for (let at = 0; at < items.length; at++) {
        if ((at % length) + (size - 1) * step >= length) continue;
        const column = columnOf.get(String(upTo(size).map((k) => items[at + k * step])));
        if (column !== undefined) counts[Math.floor(at / length) * width + column]++;
      }
    }
  }
  const weights = n.numbers("weights", []);
  const weigh = n.choose<(count: number, weight: number) => number>("mode", undefined, {
    TF: (count) => count,
    IDF: (count, weight) => Math.min(count, 1) * weight,
    TFIDF: (count, weight) => count * weight,
  });
  return new Constant(
    dtypes.float32,
    shape.with(-1, width),
    counts.map((count, i) => weigh(count, weights[i % width] ?? 1)),
  );
}

// By the codes of "nodes_modes". The one after these is membership of a set.
const tests: readonly ((x: number, split: number) => boolean)[] = [
  (x, split) => x <= split,
  (x, split) => x < split,
  (x, split) => x >= split,
  (x, split) => x > split,
  (x, split) => x === split,
  (x, split) => x !== split,
];

/** Finds the leaf that a row of features reaches from a root. */
function leafFinder(n: Call): (root: number, feature: (index: number) => number) => number {
  const [modes, splits] = ["nodes_modes", "nodes_splits"].map((name) => n.constant(name).numbers);
  const [features, missingIsTrue] = [n.numbers("nodes_featureids"), n.numbers("nodes_missing_value_tracks_true", [])];
  const sides = ["false", "true"].map((side) => [n.numbers(`nodes_${side}nodeids`), n.numbers(`nodes_${side}leafs`)]);
  const members = n.has("membership_values") ? n.constant("membership_values").numbers : [];
  let next = 0;
  const sets = modes.map((mode) => {
    const set = new Set<number>();
    if (mode === tests.length)
      for (let member = members[next++]; member >= -Infinity; member = members[next++]) set.add(member);
    return set;
  });
  return (root, feature) => {
    for (let [node, depth] = [root, 0]; depth < modes.length && node < modes.length; depth++) {
      const x = feature(features[node]);
      const holds = Number.isNaN(x)
        ? missingIsTrue[node] === 1
        : (tests[modes[node]]?.(x, splits[node]) ?? sets[node].has(x));
      const [targets, isLeaf] = sides[Number(holds)];
      if (isLeaf[node]) return targets[node];
      node = targets[node];
    }
    throw new OnnxError("a tree has a cycle, or a branch to nowhere");
  };
}

function treeEnsemble(n: Call): Tensor {
  const { shape, dtype, numbers: x } = n.read(0);
  if (shape.length !== 2) throw new ShapeError("the input must be [rows, features]");
  const [roots, targets, weights] = [
    n.numbers("tree_roots"),
    n.numbers("leaf_targetids"),
    n.constant("leaf_weights").numbers,
  ];
  const [leafOf, width, aggregate] = [leafFinder(n), n.number("n_targets"), n.number("aggregate_function", 1)];
  const combine = [undefined, undefined, Math.min, Math.max][aggregate] ?? ((a: number, b: number) => a + b);
  const totals = upTo(shape[0]).flatMap((row) => {
    const found = new Map<number, number>();
    for (const root of roots) {
      const leaf = leafOf(root, (index) => x[row * shape[1] + index]);
      const earlier = found.get(targets[leaf]);
      found.set(targets[leaf], earlier === undefined ? weights[leaf] : combine(earlier, weights[leaf]));
    }
    return upTo(width).map((target) => (found.get(target) ?? 0) / (aggregate === 0 ? roots.length : 1));
  });
  const scores = tensor(totals, { shape: [shape[0], width], dtype, device: n.device });
  const transforms = [
    () => scores,
    () => scores.softmax(1),
    () => scores.sigmoid(),
    () => where(scores.eq(0), -Infinity, scores).softmax(1).nanToNum(),
  ];
  const transform = transforms.at(n.number("post_transform", 0));
  if (!transform) throw new OnnxError("weft lacks the post_transform PROBIT");
  return transform();
}

/** The operators of `ai.onnx.ml` that weft has, and n-grams of integers. */
export const mlOperators: Table = {
  TfIdfVectorizer: tfIdf,
  "ai.onnx.ml.ArrayFeatureExtractor"(n) {
    const x = n.peek(0).shape.length === 1 ? n.input(0).unsqueeze(0) : n.input(0);
    const axis = x.shape.length - 1;
    return take(x, axis, indicesInto(n, 1, x.shape[axis]).flatten());
  },
  "ai.onnx.ml.Binarizer": (n) => n.input(0).gt(n.number("threshold", 0)).to(n.peek(0).dtype),
  "ai.onnx.ml.Scaler"(n) {
    const [offset, scale] = [n.numbers("offset", [0]), n.numbers("scale", [1])].map((list) =>
      tensor(list, { device: n.device }),
    );
    return n.input(0).to("float32").sub(offset).mul(scale);
  },
  "ai.onnx.ml.TreeEnsemble": treeEnsemble,
};
