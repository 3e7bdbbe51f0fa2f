// Buffers, kernels and launches. All work is done by the time that a call returns, unless a driver has taken over.
import type { Program, Runtime } from "@weft/codegen";
import type { WasmCode } from "@weft/codegen/wasm";
import { arrayTypeOf, type DType, type HostArray, isInteger } from "@weft/dtype";
import { DeviceError, formatBytes, type Launch } from "@weft/runtime";
import { aligned, type Block } from "./allocator.js";
import { Heap, RESERVED_BYTES } from "./heap.js";
import { ARGUMENTS, instantiate, runChunk } from "./kernel.js";
import { Pool, type SharedKernel } from "./threads/pool.js";
import { MAX_CHUNKS } from "./threads/words.js";

/** Elements in the device's memory. */
export class WasmBuffer {
  /** Set if a launch that was to write it failed, until `write` replaces its elements. */
  error: unknown = undefined;

  constructor(
    readonly dtype: DType,
    readonly length: number,
    /** Undefined once it is freed. */
    public block: Block | undefined,
  ) {}
}

/** A compiled program. */
export interface WasmKernel extends SharedKernel {
  readonly name: string;
  /** For each buffer, whether it is written. */
  readonly written: readonly boolean[];
  /** For each scalar, whether it is passed as a 64-bit integer. */
  readonly wideScalars: readonly boolean[];
  /** The bytes of an element of each local. */
  readonly localWidths: readonly number[];
}

/** Takes the calls that touch memory, while a worker may be doing so. */
export type Detour = Pick<Runtime<WasmCode, WasmBuffer, WasmKernel>, "free" | "write" | "read" | "run">;

/** Takes a launch whose arguments are in so many slots, for another thread to make. */
export type Recorder = (
  kernel: WasmKernel,
  slots: number,
  pool: Pool | undefined,
  points: number,
  chunks: number,
  scratch: number,
  stride: number,
) => void;

// Amounts of work, in simple instructions: the least for a chunk, the least that is quicker for being shared, and
// how much of that kind is done alone before it pays to start workers.
const CHUNK_WORK = 2 ** 14;
const SHARED_WORK = 2 ** 16;
const SPAWN_WORK = 2 ** 22;

// V8 moves to optimised code only between calls, so even one thread runs a large grid in this many.
const CHUNKS = 32;
// Enough that threads finish together although they start apart.
const CHUNKS_A_THREAD = 8;

const SLOTS = (RESERVED_BYTES - ARGUMENTS) / 8;

// Indices and grid points are int32.
const MAX_COUNT = 2 ** 31 - 1;

const isWorthSharing = (points: number, work: number): boolean => points > 1 && work >= SHARED_WORK;

function blockOf({ block }: WasmBuffer): Block {
  if (!block) throw new DeviceError("wasm: this buffer was freed");
  return block;
}

/** Has every later use of what the launches write fail with the error. */
export function spoil(launches: readonly Launch<WasmBuffer, WasmKernel>[], error: unknown): void {
  for (const { kernel, buffers } of launches) {
    for (const [i, buffer] of buffers.entries()) if (kernel.written[i]) buffer.error = error;
  }
}

/** Runs Wasm kernels on the calling thread, with the help of workers. */
export class WasmRuntime implements Runtime<WasmCode, WasmBuffer, WasmKernel> {
  readonly #heap = new Heap();
  readonly maxBufferBytes = this.#heap.capacity;
  readonly memory = this.#heap.memory;
  // These three are a driver's to set.
  declare detour: Detour | undefined;
  declare recorder: Recorder | undefined;
  declare finish?: (buffer?: WasmBuffer) => Promise<void>;
  // Three views of the argument slots.
  readonly #words = new Uint32Array(this.memory.buffer, ARGUMENTS, 2 * SLOTS);
  readonly #floats = new Float64Array(this.memory.buffer, ARGUMENTS, SLOTS);
  readonly #integers = new BigInt64Array(this.memory.buffer, ARGUMENTS, SLOTS);
  #scratch: Block | undefined;
  #pool: Pool | undefined;
  #unsharedWork = 0;
  #kernels = 0;

  constructor(private readonly threads: number) {}

  /** Starts the workers, if there are to be any. They join in when they are ready. */
  startWorkers(): void {
    if (this.threads > 1) this.#pool ??= new Pool(this.memory, this.threads);
  }

  /** Makes the workers ready for this thread's launches, after a driver ended in the middle of one. */
  abandonLaunch(): void {
    this.#pool?.abandon();
  }

