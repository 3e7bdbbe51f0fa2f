// The Wasm renderer: what it can do, and the calling convention of what it writes.
import { dtypes } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import type { Rendered, Renderer, Target } from "../backend.js";
import { standardLowering } from "../lowering.js";
import { FIRST_LOCAL, RELAXED_MADD, V128 } from "./codes.js";
import { flatten, get, set, simd } from "./encoding.js";
import { encodeProgram } from "./function.js";
import { encodeModule } from "./module.js";

/** A program as a WebAssembly module. It has no `source`: `printProgram` gives a readable listing. */
export interface WasmCode extends Partial<Rendered> {
  /**
   * A module that imports `env.memory`, which must be shared, and exports
   * `run(arguments: i32, first: i32, last: i32, scratch: i32)`.
   *
   * A call runs the grid points from `first` up to but not including `last`, numbered with the last axis fastest.
   * Calls that run at the same time need different `scratch` pointers. `arguments` points at slots of 8 bytes,
   * little-endian, which the call only reads:
   * 1. for each buffer, its address, as a uint32;
   * 2. for each scalar, its value: as itself if it is a 64-bit integer, and otherwise as a float64;
   * 3. for each local, its distance in bytes from `scratch`, as a uint32;
   * 4. for each grid axis, its extent, as a uint32.
   *
   * A bool takes one byte of memory, which is 0 or 1.
   */
  readonly binary: Uint8Array<ArrayBuffer>;
}

/** Options for `wasmRenderer`. */
export interface WasmRendererOptions {
  /**
   * Whether to use the relaxed instructions: the usually fused MUL_ADD on vectors, and DOT_U7. By default, if this engine
   * has them.
   */
  readonly relaxedSimd?: boolean;
}

function hasRelaxedSimd(): boolean {
  const vector = get(FIRST_LOCAL);
  const body = flatten([vector, vector, vector, simd(RELAXED_MADD), set(FIRST_LOCAL)]);
  return typeof WebAssembly === "object" && WebAssembly.validate(encodeModule("probe", [V128], body));
}

function wasmTarget(relaxedSimd: boolean): Target {
  const { bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64 } = dtypes;
  // biome-ignore format: a table
  const ops: AluOp[] = [
    "NEG", "ABS", "NOT", "SQRT", "FLOOR", "TRUNC", "ROUND", "ADD", "SUB", "MUL", "DIV", "MAX", "MIN",
    "AND", "OR", "XOR", "SHL", "SHR", "LT", "LE", "EQ", "NE", "WHERE", "MUL_ADD", "CAST", "BITCAST",
    "DOT_I16", "PICK_BYTES",
  ];
  if (relaxedSimd) ops.push("DOT_U7");
  return {
    dtypes: [bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64],
    ops: [...ops, "IDIV", "MOD"],
    // x86 has sixteen vector registers, of which engines keep two for themselves.
    vectors: {
      lanes: 4,
      dtypes: [float32, int32, uint32, bool],
      ops: [...ops, "SIN", "COS"],
      widens: [int8, int16, uint8, uint16],
      registers: 14,
    },
    maxBuffers: 256,
    maxLocalBytes: 4 * 2 ** 20,
    writes: "anywhere",
    whileLoops: true,
    lowering: standardLowering,
  };
}

/** A renderer that writes WebAssembly SIMD binaries. */
export function wasmRenderer({ relaxedSimd = hasRelaxedSimd() }: WasmRendererOptions = {}): Renderer<WasmCode> {
  return {
    name: "wasm",
    target: wasmTarget(relaxedSimd),
    render: (program) => ({ binary: encodeProgram(program, relaxedSimd) }),
  };
}
