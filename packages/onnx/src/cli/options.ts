// The options of the `weft-onnx` command.
import type { parseArgs } from "node:util";

export const USAGE = `usage: weft-onnx <model.onnx> [options]

Prints the model's inputs, outputs and operators, and anything in it that weft lacks.

  --bench                  also times it on Wasm, with random floats and with ones for other inputs
  --runs <n>               how many runs to time (default 20)
  --export <model.weft>    compiles it to a file for @weft/run, and writes its types to model.weft.d.ts
  --target <wasm|webgpu>   what to export kernels for; give it twice for both (default wasm)
  --wasm <model.wasm>      also writes the Wasm kernels alone, for a host that compiles none at run time
  --dim <name>=<size>      the size of a named dimension, or for --export a range such as 1..512
  --shape <input>=<1x3x8>  the whole shape of an input, in which a size may be such a range
  --fill <input>=<value>   the value of every element of an input; --export builds it in

A size that is left open is 1 for --bench, and from 1 to 4096 for --export.

The exit status is 0 if weft can load the model, 1 if it lacks something, and 2 if the command could not run.`;

export const OPTIONS = {
  bench: { type: "boolean" },
  export: { type: "string" },
  target: { type: "string", multiple: true },
  wasm: { type: "string" },
  dim: { type: "string", multiple: true },
  shape: { type: "string", multiple: true },
  fill: { type: "string", multiple: true },
  runs: { type: "string", default: "20" },
  help: { type: "boolean", short: "h" },
} as const;

/** The options as they were given. */
export type Settings = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];
