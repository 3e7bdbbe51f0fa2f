// Times dispatches by the GPU's own clock. Each gets a pass to itself, which writes the time as it begins and ends.
import { Usage } from "./pool.js";

/** The most dispatches that one submit can time: a set has at most 4,096 queries. */
export const MAX_TIMED = 2048;

/** The queries of one device. The queue runs submits in order, so each can use them all again. */
export class Timestamps {
  readonly #querySet: GPUQuerySet;
  readonly #resolved: GPUBuffer;

  constructor(device: GPUDevice) {
    this.#querySet = device.createQuerySet({ type: "timestamp", count: 2 * MAX_TIMED });
    this.#resolved = device.createBuffer({ size: 16 * MAX_TIMED, usage: Usage.QUERY_RESOLVE | Usage.COPY_SRC });
  }

  /** The pass for the dispatch at some position of a submit. */
  passFor(position: number): GPUComputePassDescriptor {
    const [beginningOfPassWriteIndex, endOfPassWriteIndex] = [2 * position, 2 * position + 1];
    return { timestampWrites: { querySet: this.#querySet, beginningOfPassWriteIndex, endOfPassWriteIndex } };
  }

  /** Copies the timestamps of the first `count` passes to a buffer, as 64-bit counts of nanoseconds. */
  copy(encoder: GPUCommandEncoder, count: number, to: GPUBuffer): void {
    encoder.resolveQuerySet(this.#querySet, 0, 2 * count, this.#resolved, 0);
    encoder.copyBufferToBuffer(this.#resolved, 0, to, 0, 16 * count);
  }
}

/** The milliseconds of each pass. A GPU may reset its clock, and a pass then seems to end before it began. */
export function durationsOf(buffer: ArrayBufferLike): number[] {
  const stamps = new BigUint64Array(buffer);
  return Array.from({ length: stamps.length / 2 }, (_, i) =>
    Math.max(0, Number(stamps[2 * i + 1] - stamps[2 * i]) / 1e6),
  );
}
