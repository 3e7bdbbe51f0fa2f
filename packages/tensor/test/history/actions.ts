// What a program does with tensors between reads, inside a jitted function or outside. Each action is given a writer,
// and gives the new variables that later actions may use.
import { Unsuitable } from "./elements.ts";
import { failing, indexCopyArguments, like, scatterArguments } from "./expressions.ts";
import { DEVICES } from "./statements.ts";

export function create(w) {
  const shape = w.shape();
  const device = w.existing()?.device ?? DEVICES[0];
  const ways = [
    () => w.data(shape, device),
    () => w.data(shape, device),
    () => w.call("full", shape, w.number(), { device, dtype: "float32" }),
    () => w.call("arange", shape[0], { device, dtype: "float32" }),
  ];
  return w.pick(ways)();
}

/** A tensor that collects a gradient. */
export const createLeaf = (w) => w.data(w.shape(), w.existing()?.device ?? DEVICES[0], { requiresGrad: true });

/** The action that applies one of the expressions. */
export const compute = (expressions) => (w) => w.pick(expressions)(w, w.operand());

/** The action that changes a tensor, or a new clone of one, which shares its memory until then. */
const updating = (change) => (w) => {
  const x = w.operand();
  // Whether an argument is a view is not in a jitted function's signature, so its body must not depend on that.
  const target = w.below(3) === 0 || (x.cell.isView && !w.isJitted) ? w.call("clone", x) : x;
  change(w, target);
  return [...new Set([x, target])].filter((variable) => !w.pool.includes(variable));
};

function axisOf(w, x) {
  if (x.shape.length === 0) throw new Unsuitable("it has no axis to scatter along");
  return w.below(x.shape.length);
}

export const update = updating((w, x) => w.update(w.pick(["add_", "sub_", "mul_", "copy_"]), x, like(w, x)));

export const scatter = updating((w, x) => {
  if (w.below(3) === 0) w.update("indexCopy_", x, ...indexCopyArguments(w, x, axisOf(w, x)));
  else w.update("scatter_", x, ...scatterArguments(w, x, axisOf(w, x)));
});

export const failingUpdate = updating((w, x) => {
  if (w.below(3) > 0) {
    const failed = w.call("sum", w.pick(failing)(w, w.data([2], x.device)));
    w.update(w.pick(["add_", "copy_"]), x, failed);
  } else {
    const axis = axisOf(w, x);
    w.update("scatter_", x, ...scatterArguments(w, x, axis, x.shape[axis] + 1));
  }
});

/** A backward pass, from a loss that it gives. */
export function backward(w) {
  const x = w.existing(({ requiresGrad }) => requiresGrad);
  if (!x) return [];
  const loss = w.call("sum", w.call("mul", x, like(w, x)));
  w.call("backward", loss, { retainGraph: w.below(2) === 1 });
  return loss;
}

/** Gives a copy of a leaf's gradient, or takes a step against it; and perhaps clears it. */
export function useGradient(w) {
  const leaf = w.existing(({ cell }) => cell.isLeaf);
  if (!leaf) return [];
  if (!leaf.cell.grad) throw new Unsuitable("it has no gradient yet");
  const grad = w.call("grad", leaf);
  const copy = w.below(2) ? w.call("clone", grad) : w.update("sub_", leaf, grad);
  if (w.below(2)) w.call("clearGrad", leaf);
  return copy;
}

/** A whole training step, on the newest tensor that a gradient can flow from. */
export const train = (w) => [backward(w), useGradient(w) ?? []].flat();
