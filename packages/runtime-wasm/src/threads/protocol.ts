// What threads share. The current launch is described by words at the start of memory, so it costs no message: each
// thread claims chunks of its grid until none is left. Words that change at different times have their own cache lines.
import { type Entry, runChunk } from "../kernel.js";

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

/** Changes whenever workers have something new to look at. They watch it, and then sleep on it. */
export const BELL = 32;
/** How many workers are asleep. */
export const SLEEPERS = 33;
/** How many messages each worker has been sent. */
export const MAIL = 34;

/** The most chunks of a launch, which is also the mask of their count in the ticket. */
export const MAX_CHUNKS = 1023;

/** What a worker is sent: first where it works, and then kernels to keep or to drop. */
export type Message =
  | { readonly kind: "start"; readonly memory: WebAssembly.Memory; readonly thread: number }
  | { readonly kind: "keep"; readonly id: number; readonly module: WebAssembly.Module }
  | { readonly kind: "drop"; readonly id: number };

/** A worker, on any platform. */
export interface Thread {
  postMessage(message: Message): void;
  terminate(): unknown;
}

/** The shared words of a memory. Growth leaves the view valid, as the memory is shared. */
export const controlWords = (memory: WebAssembly.Memory): Int32Array => new Int32Array(memory.buffer, 0, 64);

/** Runs chunks of the current launch until none is left, unless `entryOf` lacks its kernel. Returns a trap's error. */
export function claimChunks(words: Int32Array, thread: number, entryOf: (id: number) => Entry | undefined): unknown {
  let trap: unknown;
  for (;;) {
    const ticket = Atomics.load(words, TICKET);
    const left = ticket & MAX_CHUNKS;
    const entry = left > 0 && entryOf(Atomics.load(words, KERNEL));
    if (!entry) return trap;
    if (Atomics.compareExchange(words, TICKET, ticket, ticket - 1) !== ticket) continue;
    try {
      const scratch = words[SCRATCH] + thread * words[SCRATCH_STRIDE];
      runChunk(entry, words[CHUNKS] - left, words[CHUNKS], words[POINTS], scratch);
    } catch (error) {
      trap = error;
      Atomics.store(words, TRAPPED, 1);
    }
    Atomics.sub(words, UNFINISHED, 1);
  }
}

/** Has the workers look for something new. */
export function ring(words: Int32Array): void {
  Atomics.add(words, BELL, 1);
  if (Atomics.load(words, SLEEPERS) > 0) Atomics.notify(words, BELL);
}

/** Runs a grid to its end as thread 0, in at most `MAX_CHUNKS` chunks. Thread `t` has its scratch at `scratch + t * stride`. */
export function leadLaunch(
  words: Int32Array,
  memory: WebAssembly.Memory,
  { id, entry }: { readonly id: number; readonly entry: Entry },
  points: number,
  chunks: number,
  scratch: number,
  stride: number,
): void {
  words[KERNEL] = id;
  words[POINTS] = points;
  words[CHUNKS] = chunks;
  words[SCRATCH] = scratch;
  words[SCRATCH_STRIDE] = stride;
  words[MEMORY_SIZE] = memory.buffer.byteLength / 1024;
  words[UNFINISHED] = chunks;
  // The ticket's count is 0 between launches, so this also moves to the next epoch.
  Atomics.add(words, TICKET, MAX_CHUNKS + 1 + chunks);
  ring(words);
  const trap = claimChunks(words, 0, () => entry);
  // At most one chunk a worker is left, and a page's main thread may not sleep.
  while (Atomics.load(words, UNFINISHED) > 0);
  if (Atomics.exchange(words, TRAPPED, 0)) throw trap ?? new Error("a trap on a worker thread");
}
