// Applies a rule to each element: everything that pointwise ops share, from promotion to the gradient's shape.

import { type DType, DTypeError, dtypes, isInteger, type Scalar } from "@weft/dtype";
import { usable } from "../dim/conditions.js";
import { Dim } from "../dim/dim.js";
import { TraceError } from "../errors.js";
import { constant, deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { narrowed } from "./integers.js";
import { broadcast, cast } from "./nodes.js";
import { broadcastShape, holds, isScalar, type Operand, requireHeld, workingType } from "./promotion.js";
import { composite, operation } from "./scope.js";
import { sumTo } from "./sums.js";

/** The gradient of one operand, at the result's shape, from the result's gradient, the operands and the result. */
export type PartialDerivative = (grad: Tensor, operands: readonly Tensor[], result: Tensor) => Tensor;

/** A pointwise op's value and derivative. */
export interface Pointwise {
  /** Computes the result, from operands of one dtype that have the result's shape or no dimensions. */
  readonly value: (...operands: Tensor[]) => Tensor;
  /** One for each operand that can have a gradient. */
  readonly partials?: readonly (PartialDerivative | undefined)[];
  /** Set where nothing is rounded, so that 16-bit floats need not be computed in float32. */
  readonly exact?: boolean;
  /** Set where the first operand is a condition, which stays bool. */
  readonly conditional?: boolean;
  /** Set where the low bits of an integer result need only those of the operands, as in a sum. */
  readonly wraps?: boolean;
}

/**
 * Applies a rule with a number that the integer dtype lacks. One that fits int32 wraps where it does in PyTorch, so that
 * -1 can be added to a uint8; for any other op the result must be the true one.
 */
function withWideNumber(name: string, rule: Pointwise, dtype: DType, operands: readonly Operand[]): Tensor | undefined {
  for (const operand of operands) {
    if (!(operand instanceof Dim)) continue;
    const refusal = (): Error =>
      new TraceError(`${name}: ${dtype} cannot hold the dynamic size ${operand}; cast the tensor with to()`);
    requireHeld(rule.wraps && dtype.bits < 64 ? dtypes.int32 : dtype, usable(name, operand), refusal);
  }
  const wide = operands.filter(
    (each): each is Scalar => (typeof each === "number" || typeof each === "bigint") && !holds(dtype, each),
  );
  if (wide.length === 0) return undefined;
  const refusal = (number: Scalar): string => `${name}: ${dtype} cannot hold ${number}; cast the tensor with to()`;
  const vast = wide.find((number) => !holds(dtypes.int32, number));
  if (vast !== undefined) throw new DTypeError(refusal(vast));
  if (rule.wraps) return undefined;
  if (dtype.bits === 64) throw new DTypeError(refusal(wide[0]));
  const wider = dtype.bits === 32 ? dtypes.int64 : dtypes.int32;
  return composite(() => narrowed(elementwise(name, rule, wider, operands), dtype, refusal(wide[0])));
}

/** Applies a rule to operands that broadcast together, after casting them to `dtype`. */
export function elementwise(name: string, rule: Pointwise, dtype: DType, operands: readonly Operand[]): Tensor {
  const tensors = operands.filter((operand): operand is Tensor => !isScalar(operand));
  if (tensors.length === 0) throw new TypeError(`${name}: expected a tensor, but got only ${operands.join(" and ")}`);
  const device = deviceOf(name, tensors);
  const shape = broadcastShape(
    name,
    tensors.map((tensor) => tensor.sizes),
  );
  const widened = isInteger(dtype) && withWideNumber(name, rule, dtype, operands);
  if (widened) return widened;
  const working = rule.exact ? dtype : workingType(dtype);
  const isCondition = (position: number): boolean => position === 0 && rule.conditional === true;

  function prepare(input: Tensor, position: number): Tensor {
    if (isCondition(position)) return input.shape.length === 0 ? input : broadcast(input, shape);
    // As in PyTorch, a scalar is not rounded to 16 bits first: a float16 tensor can be divided by 100,000.
    return input.shape.length === 0 ? cast(input, working) : broadcast(cast(cast(input, dtype), working), shape);
  }

  return composite(() => {
    const inputs = operands.map((operand) =>
      isScalar(operand) ? constant(device, working, operand instanceof Dim ? usable(name, operand) : operand) : operand,
    );
    const forward = (): Tensor => {
      const result = rule.value(...inputs.map(prepare));
      return result.dtype === working ? cast(result, dtype) : result;
    };
    return operation(name, inputs, forward, (grad, saved) => {
      const given = saved.inputs.map((input, position) => (isCondition(position) ? input : input.to(working)));
      return saved.inputs.map((input, position) => {
        const partial = saved.needs[position] ? rule.partials?.[position] : undefined;
        return (
          partial && sumTo(partial(grad.to(working), given, saved.output.to(working)), input.sizes).to(input.dtype)
        );
      });
    });
  });
}
