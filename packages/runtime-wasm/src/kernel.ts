// How any thread calls a kernel. `WasmCode` documents the convention.

/** Runs the grid points from `first` up to `last`. */
export type Entry = (argumentsPointer: number, first: number, last: number, scratchPointer: number) => void;

/** The address of the current launch's arguments. The words that threads share lie before it. */
export const ARGUMENTS = 2048;

/** A module's kernels, working on the given memory. The first is its export `run`, and any others `run1`, `run2` and so on. */
export function instantiate(module: WebAssembly.Module, memory: WebAssembly.Memory): Entry[] {
  // A cast, since exports are untyped; the calling convention gives the signature.
  const exports = new WebAssembly.Instance(module, { env: { memory } }).exports as Record<string, Entry>;
  const entries = [exports.run];
  while (exports[`run${entries.length}`]) entries.push(exports[`run${entries.length}`]);
  return entries;
}

/** Runs one of `chunks` nearly equal parts of a grid. */
export function runChunk(entry: Entry, chunk: number, chunks: number, points: number, scratch: number): void {
  entry(ARGUMENTS, Math.floor((chunk * points) / chunks), Math.floor(((chunk + 1) * points) / chunks), scratch);
}
