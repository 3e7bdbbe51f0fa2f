// Small folds that are alike but for their length, as those of a model's batch norms are, share their kernels. Each is
// planned for vectors of any length, since compiling a kernel takes far longer than its one run.
import { type Shape, type TensorFunction, UOp } from "@weft/uop";
import { broadcast, elementsOf, isAlu, postorder } from "@weft/uop/internal";
import type { Plan } from "./plan.js";

const MOST_ELEMENTS = 4096;

/**
 * The function on flat vectors of the length `size`, if it is arithmetic on tensors that have `length` elements or just
 * one. Those of one become scalars.
 */
function onVectors(fn: TensorFunction, length: number, size: UOp): TensorFunction | undefined {
  const flat = new Map<UOp, UOp>();
  const flatOf = (node: UOp): UOp => flat.get(node) ?? node;
  const shapeFor = ({ shape }: UOp): Shape => (elementsOf(shape) === 1 ? [] : [size]);
  for (const node of postorder(fn.outputs, ({ src }) => src)) {
    if (node.op === "CONST") continue;
    if (elementsOf(node.shape) !== length && elementsOf(node.shape) !== 1) return undefined;
    if (node.is("INPUT")) flat.set(node, UOp.input(node.arg.name, shapeFor(node), node.dtype));
    else if (node.op === "RESHAPE" || node.op === "EXPAND") flat.set(node, flatOf(node.src[0]));
    else if (isAlu(node.op)) flat.set(node, node.withSources(node.src.map(flatOf)));
    else return undefined;
  }
  return {
    inputs: fn.inputs.map(flatOf),
    outputs: fn.outputs.map((output) => broadcast(flatOf(output), shapeFor(output))),
  };
}

/** The plan of a function of fixed sizes, with kernels that serve any length if it is arithmetic on short vectors. */
export function planForAnyLength(fn: TensorFunction, planOf: (fn: TensorFunction) => Plan): Plan {
  const length = Math.max(...fn.outputs.map(({ shape }) => Number(elementsOf(shape))));
  const size = UOp.variable("length", 2, MOST_ELEMENTS);
  const general = length >= 2 && length <= MOST_ELEMENTS ? onVectors(fn, length, size) : undefined;
  if (!general) return planOf(fn);
  const plan = planOf(general);
  const steps = plan.steps.map((step) => {
    const variables = Object.entries(step.variables).map(([own, given]) => [
      own,
      given === size.arg.name ? length : given,
    ]);
    return { ...step, variables: Object.fromEntries(variables) };
  });
  return {
    ...plan,
    buffers: plan.buffers.map((buffer) => (typeof buffer.length === "number" ? buffer : { ...buffer, length })),
    steps,
  };
}
