// Finds composites where a user or an exporter has written them out. Equal nodes are one object in what these rules see.
import { dtypes } from "@weft/dtype";
import { type Op, type Rule, rule, type UOp, UPat } from "@weft/uop";
import type { Surroundings } from "../surroundings.js";
import { recognizeGelu } from "./gelu.js";
import { recognizeNorm } from "./norm.js";
import { recognizeLogSoftmax, recognizeSoftmax } from "./softmax.js";

type Recognize = (root: UOp, surroundings: Surroundings) => UOp | undefined;

// A formula in 16-bit floats rounds at each step, and is left as it is.
function recognizing(name: string, ops: readonly Op[], recognize: Recognize): Rule<Surroundings> {
  const pattern = UPat.op(ops, { name: "root", dtype: [dtypes.float32, dtypes.float64] });
  return rule(name, pattern, ({ root }, surroundings: Surroundings) => recognize(root, surroundings), {
    tolerance: 1e-5,
  });
}

/** The rules that recognise composites. */
export const recognitions = (): Rule<Surroundings>[] => [
  recognizing("recognize-softmax", ["DIV", "MUL"], recognizeSoftmax),
  recognizing("recognize-log-softmax", ["SUB"], recognizeLogSoftmax),
  recognizing("recognize-norm", ["DIV", "MUL"], recognizeNorm),
  recognizing("recognize-gelu", ["DIV", "MUL"], recognizeGelu),
];
