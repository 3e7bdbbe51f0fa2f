// Buffers, kernels and launches. A call checks its arguments and returns; its work joins one sequence, which waits
// only for pipelines. The queue keeps that order, so a freed buffer can be given out again at once.
import type { Program, Runtime } from "@weft/codegen";
import type { WgslCode } from "@weft/codegen/wgsl";
import { arrayTypeOf, type DType, dtypes, type HostArray } from "@weft/dtype";
import { DeviceError, formatBytes, type Launch } from "@weft/runtime";
import { blame, type Use } from "./blame.js";
import { createLayout, Kernel, type Layout } from "./kernel.js";
import { nudgerFor } from "./nudge.js";
import { attempt, Outcome } from "./outcome.js";
import { type Block, blockOf, Pool, Usage } from "./pool.js";
import { Sequence } from "./sequence.js";
import { type Dispatch, dispatchOf, Submitter } from "./submit.js";
import { durationsOf, MAX_TIMED } from "./timestamps.js";

/** Elements in a device's memory. */
export class Handle {
  isFreed = false;
  /** The outcome of all the work that the contents came from. */
  contents: Outcome;

  constructor(
    readonly owner: WebGpuRuntime,
    readonly dtype: DType,
    readonly length: number,
    readonly block: Block,
  ) {
    this.contents = block.creation;
  }
}

// Indices are int32.
const MAX_LENGTH = 2 ** 31 - 1;
const MAX_IDLE_STAGING_BYTES = 2 ** 26;
/** The value of `GPUMapMode.READ`. */
const READ = 1;

const bytesOf = ({ dtype, length }: Pick<Handle, "dtype" | "length">): number => (length * dtype.bits) / 8;

/** Copies and bindings come in whole words. */
const inWords = (bytes: number): number => Math.ceil(bytes / 4) * 4;

/** Runs WGSL kernels on a GPUDevice. */
export class WebGpuRuntime implements Runtime<WgslCode, Handle, Kernel> {
  readonly maxBufferBytes: number;
  /** Set if the device has the feature `timestamp-query`. */
  readonly time?: (launches: readonly Launch<Handle, Kernel>[]) => Promise<number[]>;
  readonly #sequence = new Sequence();
  readonly #submitter: Submitter;
  readonly #nudge: (awaited: Promise<unknown>) => void;
  readonly #storage: Pool;
  readonly #staging: Pool;
  readonly #layouts = new Map<string, Layout>();
  /** The outcomes that are unknown, and the first failure that no call has rejected with. */
  readonly #unknown = new Set<Outcome>();
  #unreported: DeviceError | undefined;
  #lost: DeviceError | undefined;

