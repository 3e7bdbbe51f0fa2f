// Inputs for the tensor rules that match a whole formula, which the fuzzer would never build from a pattern. They are
// drawn at random, and many are near misses: another axis, constant or operation, which a rule must decline.
import { built } from "./built.mjs";

const { dtypes } = await built("dtype");
const { UOp } = await built("uop");
const { broadcast, reduced } = await built("uop", "internal.js");
const { convolve, input, matmul } = await built("conformance", "build/graph.js");
const { choicesFor } = await built("conformance", "random/choices.js");

/** The context in which a rule is least held back. The inputs whose names begin with "c" are constants. */
export const surroundings = {
  isConstant: (root) => root.toposort().every(({ op, arg }) => op !== "INPUT" || arg.name.startsWith("c")),
  isPrivate: () => true,
};

const drawn = (count, draw) => Array.from({ length: count }, (_, stream) => draw(choicesFor(0, stream)));

const CONVOLUTION = {
  kind: "convolution",
  groups: 1,
  slides: [{ size: 2, stride: 1, dilation: 1, before: 0, after: 0 }],
};

/** Products that are followed by scales and shifts, mostly along one axis. */
export const batchNorms = () =>
  drawn(40, ({ below, pick }) => {
    const dtype = pick([dtypes.float32, dtypes.float64]);
    let y = pick([
      () => matmul(input("x", [3, 2], dtype), input("c", [2, 3], dtype)),
      () => matmul(input("x", [1, 2], dtype), input("c", [2, 3], dtype)).permute([1, 0]),
      () => UOp.of("COMPOSITE", dtype, [input("x", [2, 1, 3], dtype), input("c", [2, 1, 2], dtype)], CONVOLUTION),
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

/** Convolutions in one to three dimensions, most of whose kernels have three rows. A negative padding cuts the image. */
export const convolutions = () =>
  drawn(30, ({ below, pick }) => {
    const [groups, inputs, outputs] = [pick([1, 1, 1, 1, 1, 2]), 1 + below(2), 1 + below(2)];
    const slides = Array.from({ length: pick([1, 2, 2, 2, 2, 3]) }, (_, axis) => ({
      size: axis === 0 ? pick([3, 3, 3, 3, 3, 2]) : 1 + below(3),
      stride: below(axis === 0 ? 8 : 3) === 0 ? 2 : 1,
      dilation: below(axis === 0 ? 8 : 3) === 0 ? 2 : 1,
      before: below(4) - 1,
      after: below(4) - 1,
    }));
    const lengths = slides.map(({ size, dilation, before, after }) =>
      Math.max(3, (size - 1) * dilation + 1 - before - after + below(3)),
    );
    const x = input("x", [1 + below(2), groups * inputs, ...lengths], dtypes.float32);
    const weight = input("c", [groups * outputs, inputs, ...slides.map(({ size }) => size)], dtypes.float32);
    return UOp.of("COMPOSITE", dtypes.float32, [x, weight], { kind: "convolution", groups, slides });
  });

/** The ways to write the steps of a formula on a cube. `slip` chooses between what is right and a mistake. */
function writerFor({ below, pick }, slip) {
  const dtype = pick([dtypes.float32, dtypes.float64]);
  const [x, y] = ["x", "y"].map((name) => input(name, [3, 3, 3], dtype));
  const axes = pick([[2], [2], [1], [1, 2], [0, 1, 2]]);
  const number = (value) => UOp.const(dtype, slip(value, value * pick([1.01, -1])));
  const commuted = (op) => (a, b) => (below(2) ? a.alu(op, b) : b.alu(op, a));
  const [times, plus] = [commuted("MUL"), commuted("ADD")];
  const over = (a, n) => (below(2) ? a.div(number(n)) : times(a, number(1 / n)));
  const reduce = (reducer, of) => reduced(slip(reducer, "prod"), of, slip(axes, [0]));
  const spread = (row) => broadcast(slip(row, row.reshape(row.shape.toReversed())), x.shape);
  const divided = (a, row) => (below(2) ? a.div(spread(row)) : times(a, spread(number(1).div(row))));
  const mean = (of) => over(reduce("sum", of), 3 ** axes.length);
  const square = (of) => (below(3) ? of.mul(slip(of, y)) : of.alu("POW", number(2)));
  return { below, pick, x, y, axes, slip, number, times, plus, over, reduce, spread, divided, mean, square };
}

function softmax({ below, x, y, slip, reduce, spread, divided }) {
  const shifted = below(2) ? x : x.sub(spread(reduce("max", slip(x, y))));
  const total = reduce("sum", slip(shifted, y).exp());
  return below(2) ? divided(shifted.exp(), total) : shifted.sub(spread(slip(total.log(), total)));
}

function norm({ below, x, y, axes, slip, number, times, plus, spread, divided, mean, square }) {
  const isCentred = below(3) > 0;
  const centre = (of) =>
    below(3) ? mean(of) : UOp.of("COMPOSITE", x.dtype, [of], { kind: "centre", axes: slip(axes, [0]) });
  const deviation = () => (slip(isCentred, !isCentred) ? x.sub(spread(centre(slip(x, y)))) : x);
  const variance = plus(mean(square(deviation())), number(0.25));
  const root = below(3) ? variance.sqrt() : variance.alu("POW", number(0.5));
  return divided(below(3) ? deviation() : times(y, deviation()), root);
}

function gelu({ below, pick, x, y, slip, number, times, plus, over, square }) {
  const cube = below(2) ? times(square(x), x) : x.alu("POW", number(3));
  const cubic = pick([
    () => times(number(Math.sqrt(2 / Math.PI)), plus(x, times(number(0.044715), cube))),
    () => times(times(x, number(Math.sqrt(2 / Math.PI))), plus(number(1), times(times(number(0.044715), x), x))),
  ])();
  const t = below(2) ? over(slip(x, y), Math.SQRT2).alu(slip("ERF", "TANH")) : cubic.alu(slip("TANH", "ERF"));
  const gate = plus(number(1), t);
  return pick([
    () => times(over(x, 2), gate),
    () => over(times(x, gate), 2),
    () => times(slip(x, y), over(gate, 2)),
    () => times(x, plus(number(0.5), over(t, 2))),
  ])();
}

/** A formula as it should be, and then once with each mistake that it allows. */
function withMistakes(formula, stream) {
  const write = (mistake) => {
    let places = 0;
    const root = formula(writerFor(choicesFor(0, stream), (right, wrong) => (places++ === mistake ? wrong : right)));
    return { root, places };
  };
  const { root, places } = write(-1);
  return [root, ...Array.from({ length: places }, (_, mistake) => write(mistake).root)];
}

/** Softmax, norms and GELU, written out in many ways. */
export const formulas = () =>
  [softmax, norm, gelu].flatMap((formula) =>
    Array.from({ length: 8 }, (_, stream) => withMistakes(formula, stream)).flat(),
  );
