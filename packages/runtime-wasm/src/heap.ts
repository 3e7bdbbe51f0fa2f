// The one memory that all of a device's kernels and threads share, and its growth.
import { DeviceError, formatBytes, OutOfMemoryError } from "@weft/runtime";
import { Allocator, type Block } from "./allocator.js";

const PAGE = 2 ** 16;
// Memory doubles until its steps are this large. On JavaScriptCore a page is resident as soon as it is added.
const GROWTH_PAGES = 2 ** 8;

/** The bytes at the start of memory that are never allocated: they describe the current launch. */
export const RESERVED_BYTES = PAGE;

// A shared memory reserves its maximum at once, which a phone or a 32-bit engine may refuse.
function reserve(): [memory: WebAssembly.Memory, pages: number] {
  let cause: unknown;
  for (let maximum = 2 ** 16; maximum >= 2 ** 8; maximum /= 2) {
    try {
      return [new WebAssembly.Memory({ initial: 16, maximum, shared: true }), maximum];
    } catch (error) {
      cause = error;
    }
  }
  throw new DeviceError(`wasm: cannot create a shared WebAssembly memory: ${cause}`, { cause });
}

/** A shared Wasm memory with an allocator. */
export class Heap {
  readonly memory: WebAssembly.Memory;
  /** The most bytes that can be allocated. */
  readonly capacity: number;
  readonly #allocator = new Allocator(RESERVED_BYTES, (end) => this.#grow(end));

  constructor() {
    const [memory, pages] = reserve();
    this.memory = memory;
    this.capacity = pages * PAGE - RESERVED_BYTES;
  }

  /** A block of so many bytes. Throws an `OutOfMemoryError`, and changes nothing, if there is no room. */
  allocate(bytes: number): Block {
    const block = this.#allocator.allocate(bytes);
    if (block) return block;
    const [wanted, used, capacity] = [bytes, this.#allocator.used, this.capacity].map(formatBytes);
    throw new OutOfMemoryError(`wasm: out of memory: no room for ${wanted}, with ${used} of ${capacity} in use`);
  }

  /** Gives a block back. */
  free(block: Block): void {
    this.#allocator.free(block);
  }

  #grow(end: number): number | undefined {
    const pages = this.memory.buffer.byteLength / PAGE;
    const needed = Math.ceil(end / PAGE);
    const most = (this.capacity + RESERVED_BYTES) / PAGE;
    if (needed <= pages) return pages * PAGE;
    if (needed > most) return undefined;
    // The system may refuse pages to spare, and still grant those that are needed.
    for (const goal of [Math.max(needed, Math.min(2 * pages, pages + GROWTH_PAGES, most)), needed]) {
      try {
        this.memory.grow(goal - pages);
        return goal * PAGE;
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
      }
    }
    return undefined;
  }
}
