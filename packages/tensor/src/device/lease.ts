// Frees memory when its owner says so, or else when the owner is collected. An engine keeps each registration with the
// collector in its old space, along with all that it leads to. So a small lease is registered only if it outlasts the
// synchronous code that made it, and the temporaries of a loop of jitted calls never are.
import { finalizers, noteHeld } from "./collector.js";

const SMALL_BYTES = 2 ** 16;
const MOST_UNREGISTERED = 256;

/** Kept apart from the lease, which it must not hold. */
const afterCollection = (bytes: number, free: () => void) => (): void => {
  free();
  noteHeld(-bytes, true);
};

/** A hold on some device memory. */
export class Lease {
  static readonly #unregistered: Lease[] = [];
  #state: "new" | "registered" | "ended" = "new";

  constructor(
    private readonly bytes: number,
    private readonly free: () => void,
  ) {
    noteHeld(bytes);
    if (bytes > SMALL_BYTES) this.#register();
    else if (Lease.#unregistered.push(this) === 1) void Promise.resolve().then(Lease.#registerAll);
    else if (Lease.#unregistered.length >= MOST_UNREGISTERED) Lease.#registerAll();
  }

  static #registerAll(): void {
    for (const lease of Lease.#unregistered.splice(0)) if (lease.#state === "new") lease.#register();
  }

  /** Frees the memory now. It is to be called once. */
  end(): void {
    if (this.#state === "registered") finalizers.unregister(this);
    this.#state = "ended";
    this.free();
    noteHeld(-this.bytes);
  }

  #register(): void {
    this.#state = "registered";
    finalizers.register(this, afterCollection(this.bytes, this.free), this);
  }
}
