// Keeps freed GPUBuffers for reuse, up to a bound. Making one is slow, and reusing one also reuses its bind groups.

import { formatBytes } from "@weft/runtime";
import { attempt, Outcome } from "./outcome.js";

/** The values of `GPUBufferUsage`, which is no global in Node. */
export const Usage = { MAP_READ: 1, COPY_SRC: 4, COPY_DST: 8, UNIFORM: 64, STORAGE: 128, QUERY_RESOLVE: 512 } as const;

/** A GPUBuffer, and what is known of it. */
export interface Block {
  readonly id: number;
  readonly buffer: GPUBuffer;
  /** How many of its bytes a kernel is given. */
  readonly size: number;
  /** Whether there was memory for it. */
  readonly creation: Outcome;
  /**
   * Only weft's own are reused. The user's are left alone, and one that was lent is destroyed, so that using it too
   * long is an error and not another tensor's elements.
   */
  holder: "weft" | "lent" | "user";
}

let blocks = 0;

/** A block for a buffer that exists. */
export const blockOf = (buffer: GPUBuffer, size: number, holder: Block["holder"], creation = new Outcome()): Block => ({
  id: blocks++,
  buffer,
  size,
  creation,
  holder,
});

/** A block with a new buffer. */
export function createBlock(device: GPUDevice, size: number, usage: number): Block {
  const made: GPUBuffer[] = [];
  const creation = attempt(device, `allocating ${formatBytes(size)}`, () => {
    made.push(device.createBuffer({ size, usage }));
  });
  return blockOf(made[0], size, "weft", creation);
}

const MAX_IDLE_BLOCKS = 4096;

/** Rounds up to one of eight sizes in each power of two, all of them multiples of 16. */
function sizeClass(bytes: number): number {
  const step = Math.max(16, 2 ** (Math.floor(Math.log2(bytes)) - 3));
  return Math.ceil(bytes / step) * step;
}

/** How a pool makes and drops its blocks. */
export interface PoolOptions {
  readonly usage: number;
  readonly maxBlockBytes: number;
  readonly maxIdleBytes: number;
  /** Called with each block that the pool will never give out again. */
  readonly retire: (block: Block) => void;
}

/** Blocks of one usage. */
export class Pool {
  /** The longest idle first. */
  readonly #idle = new Set<Block>();
  /** The lowest id last, so that a loop gets the same blocks on each turn whatever the order in which it frees them. */
  readonly #idleBySize = new Map<number, Block[]>();
  #idleBytes = 0;
  /** Whether the last new block failed, so that the idle ones must make room for the next. */
  #isShort = false;

  constructor(
    private readonly device: GPUDevice,
    private readonly options: PoolOptions,
  ) {}

  /** A block of at least so many bytes. */
  take(bytes: number): Block {
    const size = Math.min(sizeClass(bytes), this.options.maxBlockBytes);
    const idle = this.#idleBySize.get(size)?.at(-1);
    if (idle) {
      this.#remove(idle);
      return idle;
    }
    if (this.#isShort) this.#trim(0);
    const block = createBlock(this.device, size, this.options.usage);
    block.creation.pending?.then((error) => {
      this.#isShort = error !== undefined;
      // This drops the failed block if it has come back already.
      if (error) this.#trim(0);
    });
    return block;
  }

  /** Takes a block back. */
  give(block: Block): void {
    const { maxIdleBytes, retire } = this.options;
    if (block.holder !== "weft" || block.creation.error || block.size > maxIdleBytes) {
      retire(block);
      return;
    }
    const peers = this.#idleBySize.get(block.size) ?? [];
    peers.splice(peers.findLastIndex(({ id }) => id > block.id) + 1, 0, block);
    this.#idleBySize.set(block.size, peers);
    this.#idle.add(block);
    this.#idleBytes += block.size;
    this.#trim(maxIdleBytes);
  }

  #remove(block: Block): void {
    const peers = this.#idleBySize.get(block.size) ?? [];
    peers.splice(peers.lastIndexOf(block), 1);
    this.#idle.delete(block);
    this.#idleBytes -= block.size;
  }

  #trim(bytes: number): void {
    for (const block of this.#idle) {
      if (this.#idleBytes <= bytes && this.#idle.size <= MAX_IDLE_BLOCKS) return;
      this.#remove(block);
      this.options.retire(block);
    }
  }
}
