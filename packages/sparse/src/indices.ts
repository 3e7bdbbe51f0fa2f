// Index tensors that never change, and the few things that are done to them.
import type { Device } from "@weft/codegen";
import { arange, cat, type Tensor, zeros } from "@weft/tensor";
import { composite, gatherAlong } from "@weft/tensor/extend";
import { heldBy, realize, type Value, wrap } from "@weft/tensor/internal";
import { countBelow } from "./kernels/search.js";

/**
 * An int32 tensor that is made when it is first wanted, and then kept. It holds a value and not a handle, so it outlives
 * the op or the `jit` trace that first wanted it, and a later trace takes it for a constant.
 */
export class Indices {
  #source: Value | (() => Tensor);

  constructor(make: () => Tensor) {
    this.#source = make;
  }

  /** What `make` gives now, for one that reads a tensor which may change or be disposed. */
  static now(make: () => Tensor): Indices {
    const indices = new Indices(make);
    indices.#value();
    return indices;
  }

  /** Whether it depends on the inputs of a jitted function, and so is computed again at each call. */
  get isTraced(): boolean {
    return this.#value().traced;
  }

  /** A new handle. Its work starts now, since as part of a larger graph it would be repeated and not kept. */
  get(): Tensor {
    const value = this.#value();
    if (!value.traced && !value.base.storage) realize(value.device, [value]);
    return wrap(value);
  }

  #value(): Value {
    if (typeof this.#source === "function") {
      const made = composite(this.#source);
      this.#source = heldBy(made, "sparse").retain();
      made.dispose();
    }
    return this.#source;
  }
}

/** 0, 1, 2 and so on, up to but without `count`. */
export const counting = (count: number, device: Device): Tensor => arange(count, { dtype: "int32", device });

/** The elements of a vector at some positions, which are known to be in range. */
export const at = (vector: Tensor, positions: Tensor): Tensor => gatherAlong(vector, 0, positions);

/** Where each of `size` lines begins among sorted coordinates, and last their count. */
export const pointersOf = (sorted: Tensor, size: number): Tensor =>
  countBelow(sorted, { start: 0, step: 1, count: size + 1 });

/** The line that holds each of `count` positions, which are `step` apart from `start` on. */
export const linesAt = (pointers: Tensor, count: number, { start = 0, step = 1 } = {}): Tensor =>
  countBelow(pointers, { start: start + 1, step, count }).sub(1);

const SCAN_BLOCK = 1024;

/** The pointers of lines of the given lengths: 0, and then the running totals. Blocks are summed side by side. */
export function pointersFrom(lengths: Tensor): Tensor {
  const { dtype, device } = lengths;
  const count = lengths.numel() + 1;
  const blocks = Math.ceil(count / SCAN_BLOCK);
  const [before, after] = [1, blocks * SCAN_BLOCK - count].map((size) => zeros([size], { dtype, device }));
  const within = cat([before, lengths, after]).reshape([blocks, SCAN_BLOCK]).cumsum(1, { dtype });
  const totals = within.narrow(1, SCAN_BLOCK - 1, 1);
  return within.add(totals.cumsum(0, { dtype }).sub(totals)).flatten().narrow(0, 0, count);
}

/** Waits for the last of some pointers, which is the count of what they point into. */
export async function totalOf(pointers: Indices): Promise<number> {
  const last = composite(() => pointers.get().narrow(0, -1, 1));
  try {
    return await last.item();
  } finally {
    last.dispose();
  }
}
