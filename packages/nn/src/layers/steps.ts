// Takes a sequence apart into its steps, and joins steps into a sequence, at a cost that is linear in its length.
// Slices would not do: each offset is a kernel of its own, and each slice's gradient is as large as the whole sequence.
import { indexCopy, type Tensor, tensor, zeros } from "@weft/tensor";
import { operation } from "@weft/tensor/extend";
import { upTo } from "../shapes.js";

/** A time as data, so that all steps share their kernels. */
const at = (time: number, { device }: Tensor): Tensor => tensor(Int32Array.of(time), { device });

/** Each step of a sequence of shape [time, ...]. */
export function splitSteps(sequence: Tensor): Tensor[] {
  const { device, dtype, shape } = sequence;
  const times = upTo(shape[0]);
  const like = { dtype, device };
  // An op has one result, so the steps hang on a token. A backward pass reaches that after all of them, and it then
  // joins the gradients that they have left here.
  const left = new Map<number, Tensor>();
  const token = operation(
    "splitSteps",
    [sequence],
    () => zeros([], like),
    () => {
      const steps = times.map((time) => left.get(time) ?? zeros(shape.slice(1), like));
      left.clear();
      return [joinSteps(steps)];
    },
  );
  return times.map((time) =>
    operation(
      "splitSteps",
      [token],
      () => sequence.indexSelect(0, at(time, sequence)).squeeze(0),
      (g) => {
        left.set(time, g);
        return [zeros([], like)];
      },
    ),
  );
}

/** The sequence that has these steps. */
export function joinSteps(steps: readonly Tensor[]): Tensor {
  const [{ device, dtype, shape }] = steps;
  const forward = (): Tensor =>
    steps.reduce(
      (sequence, step, time) => indexCopy(sequence, 0, at(time, step), step.unsqueeze(0)),
      zeros([steps.length, ...shape], { dtype, device }),
    );
  return operation("joinSteps", steps, forward, splitSteps);
}
