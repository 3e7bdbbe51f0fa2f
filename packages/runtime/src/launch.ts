import type { Scalar } from "@weft/dtype";

/** One run of a compiled kernel. Each list is in the order of the program's list of the same name. */
export interface Launch<Buffer = unknown, Kernel = unknown> {
  readonly kernel: Kernel;
  readonly buffers: readonly Buffer[];
  readonly scalars: readonly Scalar[];
  /** The length of each local, in elements. */
  readonly locals: readonly number[];
  /** The extent of each grid axis. None is 0, and an empty grid has one point. */
  readonly grid: readonly number[];
  /** About how many simple instructions the whole launch takes, for deciding whether threads are worth waking. */
  readonly work: number;
}
