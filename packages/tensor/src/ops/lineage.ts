// Which leaves a tensor was computed from, so that a module can tell a result that it keeps from a lost parameter.
import { postorder } from "@weft/uop/internal";
import type { GradNode } from "../autograd/tape.js";
import { type Cell, cellOf } from "../cell.js";
import type { Tensor } from "../tensor.js";

// A backward pass cuts the tape. What came from one leaf alone, as a scaled initial value does, still knows that leaf.
const soleLeaves = /* @__PURE__ */ new WeakMap<GradNode, WeakRef<Cell>>();

/** Notes the leaf beneath a node that has just been recorded, if it has only one way down. */
export function noteLineage(node: GradNode): void {
  if (node.kind === "leaf") return;
  const inputs = node.inputs.filter((input) => !!input);
  if (inputs.length !== 1) return;
  const leaf = inputs[0].kind === "leaf" ? new WeakRef(inputs[0].cell) : soleLeaves.get(inputs[0]);
  if (leaf) soleLeaves.set(node, leaf);
}

/** Whether the tensor is not computed from others that require a gradient, so that an optimizer can update it. */
export const isLeaf = (x: Tensor, caller: string): boolean => cellOf(x, caller).node?.kind !== "operation";

/** Whether the tensor is a leaf that requires a gradient. One that cannot be used, since it is disposed, is not. */
export const collectsGradient = (x: Tensor): boolean => x.cell.value !== undefined && x.cell.node?.kind === "leaf";

/** Whether the gradient of `x` would reach no leaf but the given ones, as far as the tape still shows. */
export function comesOnlyFrom(x: Tensor, leaves: readonly Tensor[], caller: string): boolean {
  const { node: root } = cellOf(x, caller);
  const cells = new Set<Cell | undefined>(leaves.map((leaf) => cellOf(leaf, caller)));
  const tape = postorder(root ? [root] : [], (node) =>
    node.kind === "leaf" ? [] : node.inputs.filter((input) => !!input),
  );
  return tape.every((node) =>
    node.kind === "leaf" ? cells.has(node.cell) : !soleLeaves.has(node) || cells.has(soleLeaves.get(node)?.deref()),
  );
}