  constructor(
    private readonly device: GPUDevice,
    poolBytes: number,
    /** Only held: Dawn crashes if this is collected before its device. */
    readonly gpu?: GPU,
  ) {
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    const maxBlockBytes = Math.floor(Math.min(maxBufferSize, maxStorageBufferBindingSize) / 16) * 16;
    this.maxBufferBytes = maxBlockBytes;
    this.#submitter = new Submitter(device);
    this.#nudge = nudgerFor(device);
    if (device.features.has("timestamp-query")) this.time = (launches) => this.#time(launches);
    const retire = (block: Block): void =>
      this.#sequence.add(() => {
        this.#submitter.groups.forget(block);
        if (block.holder !== "user") block.buffer.destroy();
      });
    const pool = (usage: number, maxIdleBytes: number): Pool =>
      new Pool(device, { usage, maxBlockBytes, maxIdleBytes, retire });
    this.#storage = pool(Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST, poolBytes);
    this.#staging = pool(Usage.MAP_READ | Usage.COPY_DST, Math.min(poolBytes, MAX_IDLE_STAGING_BYTES));
    device.lost.then(({ reason, message }) => this.#lose(reason === "destroyed" ? "it was destroyed" : message));
  }

  /** Ends the device and frees all its memory. */
  destroy(): void {
    this.#lose("it was destroyed");
    this.device.destroy();
  }

  alloc(dtype: DType, length: number): Handle {
    const block = this.#storage.take(this.#checkedBytes(dtype, length));
    return new Handle(this, dtype, length, block);
  }

  /** A handle on the first elements of a user's buffer. */
  wrap(buffer: GPUBuffer, dtype: DType, length: number): Handle {
    if (typeof buffer?.mapAsync !== "function") {
      throw new TypeError(`webgpu: expected a GPUBuffer, but got ${String(buffer)}`);
    }
    const bytes = inWords(this.#checkedBytes(dtype, length));
    if (buffer.size < bytes) {
      throw new DeviceError(
        `webgpu: ${length} elements of ${dtype} need ${bytes} bytes, but the GPUBuffer has ${buffer.size}`,
      );
    }
    if (!(buffer.usage & Usage.STORAGE && buffer.usage & Usage.COPY_SRC)) {
      throw new DeviceError("webgpu: create the GPUBuffer with the usages STORAGE and COPY_SRC");
    }
    const padded = Math.ceil(bytes / 16) * 16;
    return new Handle(this, dtype, length, blockOf(buffer, buffer.size < padded ? bytes : padded, "user"));
  }

  /** The buffer behind a handle, which lasts until that is freed. */
  lend(handle: unknown): GPUBuffer {
    const { block, contents } = this.#checked(handle);
    const error = this.#lost ?? contents.error;
    if (error) throw error;
    if (block.holder === "weft") block.holder = "lent";
    return block.buffer;
  }

  free(handle: Handle): void {
    this.#checked(handle).isFreed = true;
    if (!this.#lost) this.#storage.give(handle.block);
  }

  write(handle: Handle, data: HostArray): void {
    const { block, dtype, length } = this.#checked(handle);
    if (data.length !== length || data.byteLength !== bytesOf(handle)) {
      const given = `${data[Symbol.toStringTag]}(${data.length})`;
      throw new DeviceError(`webgpu: cannot write ${given} to a buffer of ${length} ${dtype}`);
    }
    if (this.#lost) throw this.#lost;
    const { buffer, byteOffset, byteLength } = data;
    let bytes: Uint8Array<ArrayBuffer>;
    // Dawn crashes on shared memory, and the caller may change the array before a later turn.
    if (this.#sequence.isIdle && buffer instanceof ArrayBuffer && byteLength % 4 === 0) {
      bytes = new Uint8Array(buffer, byteOffset, byteLength);
    } else {
      bytes = new Uint8Array(inWords(byteLength));
      bytes.set(new Uint8Array(buffer, byteOffset, byteLength));
    }
    this.#sequence.add(() => {
      const copy = attempt(this.device, "writing a tensor", () =>
        this.device.queue.writeBuffer(block.buffer, 0, bytes),
      );
      handle.contents = this.#watch(Outcome.of([block.creation, copy]));
    });
  }

  async read(handle: Handle): Promise<HostArray> {
    this.#checked(handle);
    if (this.#lost) throw this.#lost;
    return new Promise((resolve) => this.#sequence.add(() => resolve(this.#download(handle))));
  }

  compile(code: WgslCode, program: Program): Kernel {
    if (typeof code?.source !== "string") throw new DeviceError("webgpu: the renderer gave no WGSL source");
    return new Kernel(this.device, code, program, (key) => {
      const layout = this.#layouts.get(key) ?? createLayout(this.device, key);
      this.#layouts.set(key, layout);
      return layout;
    });
  }

  /** `stamps` is to get two timestamps for each launch. */
  run(launches: readonly Launch<Handle, Kernel>[], stamps?: Handle): void {
    if (this.#lost) throw this.#lost;
    if (launches.length === 0) return;
    const uses = launches.map((launch) => {
      const blocks = launch.buffers.map((handle) => this.#checked(handle).block);
      return { dispatch: dispatchOf(launch, blocks), buffers: [...launch.buffers] };
    });
    const compiling = uses.flatMap(({ dispatch }) => dispatch.kernel.compilation.pending ?? []);
    this.#sequence.add(() => this.#start(uses, stamps), compiling.length > 0 ? Promise.all(compiling) : undefined);
  }

  /** Rejects if what made any of the buffers failed. It waits for WebGPU to accept that work, and not to do it. */
  async confirm(handles: readonly Handle[]): Promise<void> {
    const error = await new Promise<DeviceError | undefined>((resolve) =>
      this.#sequence.add(() => resolve(Outcome.of(handles.map(({ contents }) => contents)).answer())),
    );
    this.#report(error);
  }

  async finish(handle?: Handle): Promise<void> {
    let own: Promise<DeviceError | undefined> | undefined;
    await new Promise((resolve) => {
      this.#sequence.add(() => {
        own = handle?.contents.answer();
        const done = this.device.queue.onSubmittedWorkDone().catch((cause) => this.#lose(String(cause)));
        this.#nudge(done);
        resolve(Promise.all([done, ...[...this.#unknown].map(({ pending }) => pending)]));
      });
    });
    this.#report(handle ? await own : this.#unreported);
  }

  /** Throws if the device is lost, or else the error if there is one. */
  #report(error: DeviceError | undefined): void {
    if (error === this.#unreported) this.#unreported = undefined;
    if (this.#lost ?? error) throw this.#lost ?? error;
  }

  /** Submits the launches that are not known to fail, and gives each buffer that they write its outcome. */
  #start(uses: readonly Use<Handle>[], stamps: Handle | undefined): void {
    const before = new Map<Handle, Outcome>();
    const written = new Set<Handle>();
    for (const { dispatch, buffers } of uses) {
      for (const [i, handle] of buffers.entries()) {
        before.set(handle, handle.contents);
        if (dispatch.kernel.layout.key[i] === "w") written.add(handle);
      }
    }
    const blamed = () => blame(uses, (handle) => before.get(handle)?.error);
    const known = blamed();
    const submit = this.#submit(known.sound, stamps?.block);
    const failures = [...new Set(known.spoiled.values())].map((error) => new Outcome(error));
    const whole = this.#watch(Outcome.of([...failures, ...before.values(), submit]));
    if (stamps) stamps.contents = whole;
    if (whole === submit) {
      for (const handle of written) handle.contents = whole;
      return;
    }
    // One bad command, such as binding a buffer that there was no memory for, voids its whole submit.
    const verdict = whole.answer().then((error) => error && (submit.error ? error : blamed().spoiled));
    for (const handle of written) {
      const own = verdict.then((found) => (found instanceof Map ? found.get(handle) : found));
      handle.contents = new Outcome(known.spoiled.get(handle) ?? own);
    }
  }

  #time(launches: readonly Launch<Handle, Kernel>[]): Promise<number[]> {
    const reads: Promise<HostArray>[] = [];
    for (let first = 0; first < launches.length; first += MAX_TIMED) {
      const some = launches.slice(first, first + MAX_TIMED);
      const stamps = this.alloc(dtypes.uint64, 2 * some.length);
      try {
        this.run(some, stamps);
        reads.push(this.read(stamps));
      } finally {
        this.free(stamps);
      }
    }
    return Promise.all(reads).then((all) => all.flatMap(({ buffer }) => durationsOf(buffer)));
  }

  #submit(dispatches: readonly Dispatch[], stamps?: Block): Outcome {
    if (dispatches.length === 0) return new Outcome();
    const causes: Outcome[] = [];
    const submit = attempt(this.device, "running kernels", () => {
      causes.push(this.#submitter.submit(dispatches, stamps).creation);
    });
    return Outcome.of([...causes, submit]);
  }

  async #download(handle: Handle): Promise<HostArray> {
    const { device } = this;
    const bytes = inWords(bytesOf(handle));
    const staging = this.#staging.take(bytes);
    let mapping: Promise<unknown> = Promise.resolve("the copy was not made");
    const copy = attempt(device, "reading a tensor", () => {
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(handle.block.buffer, 0, staging.buffer, 0, bytes);
      device.queue.submit([encoder.finish()]);
      mapping = staging.buffer.mapAsync(READ, 0, bytes).catch((cause) => cause);
      this.#nudge(mapping);
    });
    const [error, refusal] = await Promise.all([
      Outcome.of([handle.contents, staging.creation, copy]).answer(),
      mapping,
    ]);
    if (error || refusal || this.#lost) {
      staging.buffer.destroy();
      this.#report(error);
      // With no error reported, a buffer fails to map only on a device that is gone.
      throw lossOf(String(refusal));
    }
    const elements = staging.buffer.getMappedRange(0, bytes).slice(0, bytesOf(handle));
    staging.buffer.unmap();
    this.#staging.give(staging);
    return new (arrayTypeOf(handle.dtype))(elements);
  }

  /** Has `finish` wait for an outcome, and reject with its error unless a read has done so. */
  #watch(outcome: Outcome): Outcome {
    this.#unreported ??= outcome.error;
    if (outcome.pending) this.#unknown.add(outcome);
    outcome.pending?.then((error) => {
      this.#unknown.delete(outcome);
      this.#unreported ??= error;
    });
    return outcome;
  }

  #lose(reason: string): void {
    this.#lost ??= lossOf(reason);
  }

  #checked(handle: unknown): Handle {
    if (!(handle instanceof Handle) || handle.owner !== this) {
      throw new DeviceError("webgpu: this is no buffer of this device; move the tensor with to(device)");
    }
    if (handle.isFreed) throw new DeviceError("webgpu: this buffer was freed");
    return handle;
  }

  #checkedBytes(dtype: DType, length: number): number {
    if (this.#lost) throw this.#lost;
    if (dtype === dtypes.float64)
      throw new DeviceError("webgpu: WebGPU has no float64; use float32, or the Wasm device");
    const bytes = bytesOf({ dtype, length });
    if (bytes > this.maxBufferBytes) {
      const [wanted, limit] = [bytes, this.maxBufferBytes].map(formatBytes);
      throw new DeviceError(`webgpu: a ${wanted} tensor exceeds this adapter's limit of ${limit} a buffer`);
    }
    if (!Number.isInteger(length) || !(bytes > 0) || length > MAX_LENGTH) {
      throw new DeviceError(`webgpu: a buffer holds from 1 to ${MAX_LENGTH} elements, not ${length} of ${dtype}`);
    }
    return bytes;
  }
}

const lossOf = (reason: string): DeviceError =>
  new DeviceError(
    `webgpu: the device is lost (${reason.trim()}), and its tensors with it; make a new one with \`await webgpu()\``,
  );
