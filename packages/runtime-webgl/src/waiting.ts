// WebGL has no promises. It answers whether work is done, and changes its answer only between tasks, so this asks again
// after each.

// A timer takes a millisecond or more, which is longer than small work does.
const EAGER_MS = 3;

/** Waits for conditions, with one timer among them all. */
export class Poller {
  #waiting: { readonly isDone: () => boolean; readonly resolve: () => void }[] = [];
  #eagerUntil = 0;
  #isAsking = false;
  readonly #channel = new MessageChannel();

  constructor() {
    this.#channel.port1.onmessage = () => this.#ask();
  }

  /** Resolves in the first later task in which `isDone`, which must not throw, says so. */
  until(isDone: () => boolean): Promise<void> {
    this.#eagerUntil = performance.now() + EAGER_MS;
    if (!this.#isAsking) this.#channel.port2.postMessage(0);
    this.#isAsking = true;
    return new Promise((resolve) => this.#waiting.push({ isDone, resolve }));
  }

  #ask(): void {
    this.#waiting = this.#waiting.filter(({ isDone, resolve }) => !isDone() || resolve());
    this.#isAsking = this.#waiting.length > 0;
    if (!this.#isAsking) return;
    // Going by way of a message keeps timers from nesting, which would make each last 4 ms.
    const again = (): void => this.#channel.port2.postMessage(0);
    if (performance.now() < this.#eagerUntil) again();
    else setTimeout(again, 1);
  }
}

/** Resolves when the calls so far are done, or the context is lost. */
export async function fence(gl: WebGL2RenderingContext, poller: Poller): Promise<void> {
  const sync = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
  gl.flush();
  await poller.until(() => !sync || gl.isContextLost() || gl.getSyncParameter(sync, gl.SYNC_STATUS) === gl.SIGNALED);
  gl.deleteSync(sync);
}
