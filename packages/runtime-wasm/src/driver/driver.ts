// Lets a device work while the calling thread does something else, which is how several run at the same time. The
// calling thread still keeps the books and prepares each launch; a worker makes them, and other calls wait their turn.
import type { Runtime } from "@weft/codegen";
import type { HostArray } from "@weft/dtype";
import { DeviceError, type Launch } from "@weft/runtime";
import { canShare, spawnDriver } from "#threads";
import { ARGUMENTS } from "../kernel.js";
import { type Detour, spoil, type WasmBuffer, type WasmKernel, WasmRuntime } from "../runtime.js";
import { warnOfWorker } from "../threads/warning.js";
import type { DriverThread, Order, Report } from "./messages.js";

// In simple instructions. Less is finished sooner than a message goes there and back.
const SENT_WORK = 2 ** 17;

/** What a worker's handlers may hold. It must not lead to an idle device, which could then never be collected. */
interface Line {
  answer: ((report: Report | undefined) => void) | undefined;
  isDead: boolean;
  readonly dropped: number[];
}

function connect(line: Line): DriverThread | undefined {
  const hear = (report?: Report): void => {
    const { answer } = line;
    line.answer = undefined;
    line.isDead ||= !report;
    answer?.(report);
  };
  try {
    return spawnDriver(hear);
  } catch (error) {
    // A policy may forbid workers. The calling thread then does all the work.
    warnOfWorker(error);
    return undefined;
  }
}

const collected = /* @__PURE__ */ new FinalizationRegistry<() => void>((end) => end());
const ending = (thread: DriverThread) => () => thread.terminate();
const dropping = (line: Line, id: number) => () => line.dropped.push(id);

class Driver implements Detour {
  /** Settles when the worker has started, or has finished its order and the calls behind it are made. */
  busy: Promise<void> | undefined;
  readonly #line: Line = { answer: undefined, isDead: false, dropped: [] };
  readonly #thread = connect(this.#line);
  readonly #known = new WeakSet<WasmKernel>();
  /** The calls that wait for an order to end. Undefined while there is no order. */
  #waiting: (() => void)[] | undefined;
  /** The first failure of work that was put off, until a call rejects with it. */
  #unreported: unknown;

