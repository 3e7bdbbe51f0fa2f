// What the host can tell of a tensor without asking its device. An importer needs that for the tensors that a model
// uses as shapes, axes and conditions. They are built with the usual ops, and their function is then evaluated.

import { fromStorage, type HostArray, type Scalar } from "@weft/dtype";
import { evaluate } from "@weft/uop";
import { elementsOf, postorder } from "@weft/uop/internal";
import { heldBy } from "../cell.js";
import type { Dim } from "../dim/dim.js";
import { areFixed, isDynamic } from "../dim/shape.js";
import { graphOf } from "../lazy/graph.js";
import { isInput, upstream, writeRecipe } from "../lazy/recipe.js";
import { isOperation, type Value } from "../lazy/value.js";
import { tensorFromStorage } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { evaluateWithSizes } from "./size-elements.js";

const contents = /* @__PURE__ */ new WeakMap<Value, HostArray>();

/** As `tensorFromStorage`, but the host keeps `data` for `knownElements`, so the caller must never change it. */
export function knownTensor(name: string, data: HostArray, like: Pick<Tensor, "device" | "dtype" | "shape">): Tensor {
  const tensor = tensorFromStorage(name, data, like);
  contents.set(heldBy(tensor, name), data);
  return tensor;
}

/** Whether the host could work out a value, given its sources. */
function isKnowable(value: Value): boolean {
  const { origin, shape } = value;
  if (isDynamic(shape)) return false;
  if (!origin || isInput(value)) return contents.has(value) || (!!value.storage && elementsOf(shape) === 0);
  // An OUTPUT is that of a kernel or a loop, whose cost does not show in its size.
  return isOperation(origin)
    ? origin.op !== "OUTPUT"
    : origin.op === "SIZE" || origin.op === "CHECK" || origin.op === "TRUST";
}

/** All that is upstream of a value, if the host can work that out and it has at most `limit` elements in all. */
function knowableUpstream(root: Value, limit: number): Value[] | undefined {
  let left = limit;
  const values = postorder([root], (value) => {
    left -= isKnowable(value) ? Math.max(elementsOf(value.shape), 1) : Infinity;
    return left >= 0 && !isInput(value) ? value.sources : [];
  });
  return left >= 0 ? values : undefined;
}

/** Whether `knownElements` could work a value out within a limit. */
export const isKnown = (value: Value, limit: number): boolean => !!knowableUpstream(value, limit);

/**
 * The elements of a tensor that follows from numbers, sizes and `knownTensor`s alone, worked out with no kernel and no
 * waiting, inside `jit` too. It is undefined for any other tensor, for one that fails a check, and where the tensor and
 * all that it comes from have over `limit` elements together. An element that is arithmetic on dynamic sizes is a Dim,
 * and where one depends on how such sizes compare, a jitted function is traced again when they compare otherwise.
 */
export function knownElements(tensor: Tensor, limit: number): readonly (Scalar | Dim)[] | undefined {
  const root = heldBy(tensor, "knownElements");
  if (areFixed(root.sizes) && root.sizes.includes(0)) return [];
  const values = knowableUpstream(root, limit);
  if (!values) return undefined;
  const { recipe, inputs } = writeRecipe(values, [root]);
  const { graph } = graphOf(recipe);
  const bindings: Record<string, ArrayLike<Scalar>> = {};
  for (const [i, node] of graph.inputs.entries()) {
    const data = contents.get(inputs[i]);
    if (node.is("INPUT")) bindings[node.arg.name] = data ? fromStorage(node.dtype, data) : [];
  }
  const [elements, ...reports] = graph.outputs.map((output) =>
    root.traced ? evaluateWithSizes(output, bindings) : [evaluate(output, bindings)].flat(),
  );
  return reports.every((report) => report && !report[0]) ? elements : undefined;
}

/** The least and the greatest element of an integer tensor, where the host knows them, as it does after an upload. */
export const knownRange = (tensor: Tensor): readonly [number, number] | undefined =>
  heldBy(tensor, "knownRange").extremes;

/** Those of the candidates from which a lazy tensor is to be computed. */
export function sourcesAmong(tensor: Tensor, candidates: readonly Tensor[]): Tensor[] {
  const beneath = new Set(upstream([heldBy(tensor, "sourcesAmong")]));
  return candidates.filter((candidate) => beneath.has(heldBy(candidate, "sourcesAmong")));
}
