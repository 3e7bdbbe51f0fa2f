import { dtypes } from "@weft/dtype";

const { bool, int16, int32, int64, uint8, uint16, uint32, float32, float64 } = dtypes;

/** The least that a target can have and still lack nothing after decomposing. */
export const minimal = {
  dtypes: [bool, int16, int32, int64, uint8, uint16, uint32, float32, float64],
  ops: "ADD MUL DIV SQRT IDIV AND OR XOR SHL SHR LT EQ WHERE CAST BITCAST".split(" "),
  maxBuffers: 4,
  maxLocalBytes: 1024,
  writes: "anywhere",
};
