// Buffers, kernels and launches. All work is done by the time that a call returns.
import { DeviceError, type Launch, type Program, type Runtime } from "@weft/codegen";
import type { CCode } from "@weft/codegen/c";
import { arrayTypeOf, type DType, type HostArray, isInteger } from "@weft/dtype";
import { type Block, Heap } from "./heap.js";
import { HEADER_SLOTS, type Host } from "./host.js";
import type { Loader } from "./library.js";

/** Elements in the C heap. */
export class NativeBuffer {
  constructor(
    readonly dtype: DType,
    readonly length: number,
    /** Undefined once it is freed. */
    public block: Block | undefined,
  ) {}
}

/** A program, which is compiled with all the other new ones when one of them first runs. */
export interface NativeKernel {
  readonly name: string;
  /** For each scalar, whether it is passed as a 64-bit integer. */
  readonly wideScalars: readonly boolean[];
  /** The bytes of an element of each local. */
  readonly localWidths: readonly number[];
  /** Its source, until it is compiled. */
  code: CCode | undefined;
  entry: bigint;
  /** Held only to keep `entry` loaded. */
  library?: unknown;
}

type NativeLaunch = Launch<NativeBuffer, NativeKernel>;

// In simple instructions: the least for a chunk, and the least that is worth another thread.
const CHUNK_WORK = 2 ** 13;
const THREAD_WORK = 2 ** 14;
// Enough that threads finish together although they start apart.
const CHUNKS_A_THREAD = 16;
const CACHE_LINE = 64;
// Indices and grid points are int32.
const MAX_COUNT = 2 ** 31 - 1;

let sharedHeap: Heap | undefined;

function blockOf({ block }: NativeBuffer): Block {
  if (!block) throw new DeviceError("native: this buffer was freed");
  return block;
}

/** A kernel's source with names of its own, which no other in the file has. Its function is `symbol`. */
function renamed({ source, entryPoint, globals }: CCode, symbol: string): string {
  const names = [...new Set([entryPoint, ...globals])];
  const renames = names.map((name) => `#define ${name} ${name === entryPoint ? symbol : `${symbol}_${name}`}`);
  return [...renames, source, ...names.map((name) => `#undef ${name}`), ""].join("\n");
}

/** Runs C kernels on the calling thread, with the help of the host's. */
export class NativeRuntime implements Runtime<CCode, NativeBuffer, NativeKernel> {
  readonly maxBufferBytes: number;
  readonly #heap: Heap;
  // A plan compiles all its kernels, and may then run them a few at a time.
  readonly #unlinked: NativeKernel[] = [];
  // Two views of the slots that describe a run.
  #numbers = new Float64Array(0);
  #wides = new BigInt64Array(0);

  constructor(
    private readonly host: Host,
    private readonly load: Loader,
    private readonly threads: number,
  ) {
    sharedHeap ??= new Heap(host);
    this.#heap = sharedHeap;
    this.maxBufferBytes = sharedHeap.capacity;
  }

