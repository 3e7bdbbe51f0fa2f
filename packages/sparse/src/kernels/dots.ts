// Dot products of chosen pairs of dense rows. Each has a thread, so the lengths of the sparse rows do not matter.
import type { KernelBuffer, KernelValue, Tensor } from "@weft/tensor";
import { uncheckedKernel } from "@weft/tensor/extend";
import { upTo } from "../shapes.js";
import { multiplyAdd, sumOfLanes } from "./tile.js";

type Int = KernelValue<"int32">;
type Ints = KernelBuffer<"int32">;

// So many terms go into each lane before it is added to the total, so that rounding errors do not pile up.
const BLOCK = 128;

/**
 * For each `i`, the dot product of `left[rows[i]]` and `right[columns[i]]`. With `pointers` to the rows,
 * which are then in order, a target may use its library.
 */
export const pairedDots: (
  rows: Tensor,
  columns: Tensor,
  left: Tensor,
  right: Tensor,
  pointers: Tensor | null,
) => Tensor = /* @__PURE__ */ uncheckedKernel({
  name: "sparse_dots",
  define(k, rows: Ints, columns: Ints, left: KernelBuffer, right: KernelBuffer, pointers: Ints | null) {
    const out = k.output(rows.shape, left.dtype);
    const width = left.shape[1];
    const lanes = width >= 32 ? 8 : width >= 4 ? 4 : 1;
    const whole = width - (width % lanes);
    const zeros = () => k.variable(k.constant(0, out.dtype), { lanes });

    function run(index: Int, row: Int): void {
      const [column, total] = [columns.load(index), zeros()];
      const plusTerms = (sum: KernelValue, at: Int | number): KernelValue =>
        multiplyAdd(left.load([row, at], { lanes: sum.lanes }), right.load([column, at], { lanes: sum.lanes }), sum);
      k.for(0, whole, BLOCK * lanes, (start) => {
        const block = zeros();
        k.for(start, start.add(BLOCK * lanes).minimum(whole), lanes, (at) => block.set(plusTerms(block, at)));
        total.set(total.add(block));
      });
      const sum = sumOfLanes(total);
      out.store(
        index,
        upTo(width - whole).reduce((partial, i) => plusTerms(partial, whole + i), sum),
      );
    }

    const options = { work: rows.length * (12 + width) };
    const operands = pointers && { pointers, indices: columns, values: out, perRow: left, perColumn: right };
    if (operands && k.sparseProduct("sddmm", operands)) {
      // This reads just what the library does, so that a plan has no need of `rows`.
      const runRow = (row: Int): void => k.for(pointers.load(row), pointers.load(row.add(1)), (at) => run(at, row));
      k.parallel(left.shape[0], runRow, options);
    } else k.parallel(rows.length, (index) => run(index, rows.load(index)), options);
    return out;
  },
});
