// Updates that a forward pass makes, such as a batch norm's to its running statistics, are part of a training step.
// They take effect at once, and a backward pass that fails takes them back.
import { type Cell, cellOf, wrap } from "../cell.js";
import type { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";
import { atomically, type Change } from "../update.js";
import { noGrad } from "./mode.js";
import { type GradNode, record } from "./tape.js";

/** Some tensors, and what they held after the update. What they held before is among the node's saved inputs. */
const updates = /* @__PURE__ */ new WeakMap<GradNode, readonly { cell: Cell; after: Value | undefined }[]>();

/**
 * For state that a forward pass updates, such as running statistics. `update` writes the tensors of `state` in place,
 * and this gives `result`. If a backward pass through that fails, the update is taken back.
 */
export function provisionally(result: Tensor, state: readonly Tensor[], update: () => void): Tensor {
  const cells = state.map((tensor) => cellOf(tensor, "forward"));
  const before = cells.map((cell) => ({ value: (cell.settledValue ?? cell.value).retain(), node: undefined }));
  try {
    noGrad(() => atomically(update));
    const { value, node } = cellOf(result, "forward");
    const passing = node && record("forward", [{ value, node }, ...before], value, (grad) => [grad]);
    if (!passing) return result;
    updates.set(
      passing,
      cells.map((cell) => ({ cell, after: cell.value })),
    );
    return wrap(value, passing);
  } finally {
    for (const { value } of before) value.release();
  }
}

/** For a backward pass through a tape, the changes that take back its provisional updates if the pass fails. */
export function provisionalChanges(tape: readonly GradNode[]): Change[] {
  const earliest = new Map<Cell, Value>();
  for (const node of tape.toReversed()) {
    if (node.kind === "leaf" || !node.saved) continue;
    for (const [i, { cell, after }] of updates.get(node)?.entries() ?? []) {
      // Not if something else has written the tensor since.
      if ((earliest.get(cell) ?? cell.value) === after) earliest.set(cell, node.saved.inputs[i + 1]);
    }
  }
  return [...earliest].map(([cell, before]) => ({ cell, kind: "state", before: before.retain() }));
}
