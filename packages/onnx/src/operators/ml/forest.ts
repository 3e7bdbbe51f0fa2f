// Decision trees as flat arrays, from either of the two ways that ONNX lists them.
import { OnnxError } from "../../errors.js";
import type { Call } from "../../run/call.js";
import { eitherOf } from "./scores.js";

/** The tests of a branch, in the order of the codes that `TreeEnsemble` has for them. */
export const MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER"] as const;

/** Trees, whose branches are numbered from 0. A link is a branch's number, or the complement (`~`) of a leaf's. */
export interface Forest {
  readonly roots: Int32Array;
  readonly modes: Uint8Array;
  readonly features: Int32Array;
  readonly splits: Float64Array;
  /** The values for which each branch of the mode MEMBER holds. */
  readonly members: ReadonlyMap<number, ReadonlySet<number>>;
  /** 1 where NaN takes the true side. */
  readonly missingIsTrue: Uint8Array;
  /** Two for each branch: the false side, and the true one. */
  readonly links: Int32Array;
  /** Where each leaf's votes start, and after the last one where they end. */
  readonly voteStarts: Int32Array;
  readonly targets: Int32Array;
  readonly weights: Float64Array;
}

/** Throws unless the lists, by their attributes' names, have one length. */
function assertParallel(lists: Readonly<Record<string, ArrayLike<unknown>>>): void {
  const [[first, { length }], ...others] = Object.entries(lists);
  const odd = others.find(([, list]) => list.length !== length);
  if (odd) throw new OnnxError(`"${odd[0]}" has ${odd[1].length} entries, but "${first}" has ${length}`);
}

function missingIsTrue(n: Call, count: number): Uint8Array {
  const given = n.numbers("nodes_missing_value_tracks_true", []);
  return given.length > 0 ? Uint8Array.from(given, (flag) => Number(flag !== 0)) : new Uint8Array(count);
}

/** The trees of a `TreeEnsemble`, which lists branches and leaves apart. */
export function indexedForest(n: Call): Forest {
  const [modes, splits, weights] = ["nodes_modes", "nodes_splits", "leaf_weights"].map(
    (name) => n.constant(name).numbers,
  );
  const [features, targets, roots] = ["nodes_featureids", "leaf_targetids", "tree_roots"].map((name) =>
    n.numbers(name),
  );
  const missing = missingIsTrue(n, modes.length);
  assertParallel({
    nodes_modes: modes,
    nodes_splits: splits,
    nodes_featureids: features,
    nodes_missing_value_tracks_true: missing,
  });
  assertParallel({ leaf_weights: weights, leaf_targetids: targets });
  if (modes.some((mode) => !MODES[mode])) throw new OnnxError(`a node's mode is not from 0 to ${MODES.length - 1}`);
  function linkTo(id: number, isLeaf: boolean): number {
    if (id >= 0 && id < (isLeaf ? targets : modes).length) return isLeaf ? ~id : id;
    throw new OnnxError(`a tree leads to the ${isLeaf ? "leaf" : "node"} ${id}, which it lacks`);
  }
  const links = new Int32Array(2 * modes.length);
  for (const [side, name] of ["false", "true"].entries()) {
    const [ids, areLeaves] = [n.numbers(`nodes_${name}nodeids`), n.numbers(`nodes_${name}leafs`)];
    for (const branch of modes.keys()) links[2 * branch + side] = linkTo(ids[branch], areLeaves[branch] !== 0);
  }
  // The sets follow one another, each ended by NaN.
  const values = n.has("membership_values") ? n.constant("membership_values").numbers : [];
  const members = new Map<number, Set<number>>();
  let next = 0;
  for (const [branch, mode] of modes.entries()) {
    if (MODES[mode] !== "MEMBER") continue;
    const set = new Set<number>();
    for (let value = values[next++]; value >= -Infinity; value = values[next++]) set.add(value);
    members.set(branch, set);
  }
  return {
    roots: Int32Array.from(roots, (root) => linkTo(root, false)),
    modes: Uint8Array.from(modes),
    features: Int32Array.from(features),
    splits: Float64Array.from(splits),
    members,
    missingIsTrue: missing,
    links,
    voteStarts: Int32Array.from({ length: targets.length + 1 }, (_, leaf) => leaf),
    targets: Int32Array.from(targets),
    weights: Float64Array.from(weights),
  };
}

