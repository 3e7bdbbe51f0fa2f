// The GLSL renderer: what it can do.
import { dtypes } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import type { Renderer, Target } from "../backend.js";
import { standardLowering } from "../lowering.js";
import { type GlslCode, GlslPrinter } from "./shader.js";

/** What a context has. The defaults are what WebGL2 promises of every context. */
export interface GlslRendererOptions {
  /** The most textures that a shader uses, which is at most its `MAX_TEXTURE_IMAGE_UNITS`. At least 4, and by default 16. */
  readonly maxBuffers?: number;
  /** How many RGBA32UI textures it can draw to at once. By default 4. */
  readonly maxOutputs?: number;
}

function glslTarget({ maxBuffers = 16, maxOutputs = 4 }: GlslRendererOptions): Target {
  if (!Number.isInteger(maxBuffers) || maxBuffers < 4 || !Number.isInteger(maxOutputs) || maxOutputs < 1) {
    const rule = "maxBuffers must be a whole number of at least 4, and maxOutputs of at least 1";
    throw new RangeError(`glslRenderer: ${rule}, but they are ${maxBuffers} and ${maxOutputs}`);
  }
  const types = [dtypes.bool, dtypes.int32, dtypes.uint32, dtypes.float32];
  // Of the transcendental functions only EXP is built in. GLSL promises too little of the others, or nothing.
  // biome-ignore format: a table
  const ops: AluOp[] = [
    "NEG", "ABS", "NOT", "SQRT", "EXP", "FLOOR", "TRUNC", "ROUND", "ADD", "SUB", "MUL", "DIV", "IDIV", "MOD", "MAX",
    "MIN", "AND", "OR", "XOR", "SHL", "SHR", "LT", "LE", "EQ", "NE", "WHERE", "CAST", "BITCAST",
  ];
  return {
    dtypes: types,
    boolInMemory: false,
    ops,
    vectors: { lanes: 4, dtypes: types, ops: [...ops, "SIN", "COS"], registers: 16 },
    maxBuffers,
    maxLocalBytes: 0,
    writes: "own-element",
    texels: { maxOutputs },
    inexactFloats: true,
    whileLoops: true,
    lowering: standardLowering,
  };
}

/** A renderer that writes fragment shaders for WebGL2, for a context with the given limits. */
export function glslRenderer(options: GlslRendererOptions = {}): Renderer<GlslCode> {
  return {
    name: "glsl",
    target: glslTarget(options),
    render: GlslPrinter.render,
  };
}
