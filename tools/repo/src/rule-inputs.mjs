// Inputs for the tensor rules that match a whole formula, which the fuzzer would never build from a pattern. They are
// drawn at random, and many are near misses: another axis, constant or operation, which a rule must decline.
import { built } from "./built.mjs";

const { dtypes } = await built("dtype");
const { UOp } = await built("uop");
const { broadcast } = await built("uop", "internal.js");
const { convolve, input, matmul, permute } = await built("conformance", "build/graph.js");
const { choicesFor } = await built("conformance", "random/choices.js");

/** The context in which a rule is least held back. The inputs whose names begin with "c" are constants. */
export const surroundings = {
  isConstant: (root) => root.toposort().every(({ op, arg }) => op !== "INPUT" || arg.name.startsWith("c")),
  isPrivate: () => true,
};

const drawn = (count, draw) => Array.from({ length: count }, (_, stream) => draw(choicesFor(0, stream)));

/** Products that are followed by scales and shifts, mostly along one axis. */
export const batchNorms = () =>
  drawn(40, ({ below, pick }) => {
    const dtype = pick([dtypes.float32, dtypes.float64]);
    let y = pick([
      () => matmul(input("x", [3, 2], dtype), input("c", [2, 3], dtype)),
      () => permute(matmul(input("x", [1, 2], dtype), input("c", [2, 3], dtype)), [1, 0]),
      () => convolve(input("x", [2, 1, 3, 3], dtype), input("c", [2, 1, 2, 2], dtype)),
    ])();
    const channels = below(2);
    for (let link = 0, count = 3 + below(3); link < count; link++) {
      const axis = pick([channels, channels, channels, channels, 1 - channels, -1]);
      const shape = y.shape.map((size, each) => (each === axis ? size : 1));
      const tensor = broadcast(input(`c${link}`, shape, dtype), y.shape);
      const constant = below(5) === 0 ? UOp.const(dtype, pick([-1.5, 0.5, 1])) : tensor;
      const op = pick(["ADD", "SUB", "MUL", "MUL", "DIV"]);
      y = op !== "DIV" && below(4) === 0 ? constant.alu(op, y) : y.alu(op, constant);
    }
    return y;
  });