/** Finds a node's position in the lists from its tree's id and its own. */
function nodeFinder(trees: readonly number[], ids: readonly number[]): (tree: number, id: number) => number {
  const positions = new Map<number, number[]>();
  for (const [position, tree] of trees.entries()) {
    const own = positions.get(tree) ?? [];
    if (own[ids[position]] !== undefined) throw new OnnxError(`the tree ${tree} has the node ${ids[position]} twice`);
    own[ids[position]] = position;
    positions.set(tree, own);
  }
  return (tree, id) => {
    const position = positions.get(tree)?.[id];
    if (position === undefined) throw new OnnxError(`the tree ${tree} has no node ${id}`);
    return position;
  };
}

type Votes = Pick<Forest, "voteStarts" | "targets" | "weights">;

/** The votes whose attributes have a prefix, sorted by their leaves' positions among `count` nodes. */
function votesOf(n: Call, prefix: string, count: number, find: (tree: number, id: number) => number): Votes {
  const [trees, ids, given] = ["treeids", "nodeids", "ids"].map((name) => n.numbers(`${prefix}_${name}`));
  const { elements } = eitherOf(n, `${prefix}_weights_as_tensor`, `${prefix}_weights`);
  assertParallel({
    [`${prefix}_treeids`]: trees,
    [`${prefix}_nodeids`]: ids,
    [`${prefix}_ids`]: given,
    [`${prefix}_weights`]: elements,
  });
  const leaves = Int32Array.from(trees, (tree, vote) => find(tree, ids[vote]));
  const voteStarts = new Int32Array(count + 1);
  for (const leaf of leaves) voteStarts[leaf + 1]++;
  for (let leaf = 0; leaf < count; leaf++) voteStarts[leaf + 1] += voteStarts[leaf];
  const [free, targets, weights] = [voteStarts.slice(), new Int32Array(leaves.length), new Float64Array(leaves.length)];
  for (const [vote, leaf] of leaves.entries()) {
    const place = free[leaf]++;
    targets[place] = given[vote];
    weights[place] = Number(elements[vote]);
  }
  return { voteStarts, targets, weights };
}

/** The trees of the regressor or the classifier, which list all nodes together and name them by ids. */
export function namedForest(n: Call, prefix: "target" | "class"): Forest {
  const [trees, ids, features, ...sides] = ["treeids", "nodeids", "featureids", "falsenodeids", "truenodeids"].map(
    (name) => n.numbers(`nodes_${name}`),
  );
  const [names, splits] = [n.strings("nodes_modes"), eitherOf(n, "nodes_values_as_tensor", "nodes_values").numbers];
  const missing = missingIsTrue(n, trees.length);
  assertParallel({
    nodes_treeids: trees,
    nodes_nodeids: ids,
    nodes_featureids: features,
    nodes_modes: names,
    nodes_values: splits,
    nodes_missing_value_tracks_true: missing,
  });
  const codes = new Map(MODES.slice(0, -1).map((mode, code) => [`BRANCH_${mode}`, code]));
  const find = nodeFinder(trees, ids);
  const linkTo = (position: number): number => (names[position] === "LEAF" ? ~position : position);
  const [modes, isChild, links] = [
    new Uint8Array(trees.length),
    new Uint8Array(trees.length),
    new Int32Array(2 * trees.length),
  ];
  for (const [position, name] of names.entries()) {
    if (name === "LEAF") continue;
    const code = codes.get(name);
    if (code === undefined)
      throw new OnnxError(
        `a node's mode is ${JSON.stringify(name)}, not LEAF or one of ${[...codes.keys()].join(", ")}`,
      );
    modes[position] = code;
    for (const side of [0, 1]) {
      const child = find(trees[position], sides[side][position]);
      links[2 * position + side] = linkTo(child);
      isChild[child] = 1;
    }
  }
  // A tree's root is the first of its nodes, or if the lists are in another order the one with the id 0.
  const roots = new Map<number, number>();
  for (const [position, tree] of trees.entries()) {
    if (!roots.has(tree)) roots.set(tree, linkTo(isChild[position] ? find(tree, 0) : position));
  }
  return {
    roots: Int32Array.from(roots.values()),
    modes,
    // A leaf's feature means nothing, and may be any number.
    features: Int32Array.from(features, (feature, position) => (names[position] === "LEAF" ? 0 : feature)),
    splits: Float64Array.from(splits),
    members: new Map(),
    missingIsTrue: missing,
    links,
    ...votesOf(n, prefix, trees.length, find),
  };
}
