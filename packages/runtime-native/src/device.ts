// The native device and its options.
/// <reference types="node" />
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { type Device, type Renderer, verifyTarget } from "@weft/codegen";
import { type CCode, cRenderer } from "@weft/codegen/c";
import { cpuQuota } from "@weft/runtime";
import { Cache, defaultCacheFolder } from "./cache.js";
import { findCompiler } from "./compiler.js";
import { loadHost, MAX_THREADS } from "./host.js";
import { libraryLoader } from "./library.js";
import { NativeRuntime } from "./runtime.js";

/** Options for `native`. */
export interface NativeOptions {
  /** How many threads run kernels, the calling one included, from 1 to 256. By default, one for each core. */
  readonly threads?: number;
  /** The name or path of GCC or Clang, which no shell reads. By default the words of `$CC`, or else `cc`. */
  readonly compiler?: string;
  /** The folder that keeps compiled code between runs, or false for none. By default it is in the user's cache folder. */
  readonly cache?: string | false;
  /** Takes the place of a `cRenderer()` that fits the processor. */
  readonly renderer?: Renderer<CCode>;
}

const shown = (value: unknown): string => (typeof value === "string" ? JSON.stringify(value) : String(value));
const isText = (value: unknown): boolean => typeof value === "string" && value !== "";

/** A device that compiles kernels for this processor, and runs them on all its cores. Rejects if there is no C compiler. */
export async function native(options: NativeOptions = {}): Promise<Device<CCode>> {
  if (typeof options !== "object" || options === null) {
    throw new TypeError(`native: expected options such as { threads: 2 }, but got ${shown(options)}`);
  }
  const {
    threads = Math.min(availableParallelism(), cpuQuota(readFileSync), MAX_THREADS),
    cache = defaultCacheFolder(),
    renderer,
  } = options;
  if (!Number.isInteger(threads) || threads < 1 || threads > MAX_THREADS) {
    throw new RangeError(`native: threads must be a whole number from 1 to ${MAX_THREADS}, but is ${shown(threads)}`);
  }
  if (options.compiler !== undefined && !isText(options.compiler)) {
    throw new TypeError(`native: compiler must be the name or path of a program, but is ${shown(options.compiler)}`);
  }
  if (cache !== false && !isText(cache)) {
    throw new TypeError(`native: cache must be the path of a folder, or false, but is ${shown(cache)}`);
  }
  if (renderer !== undefined && typeof renderer?.render !== "function") {
    throw new TypeError("native: renderer must be a Renderer, such as the result of cRenderer()");
  }
  if (renderer) verifyTarget(renderer.target, "native");
  const compiler = findCompiler(options.compiler);
  const load = await libraryLoader(compiler, cache === false ? undefined : Cache.open(cache));
  return {
    name: "native",
    renderer: renderer ?? cRenderer(compiler.vectors),
    runtime: new NativeRuntime(loadHost(load), load, threads),
  };
}
