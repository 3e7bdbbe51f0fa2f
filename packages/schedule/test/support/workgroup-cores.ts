// Cores for `largeProgram` that are large enough for the plans that only targets with workgroups have.
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { convolve, matmul } from "./graph.ts";

const transposed = (x) => x.permute([1, 0]);

/** A reduction or, as in a softmax, two that depend on each other, with outputs for each of their terms. */
function reduced(x, axes, pick) {
  const centred = (y, reducer) => y.sub(y.reduce(reducer, axes).expand(y.shape));
  return pick([() => x.reduce(pick(["sum", "max", "argmax"]), axes), () => centred(centred(x, "max"), "sum")])();
}

const scanned = (x, axis, pick) => UOp.of("SCAN", x.dtype, [x], { reducer: pick(["sum", "max", "min"]), axis });

function scattered({ fixed, input, operand, indices, pick }, shape, axis, types) {
  const [count, dtype] = [fixed(5, 90), pick(types)];
  const sources = [input(shape.with(axis, count)).cast(dtype), indices(shape, count), operand(shape).cast(dtype)];
  const node = UOp.of("SCATTER", dtype, sources, { axis, mode: pick(["set", "add", "add", "max"]) });
  return node.cast(dtypes.float32);
}

export const workgroupCores = {
  columns: ({ size, operand, pick }) => reduced(operand([size(60, 150), size(70, 100)]), [0], pick),
  shortRows: ({ size, fixed, operand, pick }) => reduced(operand([size(1400, 1500), fixed(3, 14)]), [1], pick),
  channels: ({ size, fixed, operand, pick }) =>
    reduced(operand([fixed(2, 3), fixed(2, 3), size(4500, 5500)]), [0, 2], pick),
  product({ size, operand, pick }) {
    const [rows, depth, columns] = pick([
      [size(17, 70), size(17, 50), size(17, 70)],
      [64, 48, 72],
    ]);
    const factor = (a, b) => pick([() => operand([a, b]), () => transposed(operand([b, a]))])();
    return matmul(factor(rows, depth), factor(depth, columns));
  },
  deepConvolution({ fixed, input }) {
    const channels = fixed(70, 90);
    return convolve(input([1, channels, 5, 5]), input([fixed(17, 20), channels, 3, 3]), { padding: 1 });
  },
  tiledTranspose({ size, input }) {
    const [rows, columns] = [size(40, 90), size(110, 140)];
    return transposed(input([rows, columns])).add(input([columns, rows]));
  },
  longScan: ({ size, operand, pick }) => scanned(operand([pick([1, 2]), size(300, 4500)]), 1, pick),
  scanOfColumns: ({ size, operand, pick }) => scanned(operand([size(300, 600), size(8, 12)]), 0, pick),
  scatterOfRows: (draw) => scattered(draw, [draw.size(20, 90), draw.size(8, 40)], 0, [dtypes.float32, dtypes.int32]),
  longScatter: (draw) =>
    scattered(draw, [draw.pick([1, 2]), draw.size(8200, 9000)], 1, [
      dtypes.float32,
      dtypes.int32,
      dtypes.int64,
      dtypes.int8,
    ]),
};
