import { standardLowering } from "@weft/codegen";
import { dtypes } from "@weft/dtype";

const { bool, int16, int32, int64, uint8, uint16, uint32, float32, float64 } = dtypes;

/** The least that a target can have and still lack nothing after decomposing. */
export const minimal = {
  dtypes: [bool, int16, int32, int64, uint8, uint16, uint32, float32, float64],
  ops: "ADD MUL DIV SQRT IDIV AND OR XOR SHL SHR LT EQ WHERE CAST BITCAST".split(" "),
  lowering: standardLowering,
  maxBuffers: 4,
  maxLocalBytes: 1024,
  writes: "anywhere",
};

const ops = [...minimal.ops, ..."NEG ABS NOT SUB MOD MAX MIN LE NE FLOOR TRUNC ROUND MUL_ADD".split(" ")];

/** A target like WebGPU's: all that it stores is 32 bits wide. */
export const words = {
  dtypes: [bool, int32, uint32, float32],
  boolInMemory: false,
  ops,
  vectors: { lanes: 4, dtypes: [bool, int32, uint32, float32], ops, registers: 32 },
  workgroups: { maxThreads: 64 },
  lowering: standardLowering,
  maxBuffers: 8,
  maxLocalBytes: 16384,
  writes: "anywhere",
};
