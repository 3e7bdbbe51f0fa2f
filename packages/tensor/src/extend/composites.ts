// Composite nodes, for authors outside this package.
import type { DType } from "@weft/dtype";
import { ShapeError, UOp, verify } from "@weft/uop";
import { bodyOf } from "@weft/uop/internal";
import { isTensor } from "../cell.js";
import { RecentMap } from "../device/recent.js";
import { graphShape } from "../dim/shape.js";
import { show } from "../ops/arguments.js";
import { compositeResults, constant, deviceOf, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";

type Composite = UOp<"COMPOSITE">["arg"];

type Operands = readonly [Tensor, ...(Tensor | number)[]];

const isSeveral = (given: Composite | readonly Composite[]): given is readonly Composite[] => Array.isArray(given);

const USES_KEPT = 1024;

/** The dtype of the result, for each use of a composite that has been found sound. */
const soundUses = /* @__PURE__ */ new RecentMap<string, DType>(USES_KEPT);

function checkedType(composite: Composite, operands: readonly Tensor[]): DType {
  const standIns = operands.map(({ dtype, sizes }, i) => UOp.input(`operand${i}`, graphShape(sizes), dtype));
  try {
    const { dtype } = bodyOf(UOp.of("COMPOSITE", operands[0].dtype, standIns, composite));
    verify(UOp.of("COMPOSITE", dtype, standIns, composite));
    return dtype;
  } catch (cause) {
    throw new ShapeError(`compositeOp: ${show(composite)} does not suit ${operands.join(", ")}: ${cause}`, { cause });
  }
}

/**
 * One node that names a whole operation, such as `{ kind: "gelu", isTanh: false }`, so that tensor rules can match it. A
 * number among the operands takes the first one's dtype. It records no gradient, so call it in the forward half of an
 * `operation`. Dynamic sizes that must agree are the caller's to check, with `requireShape`.
 */
export function compositeOp(composite: Composite, operands: Operands): Tensor;
/** The same for a kind with several results, with a composite for each. They are computed together. */
export function compositeOp(composites: readonly Composite[], operands: Operands): Tensor[];
export function compositeOp(given: Composite | readonly Composite[], operands: Operands): Tensor | Tensor[] {
  if (!Array.isArray(operands) || !isTensor(operands[0], "compositeOp")) {
    throw new TypeError(`compositeOp: expected an array that begins with a tensor, but got ${show(operands)}`);
  }
  const [{ device, dtype }] = operands;
  const sources = operands.map((operand) => (typeof operand === "number" ? constant(device, dtype, operand) : operand));
  deviceOf("compositeOp", sources);
  const signature = `${sources.map(({ dtype, sizes }) => `${dtype.name}[${sizes}]`)}`;
  const typeOf = (composite: Composite): DType => {
    const key = `${JSON.stringify(composite)} ${signature}`;
    const result = soundUses.get(key) ?? checkedType(composite, sources);
    soundUses.set(key, result);
    return result;
  };
  if (!isSeveral(given)) return primitive("COMPOSITE", typeOf(given), sources, given);
  return compositeResults(
    sources,
    given.map((arg) => ({ dtype: typeOf(arg), arg })),
  );
}