  alloc(dtype: DType, length: number): NativeBuffer {
    const bytes = (length * dtype.bits) / 8;
    if (!Number.isInteger(length) || !(bytes > 0) || length > MAX_COUNT) {
      throw new DeviceError(`native: a buffer holds from 1 to ${MAX_COUNT} elements, not ${length} of ${dtype}`);
    }
    return new NativeBuffer(dtype, length, this.#heap.allocate(bytes));
  }

  free(buffer: NativeBuffer): void {
    this.#heap.free(blockOf(buffer));
    buffer.block = undefined;
  }

  write(buffer: NativeBuffer, data: HostArray): void {
    if (data.length !== buffer.length || 8 * data.BYTES_PER_ELEMENT !== buffer.dtype.bits) {
      const given = `${data[Symbol.toStringTag]}(${data.length})`;
      throw new DeviceError(`native: cannot write ${given} to a buffer of ${buffer.length} ${buffer.dtype}`);
    }
    this.host.copy(blockOf(buffer).address, data, data.byteLength);
  }

  async read(buffer: NativeBuffer): Promise<HostArray> {
    const copy = new (arrayTypeOf(buffer.dtype))(buffer.length);
    this.host.copy(copy, blockOf(buffer).address, copy.byteLength);
    return copy;
  }

  compile(code: CCode, { name, scalars, locals }: Program): NativeKernel {
    if (typeof code?.source !== "string" || typeof code.entryPoint !== "string" || !Array.isArray(code.globals)) {
      throw new DeviceError(`native: cannot compile ${name}: the renderer gave no CCode, as cRenderer() does`);
    }
    const wideScalars = scalars.map(({ dtype }) => isInteger(dtype) && dtype.bits === 64);
    const kernel = { name, wideScalars, localWidths: locals.map(({ dtype }) => dtype.bits / 8), code, entry: 0n };
    this.#unlinked.push(kernel);
    return kernel;
  }

  run(launches: readonly NativeLaunch[]): void {
    this.#linkFor(launches);
    let [slot, scratchBytes] = [0, 0];
    for (const launch of launches) {
      const { buffers, scalars, locals, grid } = launch;
      const end = slot + HEADER_SLOTS + buffers.length + scalars.length + locals.length + grid.length;
      this.#reserve(end);
      scratchBytes = Math.max(scratchBytes, this.#describe(launch, slot));
      slot = end;
    }
    const scratch = this.#heap.allocate(Math.max(1, scratchBytes));
    this.host.run(this.#numbers, launches.length, scratch.address);
    this.#heap.free(scratch);
  }

  time(launches: readonly NativeLaunch[]): Promise<number[]> {
    this.#linkFor(launches);
    const times = launches.map((launch) => {
      const start = performance.now();
      this.run([launch]);
      return performance.now() - start;
    });
    return Promise.resolve(times);
  }

  #linkFor(launches: readonly NativeLaunch[]): void {
    if (!launches.some(({ kernel }) => kernel.code)) return;
    this.#link([...new Set([...this.#unlinked.splice(0), ...launches.map(({ kernel }) => kernel)])]);
  }

  /** Compiles the new kernels as one file, since starting a compiler takes longer than most kernels do to compile. */
  #link(kernels: readonly NativeKernel[]): void {
    const fresh = kernels.flatMap((kernel) => (kernel.code ? { kernel, code: kernel.code } : []));
    // No identifier of a program has two underscores in a row.
    const symbolOf = (position: number): string => `weft__${position}`;
    const what = fresh[0].kernel.name + (fresh.length > 1 ? ` and ${fresh.length - 1} more` : "");
    const library = this.load(what, fresh.map(({ code }, i) => renamed(code, symbolOf(i))).join(""));
    for (const [i, { kernel }] of fresh.entries()) {
      Object.assign(kernel, { entry: library.symbol(symbolOf(i)), library, code: undefined });
    }
  }

  #reserve(slots: number): void {
    if (slots <= this.#numbers.length) return;
    const wides = new BigInt64Array(2 * slots);
    wides.set(this.#wides);
    [this.#wides, this.#numbers] = [wides, new Float64Array(wides.buffer)];
  }

  /** Writes a launch from the slot `start` on, and gives the bytes of scratch memory that it needs. */
  #describe({ kernel, buffers, scalars, locals, grid, work }: NativeLaunch, start: number): number {
    const [numbers, wides] = [this.#numbers, this.#wides];
    let slot = start + HEADER_SLOTS;
    for (const buffer of buffers) wides[slot++] = blockOf(buffer).address;
    for (let i = 0; i < scalars.length; i++) {
      if (kernel.wideScalars[i]) wides[slot++] = BigInt(scalars[i]);
      else numbers[slot++] = Number(scalars[i]);
    }
    let stride = 0;
    for (let i = 0; i < locals.length; i++) {
      numbers[slot++] = stride;
      stride += Math.ceil((locals[i] * kernel.localWidths[i]) / CACHE_LINE) * CACHE_LINE;
    }
    let points = 1;
    for (const extent of grid) {
      numbers[slot++] = extent;
      points *= extent;
    }
    if (points > MAX_COUNT) {
      throw new DeviceError(`native: ${kernel.name} has ${points} grid points, past the limit of ${MAX_COUNT}`);
    }
    const threads = Math.max(1, Math.min(this.threads, points, Math.floor(work / THREAD_WORK)));
    const chunks = Math.min(threads * CHUNKS_A_THREAD, points, Math.ceil(work / CHUNK_WORK));
    wides[start] = kernel.entry;
    numbers[start + 1] = points;
    numbers[start + 2] = chunks;
    numbers[start + 3] = threads;
    numbers[start + 4] = stride;
    numbers[start + 5] = slot - start - HEADER_SLOTS;
    return threads * stride;
  }
}
