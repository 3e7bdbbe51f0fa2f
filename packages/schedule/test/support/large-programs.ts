// Random programs around one op that is large enough for a plan of its own. Its operands and what follows it are random
// steps, its sizes are seldom round, and half of the programs have some as variables.
import { dtypes } from "@weft/dtype";
import { graphBuilder, small } from "../../../conformance/dist/random/graph.js";
import { convolve, matmul } from "./graph.ts";
import { programOf } from "./random-programs.ts";

const transposed = (x) => x.permute([1, 0]);

/**
 * Each is given `size(least, most)`, `fixed(least, most)` for a size that must be no variable, `operand(shape)`,
 * `input(shape)` for one that must be in memory, `indices(shape, count)` of which a few are out of range, and `pick`.
 */
export const cores = {
  longSum: ({ size, operand }) => operand([size(1, 5), size(3000, 9000)]).reduce("sum", [1]),
  longColumns: ({ size, operand }) => operand([size(600, 3000), size(4, 19)]).reduce("sum", [0]),
  longReduction: ({ size, operand, pick }) =>
    operand([size(2 ** 16, 2 ** 16 + 9000)]).reduce(pick(["sum", "max", "argmax", "argmin"]), [0]),
  centredRow({ size, input, pick }) {
    const x = input([size(2 ** 18 + 1, 2 ** 18 + 9000)]);
    return x.sub(x.reduce(pick(["sum", "max"]), [0]).expand(x.shape));
  },
  deepProduct({ size, fixed, operand }) {
    const depth = size(4100, 5000);
    return matmul(operand([fixed(2, 3), depth]), operand([depth, fixed(4, 9)]));
  },
  wideProduct({ size, operand }) {
    const depth = size(17, 40);
    return matmul(operand([size(17, 40), depth]), transposed(operand([size(33, 70), depth])));
  },
  gradientProduct({ size, fixed, input }) {
    const depth = size(5, 9);
    return matmul(transposed(input([depth, fixed(64, 80)])), input([depth, fixed(64, 140)]));
  },
  transpose({ fixed, input }) {
    const rows = fixed(16, 1100);
    const columns = Math.ceil(2 ** 18 / rows) + fixed(0, 9);
    return transposed(input([rows, columns])).add(input([columns, rows]));
  },
  paddedPlanes({ size, fixed, operand, pick }) {
    const image = operand([size(1, 2), fixed(16, 18), size(3, 6), size(3, 19)]);
    const [before, after] = [1, 0].map((least) => [0, 0, fixed(0, 2), fixed(least, 2)]);
    const windows = [2, 3].map((axis) => ({ axis, size: fixed(2, 3), stride: fixed(1, 2), dilation: 1 }));
    return image
      .pad(before, after, pick([0, -1]))
      .window(windows)
      .reduce(pick(["sum", "max"]), [4, 5]);
  },
  layer({ size, fixed, operand, input }) {
    const depth = fixed(33, 70);
    return matmul(operand([size(2, 12), depth]), transposed(input([fixed(33, 70), depth])));
  },
  convolutions({ size, fixed, input, pick }) {
    const [channels, side] = [fixed(8, 11), pick([2, 3])];
    const first = convolve(input([size(1, 2), 2, fixed(5, 8), fixed(5, 8)]), input([channels, 2, 2, 2]));
    return convolve(small(first), input([fixed(4, 9), channels, side, side]), { padding: pick([0, 1]) });
  },
};

/** A graph around one of the cores, and the bindings for each of its runs. */
export function largeProgram(choices, core) {
  const { below, pick } = choices;
  const dtype = dtypes.float32;
  // A long sum or scan of a narrower float would round.
  const builder = graphBuilder(choices, { types: [dtype, dtypes.int32], runs: pick([1, 2]), maxElements: 2 ** 17 });
  const fixed = (least, most) => least + below(most - least + 1);
  const size = (least, most) => builder.sizes.draw(() => fixed(least, most), least);
  const input = (shape) => builder.fresh(shape, dtype);
  const ones = (shape) => shape.map(() => 1);
  const operands = [
    input,
    (shape) => small(input(shape).mul(input(shape.with(0, 1)).expand(shape))),
    (shape) =>
      input(shape)
        .pad(ones(shape), ones(shape), 2)
        .shrink(ones(shape).with(-1, pick([0, 2])), shape),
  ];
  const indices = (shape, count) => builder.fresh(shape, dtypes.int32, -1, count + 2);
  const made = builder.grow(
    core({ size, fixed, input, indices, pick, operand: (shape) => pick(operands)(shape) }),
    below(3),
  );
  return programOf(builder.finish([...new Set([made.at(-1), pick(made)])]));
}
