// The calling thread's side of threading. It works on each launch too, so a worker that is still starting, lacks the
// kernel or has failed only makes the launch slower.
import { spawn } from "#threads";
import type { Entry } from "../kernel.js";
import {
  BELL,
  CHUNKS,
  claimChunks,
  controlWords,
  KERNEL,
  MAIL,
  MAX_CHUNKS,
  MEMORY_SIZE,
  type Message,
  POINTS,
  SCRATCH,
  SCRATCH_STRIDE,
  SLEEPERS,
  type Thread,
  TICKET,
  TRAPPED,
  UNFINISHED,
} from "./protocol.js";

/** A kernel as threads know it. */
export interface SharedKernel {
  readonly id: number;
  readonly module: WebAssembly.Module;
  readonly entry: Entry;
}

let dropped: FinalizationRegistry<readonly Thread[]> | undefined;

function terminate(workers: readonly Thread[]): void {
  for (const worker of workers) worker.terminate();
}

/** Workers that share a memory. They end when the pool is collected. */
export class Pool {
  readonly #workers: Thread[] = [];
  readonly #words: Int32Array;
  readonly #posted = new Set<number>();

  /** Starts one worker fewer than `threads`. */
  constructor(
    private readonly memory: WebAssembly.Memory,
    threads: number,
  ) {
    this.#words = controlWords(memory);
    Atomics.store(this.#words, MAIL, 1);
    dropped ??= new FinalizationRegistry(terminate);
    dropped.register(this, this.#workers);
    try {
      for (let thread = 1; thread < threads; thread++) {
        this.#workers.push(spawn());
        this.#workers[thread - 1].postMessage({ kind: "start", memory, thread });
      }
    } catch {
      // A policy may forbid workers, or sharing memory with them. The calling thread then does all the work.
      terminate(this.#workers.splice(0));
    }
  }

  /** Runs a grid to its end, in at most `MAX_CHUNKS` chunks. Thread `t` has its scratch at `scratch + t * stride`. */
  run(kernel: SharedKernel, points: number, chunks: number, scratch: number, stride: number): void {
    const words = this.#words;
    const { id, module } = kernel;
    if (!this.#posted.has(id)) {
      this.#posted.add(id);
      this.#post({ kind: "keep", id, module });
    }
    words[KERNEL] = id;
    words[POINTS] = points;
    words[CHUNKS] = chunks;
    words[SCRATCH] = scratch;
    words[SCRATCH_STRIDE] = stride;
    words[MEMORY_SIZE] = this.memory.buffer.byteLength / 1024;
    words[UNFINISHED] = chunks;
    // The ticket's count is 0 between launches, so this also moves to the next epoch.
    Atomics.add(words, TICKET, MAX_CHUNKS + 1 + chunks);
    this.#ring();
    const trap = claimChunks(words, 0, () => kernel.entry);
    // At most one chunk a worker is left, and a page's main thread may not sleep.
    while (Atomics.load(words, UNFINISHED) > 0);
    if (Atomics.exchange(words, TRAPPED, 0)) throw trap ?? new Error("a trap on a worker thread");
  }

  /** Lets the workers drop a kernel. */
  release({ id }: SharedKernel): void {
    if (!this.#posted.delete(id)) return;
    this.#post({ kind: "drop", id });
    this.#ring();
  }

  #post(message: Message): void {
    for (const worker of this.#workers) worker.postMessage(message);
    Atomics.add(this.#words, MAIL, 1);
  }

  #ring(): void {
    Atomics.add(this.#words, BELL, 1);
    if (Atomics.load(this.#words, SLEEPERS) > 0) Atomics.notify(this.#words, BELL);
  }
}
