// Opens a file, picks its build for a device, and hands the kernels to that device's runtime.
import { DeviceError } from "@weft/runtime";
import { createWasmRuntime } from "@weft/runtime-wasm/internal";
import type { Build, BuildEntry } from "./file/format.js";
import { assertKnown, type Input } from "./inputs.js";
import { type CompiledKernel, ProgramFile, ProgramFileError, programOf, Runner } from "./internal.js";
import { LoadedProgram, type Result } from "./program.js";

/** Options for `loadProgram`. */
export interface LoadOptions {
  /** Where the program runs. By default "wasm". */
  readonly device?: "wasm" | "webgpu";
  /**
   * How many threads run Wasm kernels, the calling one included. By default, one for each core, up to 16. A page that
   * is not cross-origin isolated always has one.
   */
  readonly threads?: number;
  /** The file's Wasm kernels, from `extractWasm`, for a host that compiles none at run time. */
  readonly module?: WebAssembly.Module;
}

type Started = [Build, Runner];

/** The first of the modules that this engine has the instructions for. */
async function compileFirst(file: ProgramFile, entries: readonly BuildEntry[]): Promise<WebAssembly.Module> {
  let cause: unknown;
  for (const { wasm } of entries) {
    try {
      // A cast, since compiling takes a view of shared memory too.
      if (wasm) return await WebAssembly.compile(file.bytes(wasm.module) as Uint8Array<ArrayBuffer>);
    } catch (error) {
      cause = error;
    }
  }
  const advice = "if this host compiles no Wasm at run time, import the kernels and pass them as { module }";
  throw new DeviceError(`loadProgram: cannot compile the kernels (${cause}); ${advice}`, { cause });
}

async function startWasm(file: ProgramFile, entries: readonly BuildEntry[], options: LoadOptions): Promise<Started> {
  const runtime = createWasmRuntime(options.threads);
  const module = options.module ?? (await compileFirst(file, entries));
  const names = WebAssembly.Module.exports(module).map(({ name }) => name);
  const entry = entries.find(({ wasm }) => wasm && names.includes(wasm.label));
  if (!entry) throw new ProgramFileError("loadProgram: the module is not that of this file; extract it again");
  const build = file.json<Build>(entry.build);
  const programs = build.kernels.map(({ signature }) => programOf(signature));
  const handles = new Map(runtime.link(module, programs).map((handle, i) => [build.kernels[i], handle]));
  return [build, new Runner(runtime, (kernel) => handles.get(kernel))];
}

async function startWebGpu(file: ProgramFile, [entry]: readonly BuildEntry[]): Promise<Started> {
  // Bundlers make a file of its own of this half, which a page on Wasm never fetches.
  const { createWebGpuRuntime } = await import("@weft/runtime-webgpu/internal");
  const runtime = await createWebGpuRuntime();
  const build = file.json<Build>(entry.build);
  // A cast, since a build for WebGPU holds WGSL.
  const compile = ({ code, signature }: CompiledKernel): unknown =>
    runtime.compile(code as Parameters<typeof runtime.compile>[0], programOf(signature));
  const handles = new Map(build.kernels.map((kernel) => [kernel, compile(kernel)]));
  return [build, new Runner(runtime, (kernel) => handles.get(kernel))];
}

async function bytesOf(source: Uint8Array | ArrayBuffer | Blob | Response): Promise<Uint8Array> {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (typeof source !== "object" || !source || !("byteLength" in source || "arrayBuffer" in source)) {
    throw new TypeError(`loadProgram: expected bytes, a Blob or a Response, but got ${String(source)}`);
  }
  if ("ok" in source && !source.ok)
    throw new ProgramFileError(`loadProgram: ${source.url} gave status ${source.status}`);
  return new Uint8Array("arrayBuffer" in source ? await source.arrayBuffer() : source);
}

/**
 * Loads a file that `exportProgram` has written. The file holds code, which can reach only the program's own memory, but
 * can use any amount of that and of time. A file that is cut, damaged or newer is refused with a `ProgramFileError`.
 */
export async function loadProgram<Inputs = Readonly<Record<string, Input | number>>, Outputs = Record<string, Result>>(
  source: Uint8Array | ArrayBuffer | Blob | Response,
  options: LoadOptions = {},
): Promise<LoadedProgram<Inputs, Outputs>> {
  assertKnown("loadProgram", options, [{ name: "device" }, { name: "threads" }, { name: "module" }]);
  const { device = "wasm" } = options;
  if (device !== "wasm" && device !== "webgpu") throw new TypeError('loadProgram: device must be "wasm" or "webgpu"');
  const file = new ProgramFile(await bytesOf(source), "loadProgram");
  const entries = file.manifest.builds.filter(({ target }) => target === device);
  if (entries.length === 0) {
    throw new ProgramFileError(
      `loadProgram: the file has no kernels for ${device}; export it with that among its targets`,
    );
  }
  const [build, runner] = await (device === "wasm" ? startWasm(file, entries, options) : startWebGpu(file, entries));
  try {
    return new LoadedProgram(file, build, runner);
  } catch (error) {
    runner.runtime.destroy?.();
    throw error;
  }
}
