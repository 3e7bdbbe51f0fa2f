// What a device and its driver, the worker that makes its launches in place of the calling thread, tell each other.

/** Launches to make in order, after taking some kernels in and dropping others. */
export interface Order {
  readonly memory: WebAssembly.Memory;
  /** The bytes that it has grown to. */
  readonly size: number;
  readonly keep: readonly (readonly [id: number, module: WebAssembly.Module])[];
  readonly drop: readonly number[];
  /**
   * For each launch: its kernel's id, points, chunks, scratch address and stride; 1 if the device's other threads are to
   * help; and how many words of arguments follow.
   */
  readonly tape: Uint32Array;
}

/** Sent once when the worker has started, and then after each order. */
export interface Report {
  /** The position of the launch that failed, and why. */
  readonly failure?: readonly [launch: number, reason: string];
}

/** A driver's worker, on any platform. */
export interface DriverThread {
  postMessage(order: Order): void;
  terminate(): unknown;
  /** Whether it keeps the process alive, where that is a question. */
  ref?(): void;
  unref?(): void;
}
