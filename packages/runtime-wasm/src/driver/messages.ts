// What a device and its driver, the worker that makes its launches in place of the calling thread, tell each other.

/** A launch as the calling thread has prepared it. */
export interface PreparedLaunch {
  readonly kernel: number;
  /** The words of its argument slots. */
  readonly words: readonly number[];
  readonly points: number;
  readonly chunks: number;
  readonly scratch: number;
  readonly stride: number;
  /** Whether the device's other threads are to help. */
  readonly isShared: boolean;
}

/** Launches to make in order, after taking some kernels in and dropping others. */
export interface Order {
  readonly memory: WebAssembly.Memory;
  readonly keep: readonly (readonly [id: number, module: WebAssembly.Module])[];
  readonly drop: readonly number[];
  readonly launches: readonly PreparedLaunch[];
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
