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

/** Calls a function with a path in a new folder that only this user can enter, and then removes the folder. */
function withPrivatePath<T>(parent: string, use: (path: string) => T): T {
  const folder = join(parent, `weft-${randomUUID()}`);
  mkdirSync(folder, { mode: 0o700 });
  try {
    return use(join(folder, "kernels.so"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The loader for a compiler and a cache. */
export async function libraryLoader(compiler: Compiler, cache: Cache | undefined): Promise<Loader> {
  // Only now, since importing koffi loads its binary.
  const koffi = await import("koffi");
  return (what, source, { needsLibc } = { needsLibc: false }) => {
    const key = `${compiler.identity}\n${source}`;
    const kept = cache?.get(key);
    // The process maps a copy of its own, so nothing that later happens to the cache can change running code.
    const loadAt = (path: string): LibraryHandle => {
      if (kept) writeFileSync(path, kept);
      else compiler.build(source, path, needsLibc);
      const library = koffi.load(path);
      if (!kept) cache?.set(key, readFileSync(path));
      return library;
    };
    let cause: unknown;
    // Many systems run no code from /tmp, but the cache's folder may be full, read-only or gone.
    for (const parent of cache ? [cache.folder, tmpdir()] : [tmpdir()]) {
      try {
        return withPrivatePath(parent, loadAt);
      } catch (error) {
        cause = error;
      }
    }
    throw new DeviceError(`native: cannot compile ${what}: ${cause instanceof Error ? cause.message : cause}`, {
      cause,
    });
  };
}
