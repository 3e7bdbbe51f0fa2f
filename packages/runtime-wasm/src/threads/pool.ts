// The calling thread's side of threading. It works on each launch too, so a worker that is still starting, lacks the
// kernel or has failed only makes the launch slower. One that ends while it holds a chunk fails that launch.
import { spawn } from "#threads";
import type { Entry } from "../kernel.js";
import { abandonLaunch, controlWords, leadLaunch, type Message, ring, type Thread } from "./protocol.js";
import { warnOfWorker } from "./warning.js";
import { MAIL, MAX_SHARES, SHARES, WORKING } from "./words.js";

/** A kernel as threads know it. */
export interface SharedKernel {
  readonly id: number;
  readonly module: WebAssembly.Module;
  /** The id of the first kernel of that module. */
  readonly first: number;
  readonly entry: Entry;
}

let dropped: FinalizationRegistry<readonly Thread[]> | undefined;

function terminate(workers: readonly Thread[]): void {
  for (const worker of workers) worker.terminate();
}

// Outside the pool, which a worker's handler must not keep from being collected.
const dismissing = (words: Int32Array, thread: number) => () => void Atomics.store(words, WORKING + thread, 0);

/** Workers that share a memory. They end when the pool is collected. */
export class Pool {
  readonly #workers: Thread[] = [];
  readonly #words: Int32Array;
  readonly #posted = new Set<number>();
  readonly #checkWorkers = (): void => {
    for (const [i, worker] of this.#workers.entries()) {
      if (Atomics.load(this.#words, WORKING + i + 1) && worker.hasEnded?.()) dismissing(this.#words, i + 1)();
    }
  };

  /** Starts one worker fewer than `threads`. */
  constructor(
    private readonly memory: WebAssembly.Memory,
    threads: number,
  ) {
    this.#words = controlWords(memory);
    Atomics.store(this.#words, MAIL, 1);
    Atomics.store(this.#words, SHARES, Math.min(threads, MAX_SHARES));
    dropped ??= new FinalizationRegistry(terminate);
    dropped.register(this, this.#workers);
    try {
      for (let thread = 1; thread < threads; thread++) {
        this.#workers.push(spawn(dismissing(this.#words, thread)));
        this.#workers[thread - 1].postMessage({ kind: "start", memory, thread });
      }
    } catch (error) {
      // A policy may forbid workers, or sharing memory with them. The calling thread then does all the work.
      terminate(this.#workers.splice(0));
      warnOfWorker(error);
    }
  }

  /** Sends the workers a kernel's module, unless they have it. */
  introduce({ first: id, module }: SharedKernel): void {
    if (this.#posted.has(id)) return;
    this.#posted.add(id);
    this.#post({ kind: "keep", id, module });
  }

  /** Runs a grid to its end, as `leadLaunch` does. */
  run(kernel: SharedKernel, points: number, chunks: number, scratch: number, stride: number): void {
    this.introduce(kernel);
    leadLaunch(this.#words, this.memory, kernel, points, chunks, scratch, stride, this.#checkWorkers);
  }

  /** Ends the launch of a driver that has ended. */
  abandon(): void {
    abandonLaunch(this.#words, this.#checkWorkers);
  }

  /** Lets the workers drop a kernel. */
  release({ id }: SharedKernel): void {
    if (!this.#posted.delete(id)) return;
    this.#post({ kind: "drop", id });
    ring(this.#words);
  }

  #post(message: Message): void {
    for (const worker of this.#workers) worker.postMessage(message);
    Atomics.add(this.#words, MAIL, 1);
  }
}
