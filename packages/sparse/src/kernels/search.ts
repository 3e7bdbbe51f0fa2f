// Binary search for evenly spaced numbers. It turns sorted coordinates into pointers, and pointers into coordinates.
import type { KernelBuffer, KernelBuilder, KernelValue, Tensor } from "@weft/tensor";
import { uncheckedKernel } from "@weft/tensor/extend";

type Int = KernelValue<"int32">;

/** The numbers `start`, `start + step` and so on, `count` of them. */
export interface Targets {
  readonly start: number;
  readonly step: number;
  readonly count: number;
}

// A thread searches the whole array only for the two ends of a run of targets, and for the rest between those.
const RUN = 32;

/** The first position from `low` to `high` whose element is not below the target. */
function search(k: KernelBuilder, sorted: KernelBuffer<"int32">, target: Int, low: Int, high: Int): Int {
  // The exponent of a float is its count of bits, or one more where it was rounded up.
  const bits = high.sub(low).cast("float32").bitcast("int32").shr(23).sub(126).minimum(31);
  const at = k.variable(low);
  k.for(0, bits.maximum(0), (turn) => {
    const stride = k.constant(1, "int32").shl(bits.sub(1).sub(turn));
    const next = at.add(stride.minimum(high.sub(at)));
    at.set(sorted.load(next.sub(1).maximum(0)).lt(target).where(next, at));
  });
  return at.get();
}

/** For each target, how many elements of a sorted int32 vector are below it. */
export const countBelow: (sorted: Tensor, targets: Targets) => Tensor = /* @__PURE__ */ uncheckedKernel({
  name: "sparse_search",
  define(k, sorted: KernelBuffer<"int32">, targets: Targets) {
    const out = k.output([targets.count], "int32");
    const [start, step, count, length] = [targets.start, targets.step, targets.count, sorted.length].map((value) =>
      k.parameter(value, "int32"),
    );
    const find = (i: Int, low: Int, high: Int): Int => search(k, sorted, i.mul(step).add(start), low, high);
    const run = (index: Int): void => {
      const first = index.mul(RUN);
      const end = first.add(count.sub(first).minimum(RUN));
      const low = find(first, k.constant(0, "int32"), length);
      const high = find(end.sub(1), low, length);
      k.for(first, end, (i) => out.store(i, find(i, low, high)));
    };
    k.parallel(Math.ceil(targets.count / RUN), run, { work: 50 * targets.count });
    return out;
  },
});
