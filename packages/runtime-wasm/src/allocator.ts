// Hands out ranges of a memory that only grows: best fit, and neighbours merge when freed. The books are kept
// outside the memory, so free pages are never touched and no kernel can spoil them.

/** Every block starts at a multiple of this many bytes, a cache line. */
const ALIGNMENT = 64;

/** A size, rounded up to the alignment. */
export const aligned = (bytes: number): number => Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;

/** A range of memory, linked to its neighbours. Only the allocator changes it. */
export class Block {
  isFree = false;
  /** Its neighbours in the list of the free blocks of its size. */
  previous: Block | undefined = undefined;
  next: Block | undefined = undefined;

  constructor(
    readonly address: number,
    public size: number,
    public before?: Block,
    public after?: Block,
  ) {}
}

/** A best-fit allocator. */
export class Allocator {
  /** The bytes in use. */
  used = 0;
  // The first free block of each size, ascending. Distinct sizes that sum to 4 GiB number under 12,000, so an array will
  // do. A Map whose keys came and went would fill the engine's old space with its dead tables.
  readonly #firsts: Block[] = [];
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
    this.#end = new Block(start, 0);
  }

  /** A block of at least so many bytes, which must be positive, or undefined if there is no room. */
  allocate(bytes: number): Block | undefined {
    const size = aligned(bytes);
    if (size > (this.#firsts.at(-1)?.size ?? 0) && !this.#extend(size)) return undefined;
    const block = this.#firsts[this.#rank(size)];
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
    const spare = block.before?.isFree ? block.before.size : 0;
    const end = this.grow(block.address + size - spare);
    if (end === undefined) return false;
    block.size = end - block.address;
    this.#end = this.#split(block, block.size);
    this.#merge(block);
    return true;
  }

  #split(block: Block, size: number): Block {
    const { after } = block;
    const rest = new Block(block.address + size, block.size - size, block, after);
    if (after) after.before = rest;
    block.after = rest;
    block.size = size;
    return rest;
  }

  #merge(block: Block): void {
    const { before, after } = block;
    if (after?.isFree) {
      this.#unlist(after);
      join(block, after);
    }
    if (before?.isFree) {
      this.#unlist(before);
      join(before, block);
      this.#list(before);
    } else this.#list(block);
  }

  // How many free sizes are smaller.
  #rank(size: number): number {
    let low = 0;
    for (let high = this.#firsts.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.#firsts[middle].size < size) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #list(block: Block): void {
    const firsts = this.#firsts;
    const rank = this.#rank(block.size);
    block.isFree = true;
    if (rank < firsts.length && firsts[rank].size === block.size) {
      block.next = firsts[rank];
      block.next.previous = block;
    } else for (let i = firsts.length; i > rank; i--) firsts[i] = firsts[i - 1];
    firsts[rank] = block;
  }

  #unlist(block: Block): void {
    const firsts = this.#firsts;
    const { previous, next } = block;
    if (next) next.previous = previous;
    if (previous) previous.next = next;
    else if (next) firsts[this.#rank(block.size)] = next;
    else {
      for (let i = this.#rank(block.size) + 1; i < firsts.length; i++) firsts[i - 1] = firsts[i];
      firsts.pop();
    }
    block.isFree = false;
    block.previous = undefined;
    block.next = undefined;
  }
}

function join(first: Block, second: Block): void {
  first.size += second.size;
  first.after = second.after;
  if (second.after) second.after.before = first;
}
