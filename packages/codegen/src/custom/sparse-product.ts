// A kernel's statement that it computes a sparse product, which a target may leave to a library.
import { dtypes } from "@weft/dtype";
import type { SparseProduct } from "../program.js";
import { KernelBuffer } from "./memory.js";
import type { Tracer } from "./tracer.js";

const ROLES = ["pointers", "indices", "values", "perRow", "perColumn"] as const;

/** The buffers of a `SparseProduct`. */
export type SparseOperands = { readonly [Role in (typeof ROLES)[number]]: KernelBuffer };

/** The product of some buffers, or undefined if the target's library cannot take it. Throws if they do not fit together. */
export function sparseProductOf(
  tracer: Tracer,
  kind: SparseProduct["kind"],
  operands: SparseOperands,
): SparseProduct | undefined {
  if (kind !== "spmm" && kind !== "sddmm") tracer.fail(`a sparse product is spmm or sddmm, not ${kind}`, TypeError);
  for (const role of ROLES) {
    const [given, wanted] = [operands?.[role], role === (kind === "spmm" ? "perRow" : "values") ? "output" : "input"];
    if (given instanceof KernelBuffer && given.tracer === tracer && given.memory.role === wanted) continue;
    tracer.fail(`${kind} needs an ${wanted} of the kernel as its ${role}`, TypeError);
  }
  const { pointers, indices, values, perRow, perColumn } = operands;
  const [[rows, width], [columns], count] = [perRow.shape, perColumn.shape, values.length];
  const fits =
    [pointers, indices].every(({ dtype }) => dtype === dtypes.int32) &&
    [perRow, perColumn].every(
      ({ dtype, shape }) => dtype === values.dtype && shape.length === 2 && shape[1] === width,
    ) &&
    pointers.length === rows + 1 &&
    indices.length === count;
  if (!fits) {
    const shown = ROLES.map((role) => `${role} ${operands[role].dtype}[${operands[role].shape.join(", ")}]`);
    tracer.fail(`the operands of ${kind} do not fit together: ${shown.join(", ")}`, TypeError);
  }
  if (!tracer.target.sparseProducts?.includes(values.dtype) || [rows, columns, count, width].includes(0))
    return undefined;
  const sparse = { pointers: pointers.memory.name, indices: indices.memory.name, values: values.memory.name };
  return { kind, rows, columns, count, width, ...sparse, perRow: perRow.memory.name, perColumn: perColumn.memory.name };
}
