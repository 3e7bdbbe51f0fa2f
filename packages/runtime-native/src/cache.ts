// Compiled code on disk. The cache only saves time: whatever goes wrong with it, the code is compiled again.
import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

// An entry is a library followed by the SHA-256 of this version, its key and the library.
const FORMAT = "weft-native-1";
const DIGEST_BYTES = 32;
const MAX_ENTRIES = 4096;
// Only such names are ever removed, since a user may name a folder that holds other things.
const OWN_NAME = /^weft-[0-9a-f-]{36,64}$/;

const digest = (...parts: readonly (string | Uint8Array)[]): Buffer =>
  parts.reduce((hash, part) => hash.update(part), createHash("sha256").update(FORMAT)).digest();

/** The result of a file operation, or undefined if the system refuses it. */
function attempt<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    // Node gives each error of the system a code, and a wrong call a TypeError.
    if (error instanceof Error && "code" in error && !(error instanceof TypeError)) return undefined;
    throw error;
  }
}

/** Where this user's programs keep their caches, or false if the user has no home. */
export function defaultCacheFolder(): string | false {
  const { XDG_CACHE_HOME = "" } = process.env;
  const usual = (): string => join(homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
  const base = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : (attempt(usual) ?? "");
  return isAbsolute(base) && join(base, "weft", "native");
}

/** A folder of libraries, which any number of processes may use at once. */
export class Cache {
  #writes = 0;

  private constructor(readonly folder: string) {}

  /** The cache in a folder. Warns and gives none if it cannot be made, or if another user could put code in it. */
  static open(path: string): Cache | undefined {
    const folder = resolve(path);
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      const { uid, mode } = statSync(folder);
      if (uid !== process.geteuid?.() || mode & 0o022)
        throw new Error("other users can write to it; it must be yours, with mode 700");
      return new Cache(folder);
    } catch (error) {
      const problem = error instanceof Error ? error.message : error;
      process.emitWarning(`native: compiled code will not be kept in ${folder}: ${problem}`);
      return undefined;
    }
  }

  /** The library that was stored under a key, unless it is missing or damaged. */
  get(key: string): Uint8Array | undefined {
    const path = this.#pathOf(key);
    const entry = attempt(() => readFileSync(path));
    const library = entry?.subarray(0, -DIGEST_BYTES);
    if (!library || !entry?.subarray(-DIGEST_BYTES).equals(digest(key, library))) return undefined;
    attempt(() => utimesSync(path, new Date(), new Date()));
    return library;
  }

  /** Stores a library. A reader sees the old entry or the new one, and never a part. */
  set(key: string, library: Uint8Array): void {
    if (this.#writes++ % (MAX_ENTRIES / 8) === 0) attempt(() => this.#prune());
    const draft = join(this.folder, `weft-${randomUUID()}`);
    attempt(() => {
      writeFileSync(draft, Buffer.concat([library, digest(key, library)]), { mode: 0o600 });
      renameSync(draft, this.#pathOf(key));
    });
    attempt(() => rmSync(draft, { force: true }));
  }

  #pathOf(key: string): string {
    return join(this.folder, `weft-${digest(key).toString("hex")}`);
  }

  /** Removes the half that was used longest ago, if there are too many. */
  #prune(): void {
    const names = readdirSync(this.folder).filter((name) => OWN_NAME.test(name));
    if (names.length <= MAX_ENTRIES) return;
    const entries = names
      .map((name) => join(this.folder, name))
      .map((path) => ({ path, used: attempt(() => statSync(path).mtimeMs) ?? 0 }))
      .sort((a, b) => b.used - a.used);
    for (const { path } of entries.slice(MAX_ENTRIES / 2)) attempt(() => rmSync(path, { recursive: true }));
  }
}
