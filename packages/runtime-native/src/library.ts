// From C source to a library in this process, by way of the cache.
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DeviceError } from "@weft/codegen";
import type { LibraryHandle } from "koffi";
import type { Cache } from "./cache.js";
import type { Compiler } from "./compiler.js";

/** Compiles and loads a file. The library stays loaded while its handle is held. `what` names it in an error. */
export type Loader = (what: string, source: string, options?: { readonly needsLibc: boolean }) => LibraryHandle;

/** A new folder that only this user can enter. The cache's comes first, since many systems run no code from /tmp. */
function privateFolder(cache: Cache | undefined): string {
  const folder = join(cache?.folder ?? tmpdir(), `weft-${randomUUID()}`);
  try {
    mkdirSync(folder, { mode: 0o700 });
    return folder;
  } catch (error) {
    if (cache) return privateFolder(undefined);
    throw error;
  }
}

/** The loader for a compiler and a cache. */
export async function libraryLoader(compiler: Compiler, cache: Cache | undefined): Promise<Loader> {
  // Only now, since importing koffi loads its binary.
  const koffi = await import("koffi");
  return (what, source, { needsLibc } = { needsLibc: false }) => {
    const key = `${compiler.identity}\n${source}`;
    let folder: string | undefined;
    try {
      // The process maps a copy of its own, so nothing that later happens to the cache can change running code.
      folder = privateFolder(cache);
      const path = join(folder, "kernels.so");
      const kept = cache?.get(key);
      if (kept) writeFileSync(path, kept);
      else compiler.build(source, path, needsLibc);
      const library = koffi.load(path);
      if (!kept) cache?.set(key, readFileSync(path));
      return library;
    } catch (cause) {
      const problem = cause instanceof Error ? cause.message : cause;
      throw new DeviceError(`native: cannot compile ${what}: ${problem}`, { cause });
    } finally {
      if (folder) rmSync(folder, { recursive: true, force: true });
    }
  };
}
