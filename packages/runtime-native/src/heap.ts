// Blocks of the C heap. Freed ones are kept for the next step of a loop, since fresh pages cost more to fault in than
// most kernels take to fill them.
import { totalmem } from "node:os";
import { OutOfMemoryError } from "@weft/codegen";
import type { Host } from "./host.js";

/** Memory that a heap gave out. */
export interface Block {
  readonly address: bigint;
  readonly size: number;
}

// Free blocks may take this much, or as much as those in use, before a new one displaces them.
const SPARE_BYTES = 256 * 2 ** 20;

/** A size rounded up to one of eight in each doubling, so that buffers of nearly one size share blocks. */
function sizeClass(bytes: number): number {
  let step = 64;
  while (16 * step <= bytes) step *= 2;
  return Math.ceil(bytes / step) * step;
}

const inMiB = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;

/** The memory of all the devices that share a host. */
export class Heap {
  /** The machine's memory, or its container's. The system would promise more, and end the process when it was used. */
  readonly capacity = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  /** Free blocks by size, and when one of that size was last freed. */
  readonly #spare = new Map<number, { readonly blocks: Block[]; freedAt: number }>();
  #clock = 0;
  #spareBytes = 0;
  #usedBytes = 0;

  constructor(private readonly host: Host) {}

  /** A block of at least so many bytes. Throws an `OutOfMemoryError` if there is no room. */
  allocate(bytes: number): Block {
    const size = sizeClass(bytes);
    const block = this.#reuse(size) ?? this.#fresh(size);
    this.#usedBytes += size;
    return block;
  }

  /** Gives a block back. */
  free(block: Block): void {
    const { size } = block;
    const peers = this.#spare.get(size);
    if (peers) {
      peers.blocks.push(block);
      peers.freedAt = this.#clock++;
    } else this.#spare.set(size, { blocks: [block], freedAt: this.#clock++ });
    this.#usedBytes -= size;
    this.#spareBytes += size;
  }

  #reuse(size: number): Block | undefined {
    const block = this.#spare.get(size)?.blocks.pop();
    if (block) this.#spareBytes -= size;
    return block;
  }

  #fresh(size: number): Block {
    const room = this.capacity - this.#usedBytes - size;
    this.#trim(Math.min(room / 2, Math.max(SPARE_BYTES, this.#usedBytes)));
    let address = room < 0 ? null : this.host.allocate(size);
    if (!address && room >= 0) {
      // The process has a lower limit than the machine, and the free blocks count towards it.
      this.#trim(0);
      address = this.host.allocate(size);
    }
    if (address) return { address, size };
    const [wanted, used, capacity] = [size, this.#usedBytes, this.capacity].map(inMiB);
    throw new OutOfMemoryError(`native: out of memory: no room for ${wanted}, with ${used} of ${capacity} in use`);
  }

  #trim(most: number): void {
    if (this.#spareBytes <= most) return;
    for (const [size, { blocks }] of [...this.#spare].sort(([, a], [, b]) => a.freedAt - b.freedAt)) {
      if (this.#spareBytes <= most) return;
      for (const { address } of blocks) this.host.free(address);
      this.#spareBytes -= size * blocks.length;
      this.#spare.delete(size);
    }
  }
}
