// The WGSL renderer: what it can do.
import { dtypes } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import type { MatrixConfiguration, Renderer, Target } from "../backend.js";
import { standardLowering } from "../lowering.js";
import { type WgslCode, WgslPrinter } from "./module.js";

/** What a device has. The defaults are what WebGPU promises of every device. */
export interface WgslRendererOptions {
  /** Its `maxStorageBuffersPerShaderStage`. At least 4, and by default 8. */
  readonly maxBuffers?: number;
  /** Its `maxComputeWorkgroupStorageSize`. By default 16,384. */
  readonly maxLocalBytes?: number;
  /** The most threads of a workgroup that lies along x. By default 256. */
  readonly maxThreads?: number;
  /** Whether it has the feature `shader-f16`. */
  readonly f16?: boolean;
  /** Whether its WGSL has the language feature `packed_4x8_integer_dot_product`. */
  readonly packedDot?: boolean;
  /** Set if it has the feature `subgroups`. */
  readonly subgroups?: {
    readonly minSize: number;
    readonly maxSize: number;
    /** Whether its WGSL has the language feature `subgroup_id`. */
    readonly numbered?: boolean;
    /** The products of its feature `chromium-experimental-subgroup-matrix`. */
    readonly matrices?: readonly MatrixConfiguration[];
  };
}

function checked(name: string, value: number, least: number): number {
  if (Number.isInteger(value) && value >= least) return value;
  throw new RangeError(`wgslRenderer: ${name} must be a whole number of at least ${least}, but is ${value}`);
}

function wgslTarget(options: WgslRendererOptions): Target {
  const { maxBuffers = 8, maxLocalBytes = 16384, maxThreads = 256, f16, subgroups } = options;
  const numbers = [dtypes.int32, dtypes.uint32, dtypes.float32, ...(f16 ? [dtypes.float16] : [])];
  const types = [dtypes.bool, ...numbers];
  // The logarithms, SIN and COS are left to the shared polynomials, since the built-in ones promise only an absolute
  // error. So are EXP2 and POW, whose error would grow with the result.
  // biome-ignore format: a table
  const ops: AluOp[] = [
    "NEG", "ABS", "NOT", "SQRT", "EXP", "TANH", "FLOOR", "TRUNC", "ROUND", "ADD", "SUB", "MUL", "DIV", "IDIV", "MOD",
    "MAX", "MIN", "AND", "OR", "XOR", "SHL", "SHR", "LT", "LE", "EQ", "NE", "WHERE", "MUL_ADD", "CAST", "BITCAST",
  ];
  if (options.packedDot) ops.push("DOT_I8");
  return {
    dtypes: types,
    boolInMemory: false,
    ops,
    // 128 floats a thread, which leaves a GPU room for several workgroups on each core.
    vectors: { lanes: 4, dtypes: types, ops: [...ops, "SIN", "COS"], registers: 32 },
    workgroups: {
      maxThreads: checked("maxThreads", maxThreads, 1),
      subgroups: subgroups && {
        minSize: checked("subgroups.minSize", subgroups.minSize, 1),
        maxSize: checked("subgroups.maxSize", subgroups.maxSize, subgroups.minSize),
        dtypes: numbers,
        numbered: subgroups.numbered ?? false,
        matrices: subgroups.matrices?.filter(
          ({ input, result }) => numbers.includes(input) && numbers.includes(result),
        ),
      },
    },
    maxBuffers: checked("maxBuffers", maxBuffers, 4),
    maxLocalBytes: checked("maxLocalBytes", maxLocalBytes, 0),
    writes: "anywhere",
    language: "wgsl",
    inexactFloats: true,
    whileLoops: true,
    lowering: standardLowering,
  };
}

/** A renderer that writes WGSL, for a device with the given limits and features. */
export function wgslRenderer(options: WgslRendererOptions = {}): Renderer<WgslCode> {
  return {
    name: "wgsl",
    target: wgslTarget(options),
    render: WgslPrinter.render,
  };
}