  constructor(private readonly runtime: WasmRuntime) {
    runtime.finish = (buffer) =>
      this.#ask(() => {
        const error = buffer ? buffer.error : this.#unreported;
        if (error === this.#unreported) this.#unreported = undefined;
        if (error) throw error;
      });
    if (!this.#thread) return;
    collected.register(this, ending(this.#thread));
    this.#expectReport(() => {});
  }

  /** Calls `work`, and sends the worker its launches. It must not be busy. */
  lend<T>(work: () => T): T {
    this.runtime.detour = this;
    try {
      return work();
    } finally {
      this.#settle();
    }
  }

  free(buffer: WasmBuffer): void {
    this.#inTurn(() => this.runtime.free(buffer));
  }

  write(buffer: WasmBuffer, data: HostArray): void {
    // The `slice` of a Node Buffer is a view.
    const kept = this.#waiting ? (data instanceof Uint8Array ? new Uint8Array(data) : data.slice()) : data;
    this.#inTurn(() => this.runtime.write(buffer, kept));
  }

  read(buffer: WasmBuffer): Promise<HostArray> {
    return this.#ask(() => this.runtime.read(buffer));
  }

  run(launches: readonly Launch<WasmBuffer, WasmKernel>[]): void {
    const isWorthSending = launches.reduce((sum, { work }) => sum + work, 0) >= SENT_WORK;
    if (this.#thread && !this.#line.isDead && !this.#waiting && isWorthSending) this.#send(this.#thread, launches);
    else if (this.#waiting) this.#waiting.push(() => this.#runLate(launches));
    else this.#inTurn(() => this.runtime.run(launches));
  }

  /** Runs launches whose caller is no longer there to catch an error. */
  #runLate(launches: readonly Launch<WasmBuffer, WasmKernel>[]): void {
    try {
      this.runtime.run(launches);
    } catch (error) {
      this.#fail(launches, error);
    }
  }

  #fail(launches: readonly Launch<WasmBuffer, WasmKernel>[], error: unknown): void {
    spoil(launches, error);
    this.#unreported ??= error;
  }

  #send(thread: DriverThread, given: readonly Launch<WasmBuffer, WasmKernel>[]): void {
    const { runtime } = this;
    const { memory } = runtime;
    const slots = new Uint32Array(memory.buffer, ARGUMENTS);
    const tape: number[] = [];
    runtime.recorder = (kernel, count, pool, points, chunks, scratch, stride) => {
      pool?.introduce(kernel);
      tape.push(kernel.id, points, chunks, scratch, stride, pool ? 1 : 0, 2 * count);
      for (let i = 0; i < 2 * count; i++) tape.push(slots[i]);
    };
    try {
      this.#inTurn(() => runtime.run(given));
    } finally {
      runtime.recorder = undefined;
    }
    const fresh = [...new Set(given.map(({ kernel }) => kernel))].filter((kernel) => !this.#known.has(kernel));
    const keep: Order["keep"] = fresh.map(({ id, module }) => [id, module]);
    const order = {
      memory,
      size: memory.buffer.byteLength,
      keep,
      drop: this.#line.dropped.splice(0),
      tape: Uint32Array.from(tape),
    };
    // Once all the devices have theirs ready, so that this thread is asleep by the time that the workers want cores.
    queueMicrotask(() => {
      try {
        thread.postMessage(order);
      } catch (error) {
        this.#line.answer?.({ failure: [0, String(error)] });
      }
    });
    for (const kernel of fresh) {
      this.#known.add(kernel);
      collected.register(kernel, dropping(this.#line, kernel.id));
    }
    this.#waiting = [];
    this.#expectReport((report) => {
      const [position, reason] = report?.failure ?? [];
      if (!report) {
        runtime.abandonLaunch();
        this.#fail(given, new DeviceError("wasm: the device's worker has ended"));
      } else if (position !== undefined) {
        // The worker may not have taken them in.
        for (const kernel of fresh) this.#known.delete(kernel);
        this.#fail(given.slice(position), new DeviceError(`wasm: ${given[position].kernel.name} failed: ${reason}`));
      }
      this.#resume();
    });
  }

  #expectReport(then: (report: Report | undefined) => void): void {
    this.#thread?.ref?.();
    this.busy = new Promise((resolve) => {
      this.#line.answer = (report) => {
        this.#thread?.unref?.();
        this.busy = undefined;
        then(report);
        resolve();
      };
    });
  }

  #resume(): void {
    const calls = this.#waiting ?? [];
    this.#waiting = undefined;
    for (const call of calls) {
      try {
        this.#inTurn(call);
      } catch (error) {
        this.#unreported ??= error;
      }
    }
    this.#settle();
  }

  /** Steps out of the device's way if there is nothing to wait for. */
  #settle(): void {
    this.runtime.detour = this.#waiting ? this : undefined;
  }

  /** Makes a call on the runtime itself: now, or else when the worker has finished. */
  #inTurn(call: () => void): void {
    const { runtime } = this;
    const { detour } = runtime;
    if (this.#waiting) return void this.#waiting.push(call);
    runtime.detour = undefined;
    try {
      call();
    } finally {
      runtime.detour = detour;
    }
  }

  #ask<T>(call: () => Promise<T> | T): Promise<T> {
    return new Promise((resolve) => this.#inTurn(() => resolve((async () => call())())));
  }
}

const drivers = /* @__PURE__ */ new WeakMap<WasmRuntime, Driver>();

/**
 * Calls `work`, which uses the runtime. A Wasm runtime's launches then go to a worker of its own, so that `work` returns
 * before they finish. Any other runtime takes its turn after those, since it may work within its calls.
 */
export async function onOwnThread<T>(runtime: Runtime, work: () => Promise<T>): Promise<T> {
  if (!(runtime instanceof WasmRuntime) || !canShare()) {
    // One turn for those to prepare their orders, and one to send them.
    return Promise.resolve().then().then(work);
  }
  const driver = drivers.get(runtime) ?? new Driver(runtime);
  drivers.set(runtime, driver);
  while (driver.busy) await driver.busy;
  return driver.lend(work);
}
