// Keeps calls in their order while some of them wait for a pipeline.

/** Runs tasks in the order given: at once, unless one has something to wait for. Tasks must not throw. */
export class Sequence {
  #last: Promise<void> | undefined;

  /** Whether a task given now would run before `add` returns. */
  get isIdle(): boolean {
    return this.#last === undefined;
  }

  /** Runs `task` after the earlier ones, and after `ready`, which must not reject. */
  add(task: () => void, ready?: Promise<unknown>): void {
    if (!this.#last && !ready) {
      task();
      return;
    }
    const last = Promise.all([this.#last, ready]).then(() => {
      if (this.#last === last) this.#last = undefined;
      task();
    });
    this.#last = last;
  }
}
