// Hands out ranges of a memory that only grows: best fit, and neighbours merge when freed. The books are kept
// outside the memory, so free pages are never touched and no kernel can spoil them.

/** Every block starts at a multiple of this many bytes, a cache line. */
const ALIGNMENT = 64;

/** A size, rounded up to the alignment. */
export const aligned = (bytes: number): number => Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;

/** A range of memory, linked to its neighbours. Only the allocator changes it. */
export interface Block {
  readonly address: number;
  size: number;
  before: Block | undefined;
  after: Block | undefined;
  /** Its position among the free blocks of its size, or -1 while it is in use. */
  slot: number;
}

/** A best-fit allocator. */
export class Allocator {
  /** The bytes in use. */
  used = 0;
  readonly #freeBySize = new Map<number, Block[]>();
  // The keys of `freeBySize`, ascending. Distinct sizes that sum to 4 GiB number under 12,000, so an array will do.
  readonly #sizes: number[] = [];
  // An empty block at the end of memory, never free, so that every real block has one after it.
  #end: Block;

  /**
   * Manages the addresses from `start` on. `grow` is asked to make the memory reach an address, and returns where it
   * then ends, or undefined if it cannot. All of these addresses are aligned.
   */
  constructor(
    start: number,
    private readonly grow: (end: number) => number | undefined,
  ) {
    this.#end = { address: start, size: 0, before: undefined, after: undefined, slot: -1 };
  }

  /** A block of at least so many bytes, which must be positive, or undefined if there is no room. */
  allocate(bytes: number): Block | undefined {
    const size = aligned(bytes);
    if (size > (this.#sizes.at(-1) ?? 0) && !this.#extend(size)) return undefined;
    const block = this.#freeBySize.get(this.#sizes[this.#rank(size)])?.at(-1);
    if (!block) return undefined;
    this.#unlist(block);
    if (block.size > size) this.#list(this.#split(block, size));
    this.used += size;
    return block;
  }

  /** Gives a block back. */
  free(block: Block): void {
    this.used -= block.size;
    this.#merge(block);
  }

  #extend(size: number): boolean {
    const block = this.#end;
    const spare = block.before && block.before.slot >= 0 ? block.before.size : 0;
    const end = this.grow(block.address + size - spare);
    if (end === undefined) return false;
    block.size = end - block.address;
    this.#end = this.#split(block, block.size);
    this.#merge(block);
    return true;
  }

  #split(block: Block, size: number): Block {
    const { after } = block;
    const rest = { address: block.address + size, size: block.size - size, before: block, after, slot: -1 };
    if (after) after.before = rest;
    block.after = rest;
    block.size = size;
    return rest;
  }

  #merge(block: Block): void {
    const { before, after } = block;
    if (after && after.slot >= 0) {
      this.#unlist(after);
      join(block, after);
    }
    if (before && before.slot >= 0) {
      this.#unlist(before);
      join(before, block);
      this.#list(before);
    } else this.#list(block);
  }

  // How many free sizes are smaller.
  #rank(size: number): number {
    let low = 0;
    for (let high = this.#sizes.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.#sizes[middle] < size) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #list(block: Block): void {
    const peers = this.#freeBySize.get(block.size);
    block.slot = peers ? peers.push(block) - 1 : 0;
    if (peers) return;
    this.#freeBySize.set(block.size, [block]);
    this.#sizes.splice(this.#rank(block.size), 0, block.size);
  }

  #unlist(block: Block): void {
    const peers = this.#freeBySize.get(block.size) ?? [];
    const last = peers[peers.length - 1];
    peers[block.slot] = last;
    last.slot = block.slot;
    block.slot = -1;
    peers.pop();
    if (peers.length > 0) return;
    this.#freeBySize.delete(block.size);
    this.#sizes.splice(this.#rank(block.size), 1);
  }
}

function join(first: Block, second: Block): void {
  first.size += second.size;
  first.after = second.after;
  if (second.after) second.after.before = first;
}
