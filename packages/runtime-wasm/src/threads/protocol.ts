// What threads share. The current launch is described by words at the start of memory, so it costs no message: each
// thread claims chunks of its grid until none is left.
import { type Entry, runChunk } from "../kernel.js";
import {
  BELL,
  CHUNKS,
  KERNEL,
  MAX_CHUNKS,
  MAX_SHARES,
  MAX_THREADS,
  MEMORY_SIZE,
  POINTS,
  SCRATCH,
  SCRATCH_STRIDE,
  SHARES,
  SLEEPERS,
  TAKEN,
  TICKET,
  TRAPPED,
  UNFINISHED,
  WORKING,
} from "./words.js";

/** What a worker is sent: first where it works, and then kernels to keep or to drop. Those of a module count up from `id`. */
export type Message =
  | { readonly kind: "start"; readonly memory: WebAssembly.Memory; readonly thread: number }
  | { readonly kind: "keep"; readonly id: number; readonly module: WebAssembly.Module }
  | { readonly kind: "drop"; readonly id: number };

/** A worker, on any platform. */
export interface Thread {
  postMessage(message: Message): void;
  terminate(): unknown;
  /** Whether it has ended, where that can be known without a turn of the event loop. */
  hasEnded?(): boolean;
}

// About a millisecond.
const SPINS_BETWEEN_CHECKS = 2 ** 17;

/** The shared words of a memory. Growth leaves the view valid, as the memory is shared. */
export const controlWords = (memory: WebAssembly.Memory): Int32Array =>
  new Int32Array(memory.buffer, 0, TAKEN + MAX_SHARES);

/**
 * The chunk for a thread that holds a ticket, and so is sure of one. Each thread goes through a share of its own first:
 * memory is fetched ahead only for a thread that reads on from where it was.
 */
function takeChunk(words: Int32Array, thread: number): number {
  const shares = words[SHARES];
  for (let share = thread % shares; ; share = (share + 1) % shares) {
    const chunk = Math.floor((share * words[CHUNKS]) / shares) + Atomics.add(words, TAKEN + share, 1);
    if (chunk < Math.floor(((share + 1) * words[CHUNKS]) / shares)) return chunk;
  }
}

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
      runChunk(entry, takeChunk(words, thread), words[CHUNKS], words[POINTS], scratch);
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

/**
 * Waits for the chunks that workers hold, and gives whether they were all finished. `checkWorkers` is to clear the
 * word `WORKING` of any that has ended, unless another thread does that.
 */
function awaitWorkers(words: Int32Array, checkWorkers?: () => void): boolean {
  // At most one chunk a worker is left, and a page's main thread may not sleep.
  for (let spins = 1; Atomics.load(words, UNFINISHED) > 0; spins++) {
    if (spins < SPINS_BETWEEN_CHECKS) continue;
    spins = 0;
    checkWorkers?.();
    let thread = 1;
    while (thread < MAX_THREADS && !Atomics.load(words, WORKING + thread)) thread++;
    if (thread === MAX_THREADS) return Atomics.exchange(words, UNFINISHED, 0) === 0;
  }
  return true;
}

/** Ends a launch whose leading thread has ended, so that another can begin. */
export function abandonLaunch(words: Int32Array, checkWorkers: () => void): void {
  Atomics.and(words, TICKET, ~MAX_CHUNKS);
  awaitWorkers(words, checkWorkers);
  Atomics.store(words, TRAPPED, 0);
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
  checkWorkers?: () => void,
): void {
  words[KERNEL] = id;
  words[POINTS] = points;
  words[CHUNKS] = chunks;
  words[SCRATCH] = scratch;
  words[SCRATCH_STRIDE] = stride;
  words[MEMORY_SIZE] = memory.buffer.byteLength / 1024;
  words[UNFINISHED] = chunks;
  for (let share = 0; share < words[SHARES]; share++) words[TAKEN + share] = 0;
  // The ticket's count is 0 between launches, so this also moves to the next epoch.
  Atomics.add(words, TICKET, MAX_CHUNKS + 1 + chunks);
  ring(words);
  const trap = claimChunks(words, 0, () => entry);
  const isWhole = awaitWorkers(words, checkWorkers);
  if (Atomics.exchange(words, TRAPPED, 0)) throw trap ?? new Error("a trap on a worker thread");
  if (!isWhole) throw new Error("a worker ended during the launch");
}
