import { UOp } from "./uop.js";

/** A pure function of tensors. A size in it may be an expression of variables, which are given with the inputs. */
export interface TensorFunction {
  /** Every INPUT node that the outputs use, and perhaps others. */
  readonly inputs: readonly UOp[];
  readonly outputs: readonly UOp[];
}

/** The function with its outputs replaced by what `map` makes of them, which it is given as one SINK. */
export function mapOutputs<Fn extends TensorFunction>(fn: Fn, map: (sink: UOp) => UOp): Fn {
  return { ...fn, outputs: map(UOp.sink(fn.outputs)).src };
}
