// The Wasm kernels of an exported program, as a module of their own.
import { ProgramFile, ProgramFileError } from "@weft/run/internal";
import { flag, readOptions, show } from "@weft/tensor/extend";

/** The file in some bytes. `caller` names the function in an error. */
export function openProgram(caller: string, program: Uint8Array): ProgramFile {
  if (!ArrayBuffer.isView(program)) throw new TypeError(`${caller}: expected a Uint8Array, but got ${show(program)}`);
  return new ProgramFile(program, caller);
}

/**
 * The `.wasm` file with a program's kernels, for a host that compiles none at run time, such as Cloudflare Workers.
 * Import it there, and pass it to `loadProgram` as `module`. With `relaxedSimd` it is faster, but not every engine takes it.
 */
export function extractWasm(
  program: Uint8Array,
  options?: { readonly relaxedSimd?: boolean },
): Uint8Array<ArrayBuffer> {
  const name = "extractWasm";
  const allowsRelaxed = flag(name, "relaxedSimd", readOptions(name, options, ["relaxedSimd"]).relaxedSimd);
  const file = openProgram(name, program);
  const found = file.manifest.builds.find(({ wasm }) => wasm && (allowsRelaxed || !wasm.relaxedSimd))?.wasm;
  if (!found)
    throw new ProgramFileError(`${name}: the file has no kernels for wasm; export it with that among its targets`);
  return new Uint8Array(file.bytes(found.module));
}
