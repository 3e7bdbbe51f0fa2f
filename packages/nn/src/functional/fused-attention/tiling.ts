// How attention is cut up on a target. A workgroup owns a strip of positions on one side, queries or keys, and walks
// the other side in blocks. The lanes of its vectors run along the strip, so a softmax needs no reduction across
// lanes, widths need no padding, and the other side is read where it lies, one number at a time.
import { DeviceError, type KernelBuilder } from "@weft/tensor";
import { elementsOf } from "../../shapes.js";
import type { Problem } from "./problem.js";

type Target = KernelBuilder["target"];
type Widths = Pick<Problem, "width" | "valueWidth">;

/** The sizes of a kernel's tiles. */
export interface Tiling {
  /** A thread's register tile is `rows` vectors of so many lanes. */
  readonly lanes: number;
  readonly rows: number;
  /** How many threads lie side by side along the strip, and how many share the rows beneath each of those. */
  readonly across: number;
  readonly parts: number;
  /** How many positions of the other side are taken at a time. */
  readonly block: number;
}

const BLOCK = 64;
// The backward kernel has six inputs and two outputs. It has a third only on a CPU.
const MOST_BUFFERS = 8;
const GPU_ROWS = 4;
const GPU_STRIPS = [32, 16, 8, 4, 2, 1];
// With more shared memory than this, too few workgroups fit on one core of a GPU.
const GPU_BYTES = 32768;

/** The tiling for a kernel that keeps so many floats for each position of its strip, if they fit. */
function tilingFor(target: Target, floats: number): Tiling | undefined {
  const { vectors, workgroups, maxLocalBytes } = target;
  const unit = vectors?.lanes ?? 1;
  const bytes = (strip: number, parts: number): number => 4 * strip * (floats + parts);
  if (!workgroups) {
    // Each row takes two accumulators and a factor, beside the two vectors that all rows share.
    const [lanes, rows] = [2 * unit, (vectors?.registers ?? 0) >= 3 * 8 + 2 ? 8 : 4];
    return bytes(lanes, 1) > maxLocalBytes ? undefined : { lanes, rows, across: 1, parts: 1, block: BLOCK };
  }
  const parts = Math.min(BLOCK / GPU_ROWS, workgroups.maxThreads);
  const fits = (size: number): boolean =>
    bytes(size, parts) <= Math.min(maxLocalBytes, GPU_BYTES) && Math.ceil(size / unit) * parts <= workgroups.maxThreads;
  const strip = GPU_STRIPS.find(fits);
  if (strip === undefined) return undefined;
  const lanes = Math.min(unit, strip);
  return { lanes, rows: GPU_ROWS, across: strip / lanes, parts, block: BLOCK };
}

// Forward, a strip has its queries, their results and a block of weights. Backward, it has two operands, their
// gradients, a block of weights and one of the scores' gradients: twice as much.
const tilingOf = (target: Target, { width, valueWidth }: Widths, times: number): Tiling | undefined =>
  target.writes === "anywhere" ? tilingFor(target, times * (width + valueWidth + BLOCK)) : undefined;

/** Whether a target can run the kernels. */
export const canTile = (target: Target, widths: Widths): boolean =>
  target.maxBuffers >= MOST_BUFFERS + (target.workgroups ? 0 : 1) && tilingOf(target, widths, 2) !== undefined;

// Only `inspect` asks for a target that was not checked.
function refuse(): never {
  throw new DeviceError("attention: this renderer cannot run the fused kernels; inspect a tensor of its own device");
}

/** The tiling of each kernel. */
export const forwardTiling = (target: Target, widths: Widths): Tiling => tilingOf(target, widths, 1) ?? refuse();
export const backwardTiling = (target: Target, widths: Widths): Tiling => tilingOf(target, widths, 2) ?? refuse();

/** How many positions a workgroup owns. */
export const stripOf = ({ lanes, across }: Tiling): number => lanes * across;

/** About how many instructions a launch runs, if each pair of a query and a key takes so many products. */
export const workOf = ({ batch, queries, keys }: Problem, products: number): number =>
  elementsOf(batch) * queries * keys * products;
