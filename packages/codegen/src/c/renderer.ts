// The C renderer: what it can do.
import { dtypes } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import type { Renderer, Target } from "../backend.js";
import { standardLowering } from "../lowering.js";
import { type CCode, CPrinter } from "./function.js";

/** What the processor has. The code is right on any processor, and quickest on one that fits. */
export interface CRendererOptions {
  /** How many floats a vector holds: 4 (the default, for SSE and NEON), 8 (AVX) or 16 (AVX-512). */
  readonly lanes?: number;
  /** How many vector registers there are, from 8 to 64. By default 16. */
  readonly registers?: number;
  /** Its dot product of bytes: DOT_U7 (AVX2), DOT_U8 (VNNI) or DOT_I8 (NEON's `sdot`). By default it has none. */
  readonly byteDot?: "DOT_U7" | "DOT_U8" | "DOT_I8" | undefined;
  /** Whether it converts float16 by an instruction, as with F16C and NEON. By default it does not. */
  readonly widensHalves?: boolean;
}

function cTarget({ lanes = 4, registers = 16, byteDot, widensHalves }: CRendererOptions): Target {
  if (![4, 8, 16].includes(lanes)) throw new RangeError(`cRenderer: lanes must be 4, 8 or 16, but is ${lanes}`);
  if (!Number.isInteger(registers) || registers < 8 || registers > 64) {
    throw new RangeError(`cRenderer: registers must be a whole number from 8 to 64, but is ${registers}`);
  }
  if (byteDot !== undefined && !["DOT_U7", "DOT_U8", "DOT_I8"].includes(byteDot)) {
    throw new RangeError(`cRenderer: byteDot must be DOT_U7, DOT_U8 or DOT_I8, but is ${byteDot}`);
  }
  const { bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64 } = dtypes;
  // The transcendentals are left to the shared polynomials, which work on vectors and agree with Wasm's.
  // biome-ignore format: a table
  const ops: AluOp[] = [
    "NEG", "ABS", "NOT", "SQRT", "FLOOR", "TRUNC", "ROUND", "ADD", "SUB", "MUL", "DIV", "MAX", "MIN",
    "AND", "OR", "XOR", "SHL", "SHR", "LT", "LE", "EQ", "NE", "WHERE", "MUL_ADD", "CAST", "BITCAST",
    "DOT_I16",
  ];
  if (byteDot) ops.push(byteDot);
  if (widensHalves) ops.push("WIDEN_HALF");
  return {
    dtypes: [bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64],
    ops: [...ops, "IDIV", "MOD"],
    vectors: {
      lanes,
      dtypes: [float32, int32, uint32, bool],
      ops: [...ops, "SIN", "COS"],
      widens: [int8, int16, uint8, uint16],
      registers,
    },
    maxBuffers: 256,
    maxLocalBytes: 4 * 2 ** 20,
    writes: "anywhere",
    whileLoops: true,
    lowering: standardLowering,
  };
}

/** A renderer that writes C, for a processor with the given vectors. */
export function cRenderer(options: CRendererOptions = {}): Renderer<CCode> {
  return {
    name: "c",
    target: cTarget(options),
    render: CPrinter.render,
  };
}
