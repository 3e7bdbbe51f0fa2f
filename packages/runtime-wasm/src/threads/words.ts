// Where each word that threads share lies. Words that change at different times have their own cache lines.
// Bundlers inline these numbers, as long as this file imports nothing.

/**
 * The launch's epoch, above the number of its unclaimed chunks. The description changes only while that number is 0,
 * so a compare-exchange that succeeds also proves that what the thread read since loading the ticket was current.
 */
export const TICKET = 0;
/** How many chunks are not finished. */
export const UNFINISHED = 1;
/** Set when a chunk has trapped. */
export const TRAPPED = 2;

/** The description of the launch: the kernel's id, the grid's points and chunks, and each thread's scratch memory. */
export const KERNEL = 16;
export const POINTS = 17;
export const CHUNKS = 18;
export const SCRATCH = 19;
export const SCRATCH_STRIDE = 20;
/** The size of memory, in KiB. */
export const MEMORY_SIZE = 21;
/** How many shares a launch's chunks are dealt into: one for each thread, up to `MAX_SHARES`. */
export const SHARES = 22;

/** Changes whenever workers have something new to look at. They watch it, and then sleep on it. */
export const BELL = 32;
/** How many workers are asleep. */
export const SLEEPERS = 33;
/** How many messages each worker has been sent. */
export const MAIL = 34;

/** The first of a word for each thread, which is set while that worker may hold a chunk. */
export const WORKING = 64;
/** The most threads of a device. */
export const MAX_THREADS = 256;

/** The first of a word for each share, which counts the attempts to take a chunk from it. */
export const TAKEN = 320;
export const MAX_SHARES = 128;

/** The most chunks of a launch, which is also the mask of their count in the ticket. */
export const MAX_CHUNKS = 1023;