  alloc(dtype: DType, length: number): WasmBuffer {
    const bytes = (length * dtype.bits) / 8;
    if (bytes > this.maxBufferBytes) {
      const [wanted, limit] = [bytes, this.maxBufferBytes].map(formatBytes);
      throw new DeviceError(`wasm: ${length} elements of ${dtype} take ${wanted}, past the limit of ${limit} a buffer`);
    }
    if (!Number.isInteger(length) || !(bytes > 0) || length > MAX_COUNT) {
      throw new DeviceError(`wasm: a buffer holds from 1 to ${MAX_COUNT} elements, not ${length} of ${dtype}`);
    }
    return new WasmBuffer(dtype, length, this.#heap.allocate(bytes));
  }

  free(buffer: WasmBuffer): void {
    if (this.detour) this.detour.free(buffer);
    else {
      this.#heap.free(blockOf(buffer));
      buffer.block = undefined;
    }
  }

  write(buffer: WasmBuffer, data: HostArray): void {
    const bytes = this.#bytesOf(buffer);
    if (data.length !== buffer.length || data.byteLength !== bytes.length) {
      const given = `${data[Symbol.toStringTag]}(${data.length})`;
      throw new DeviceError(`wasm: cannot write ${given} to a buffer of ${buffer.length} ${buffer.dtype}`);
    }
    if (this.detour) this.detour.write(buffer, data);
    else {
      bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
      buffer.error = undefined;
    }
  }

  async read(buffer: WasmBuffer): Promise<HostArray> {
    if (this.detour) return this.detour.read(buffer);
    if (buffer.error) throw buffer.error;
    const copy = new (arrayTypeOf(buffer.dtype))(buffer.length);
    new Uint8Array(copy.buffer).set(this.#bytesOf(buffer));
    return copy;
  }

  compile(code: WasmCode, program: Program): WasmKernel {
    try {
      return this.link(new WebAssembly.Module(code.binary), [program])[0];
    } catch (cause) {
      throw new DeviceError(`wasm: cannot compile ${program.name}: ${cause}`, { cause });
    }
  }

  /** The kernels of a module that has one for each of the programs. */
  link(module: WebAssembly.Module, programs: readonly Program[]): WasmKernel[] {
    const entries = instantiate(module, this.memory);
    const first = this.#kernels | 0;
    return programs.map(({ name, buffers, scalars, locals, grid }, i) => {
      const slots = buffers.length + scalars.length + locals.length + grid.length;
      if (slots > SLOTS) throw new RangeError(`it has ${slots} arguments, past the limit of ${SLOTS}`);
      return {
        id: this.#kernels++ | 0,
        module,
        first,
        entry: entries[i],
        name,
        written: buffers.map(({ written }) => written),
        wideScalars: scalars.map(({ dtype }) => isInteger(dtype) && dtype.bits === 64),
        localWidths: locals.map(({ dtype }) => dtype.bits / 8),
      };
    });
  }

  release(kernel: WasmKernel): void {
    this.#pool?.release(kernel);
  }

  run(launches: readonly Launch<WasmBuffer, WasmKernel>[]): void {
    if (this.detour) this.detour.run(launches);
    else {
      // A launch may update a tensor in place, so whatever can be refused is refused before the first.
      for (const launch of launches) this.#prepare(launch);
      for (const launch of launches) this.#launch(launch);
    }
  }

  #bytesOf(buffer: WasmBuffer): Uint8Array {
    return new Uint8Array(this.memory.buffer, blockOf(buffer).address, (buffer.length * buffer.dtype.bits) / 8);
  }

  /** Checks a launch, and makes sure of its scratch memory. */
  #prepare({ kernel, buffers, locals, grid, work }: Launch<WasmBuffer, WasmKernel>): void {
    for (const { error } of buffers) if (error) throw error;
    let points = 1;
    for (const extent of grid) points *= extent;
    if (points > MAX_COUNT) {
      throw new DeviceError(`wasm: ${kernel.name} has ${points} grid points, past the limit of ${MAX_COUNT}`);
    }
    let bytes = 0;
    for (let i = 0; i < locals.length; i++) bytes += aligned(locals[i] * kernel.localWidths[i]);
    if (bytes > 0) this.#reserveScratch(isWorthSharing(points, work) ? bytes * this.threads : bytes);
  }

  #launch(launch: Launch<WasmBuffer, WasmKernel>): void {
    const { kernel, buffers, scalars, locals, grid, work } = launch;
    const words = this.#words;
    let slot = 0;
    for (const buffer of buffers) words[2 * slot++] = blockOf(buffer).address;
    for (let i = 0; i < scalars.length; i++) {
      if (kernel.wideScalars[i]) this.#integers[slot++] = BigInt(scalars[i]);
      else this.#floats[slot++] = Number(scalars[i]);
    }
    let stride = 0;
    for (let i = 0; i < locals.length; i++) {
      words[2 * slot++] = stride;
      stride += aligned(locals[i] * kernel.localWidths[i]);
    }
    let points = 1;
    for (const extent of grid) {
      words[2 * slot++] = extent;
      points *= extent;
    }

    const pool = isWorthSharing(points, work) ? this.#poolFor(work) : undefined;
    const threads = pool ? this.threads : 1;
    const most = Math.min(MAX_CHUNKS, Math.max(CHUNKS, threads * CHUNKS_A_THREAD), points);
    const chunks = work > CHUNK_WORK ? Math.min(most, Math.floor(work / CHUNK_WORK)) : 1;
    const scratch = this.#scratch?.address ?? 0;
    try {
      if (this.recorder) this.recorder(kernel, slot, pool, points, chunks, scratch, stride);
      else if (pool) pool.run(kernel, points, chunks, scratch, stride);
      else for (let chunk = 0; chunk < chunks; chunk++) runChunk(kernel.entry, chunk, chunks, points, scratch);
    } catch (cause) {
      const error = new DeviceError(`wasm: ${kernel.name} failed: ${cause}`, { cause });
      spoil([launch], error);
      throw error;
    }
  }

  #poolFor(work: number): Pool | undefined {
    if (!this.#pool) {
      this.#unsharedWork += work;
      if (this.#unsharedWork >= SPAWN_WORK) this.startWorkers();
    }
    return this.#pool;
  }

  #reserveScratch(bytes: number): void {
    if (this.#scratch && this.#scratch.size < bytes) {
      this.#heap.free(this.#scratch);
      this.#scratch = undefined;
    }
    this.#scratch ??= this.#heap.allocate(bytes);
  }
}
