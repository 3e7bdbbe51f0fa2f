import { reference } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { splitConstants } from "@weft/schedule/internal";
import { evaluate, graphRewrite, PatternMatcher, UOp, verify } from "@weft/uop";
import { broadcast, elementsOf, inlineComposites } from "@weft/uop/internal";
import { expect, test } from "vitest";
import { randomGraph } from "../../conformance/dist/random/graph.js";
import { forEachProgram } from "./support/check.ts";
import { graphOf, input, matmul } from "./support/graph.ts";
import { programOf } from "./support/random-programs.ts";

const bytesOf = ({ shape, dtype }) => (elementsOf(shape) * dtype.bits) / 8;

function split(outputs, isConstant, mostBytes = Infinity) {
  const fn = graphOf(
    ...graphRewrite(inlineComposites(UOp.of("SINK", dtypes.void, outputs)), new PatternMatcher([])).src,
  );
  const constants = new Set(fn.inputs.filter(isConstant));
  return { fn, constants, ...splitConstants(fn, constants, mostBytes) };
}

test("the parts of a random function compute what it does", async () => {
  const { target } = reference().renderer;
  let folded = 0;
  const check = async (choices) => {
    const { graph, runs } = programOf(randomGraph(choices, target, choices.pick([1, 1, 3])));
    // An output that is itself constant is never folded, so each is joined to something that is not.
    const flag = input("flag", [], dtypes.bool);
    const outputs = graph.outputs.map((output) => flag.where(output, UOp.const(output.dtype, 0)));
    const mostBytes = choices.pick([Infinity, Infinity, 40]);
    const isConstant = ({ arg }) => arg.name !== "flag" && choices.below(5) > 0;
    const { fn, constants, folds, rest } = split(outputs, isConstant, mostBytes);
    const kept = folds.flatMap((fold) => fold.outputs);
    folded += kept.length;
    expect(kept.reduce((sum, node) => sum + bytesOf(node), 0)).toBeLessThanOrEqual(mostBytes);
    for (const run of runs) {
      const bindings = { ...run, flag: [1] };
      const values = folds.flatMap((fold) => {
        expect(fold.inputs.every((each) => constants.has(each))).toBe(true);
        const own = Object.fromEntries(fold.inputs.map(({ arg }) => [arg.name, run[arg.name]]));
        return fold.outputs.map((output) => [evaluate(output, own)].flat());
      });
      const added = rest.inputs.slice(fn.inputs.length).map(({ arg }, i) => [arg.name, values[i]]);
      for (const [i, output] of rest.outputs.entries()) {
        verify(output);
        expect(evaluate(output, { ...bindings, ...Object.fromEntries(added) })).toEqual(evaluate(outputs[i], bindings));
      }
    }
  };
  await forEachProgram(check, { seed: 1, numRuns: 200 });
  expect(folded).toBeGreaterThan(60);
});

const N = 256;
const x = input("x", [N, N]);
const [w, v] = [input("w", [N, N]), input("v", [N, N])];
const [row, half, bytes] = [
  input("row", [N]),
  input("half", [N, N], dtypes.float16),
  input("bytes", [N, N], dtypes.int8),
];
const across = (vector) => broadcast(vector, [N, N]);
const positions = UOp.of("IOTA", dtypes.float32, [], { size: N });
const mask = across(positions).lt(broadcast(positions.reshape([N, 1]), [N, N]));
const shared = matmul(w, v);

// biome-ignore format: a case a line
test.each([
  ["a scaled weight", [matmul(x, w.mul(2))], [[N * N]]],
  ["a product of weights", [matmul(x, matmul(w, v))], [[N * N]]],
  ["a padded weight", [matmul(x.pad([0, 0], [0, 1]), w.pad([0, 0], [1, 0]))], [[(N + 1) * N]]],
  ["a costly function of a weight", [x.add(w.exp())], [[N * N]]],
  ["a vector, before it is broadcast", [x.mul(across(row.sqrt()))], [[N]]],
  ["a sum", [x.mul(broadcast(w.reduce("sum", [0, 1]), [N, N]))], [[1]]],
  ["just the part that is read", [x.shrink([0, 0], [1, N]).add(w.exp().shrink([3, 0], [1, N]))], [[N]]],
  ["values that share work, together", [matmul(x, shared.exp()), matmul(x, shared.neg()), matmul(x, w.neg())], [[N * N, N * N], [N * N]]],
  ["the scales of a dequantised weight, and not that weight", [matmul(x, bytes.cast(dtypes.float32).mul(across(row.sqrt())))], [[N]]],
])("it keeps %s", (_, outputs, lengths) => {
  const { folds } = split(outputs, (each) => each !== x);
  expect(folds.map((fold) => fold.outputs.map(({ shape }) => elementsOf(shape)))).toEqual(lengths);
});

test.each([
  ["a view", matmul(x, w.permute([1, 0]))],
  ["cheap work on what is read once", x.add(w.mul(2))],
  ["a widened weight", matmul(x, half.cast(dtypes.float32).mul(2))],
  ["a mask", matmul(x, mask.where(UOp.const(dtypes.float32, 1), 0))],
  ["an outer product", matmul(x, across(row).mul(across(row).permute([1, 0])))],
  ["a table of which a call reads one row", w.exp().shrink([UOp.variable("n", 0, N - 1), 0], [1, N])],
  ["a result", matmul(w, v).exp()],
])("it leaves %s", (_, output) => {
  expect(split([output], (each) => each !== x).folds).toEqual([]);
});
