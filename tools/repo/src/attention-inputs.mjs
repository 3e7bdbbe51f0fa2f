// Random inputs for the rules on attention, which the fuzzer would never build from a pattern.
import { built } from "./built.mjs";

const { dtypes } = await built("dtype");
const { UOp } = await built("uop");
const { broadcast, hashArg, matrixProduct, transposed } = await built("uop", "internal.js");
const { input } = await built("conformance", "build/graph.js");
const { choicesFor } = await built("conformance", "random/choices.js");

const drawn = (count, draw) => Array.from({ length: count }, (_, stream) => draw(choicesFor(0, stream)));

/** Blocks of a few positions, for a processor or for launches. They follow from the attention, and differ between two. */
export function smallBlocks({ query, key }) {
  const seed = hashArg([query.shape, key.shape]) >>> 0;
  return {
    strip: 1 + (seed % 3),
    block: [1, 2, 3, Infinity][(seed >>> 4) % 4],
    threads: [undefined, 1, 4][(seed >>> 8) % 3],
  };
}

function maskFor({ below, pick }, shape, dtype) {
  const own = shape.slice(below(2)).map((size) => pick([size, size, 1]));
  const made = () =>
    broadcast(input("m", shape.with(-1, 1), dtype), shape).lt(broadcast(input("n", shape.slice(-1), dtype), shape));
  return pick([
    () => input("m", own, dtype),
    () => input("m", own, dtypes.bool),
    made,
    () => transposed(transposed(made())),
  ])();
}

/** Composites of attention and of its gradient. Some have lengths that vary. */
export const attentions = () =>
  drawn(40, (choices) => {
    const { below, pick } = choices;
    const dtype = pick([dtypes.float32, dtypes.float64]);
    const batch = pick([[], [2], [1, 2]]);
    const [queries, keys] = ["l", "s"].map((name) => (below(4) === 0 ? UOp.variable(name, 1, 5) : 1 + below(5)));
    const matrices = (name, rows, columns) =>
      below(4) === 0
        ? transposed(input(name, [...batch, columns, rows], dtype))
        : input(name, [...batch, rows, columns], dtype);
    const [width, valueWidth] = [1 + below(2), 1 + below(2)];
    const operands = [matrices("q", queries, width), matrices("k", keys, width), matrices("v", keys, valueWidth)];
    operands.push(UOp.const(dtype, pick([0.5, -1])));
    if (below(2) === 0) operands.push(maskFor(choices, [...batch, queries, keys], dtype));
    const masking = { causal: pick([undefined, "start", "end"]), zeroesBlind: below(2) === 0 };
    const result = (position, others) =>
      UOp.of("COMPOSITE", dtype, operands, { kind: "attention", result: position, ...masking, ...others });
    if (below(2) === 0) return result(pick([0, 0, 0, 2]), { hiddenScore: pick([undefined, -3]) });
    const upstream = [matrices("g", queries, valueWidth), matrices("d", queries, 1), result(1), result(2)];
    return UOp.of("COMPOSITE", dtype, [...upstream, ...operands], {
      kind: "attention-gradient",
      result: below(3),
      ...masking,
    });
  });

/** A product of matrices, at times with its factors exchanged, or with one that is not repeated and so is no matrix. */
function productOf({ below }, name, a, b) {
  const product = matrixProduct(a, b);
  const [sum] = product.src;
  const [terms] = sum.src;
  const factors = terms.src.map((factor, i) =>
    below(8) === 0 ? input(`${name}${i}`, factor.shape, factor.dtype) : factor,
  );
  return product.withSources([sum.withSources([terms.withSources(below(2) === 0 ? factors : factors.toReversed())])]);
}

/** Attention written out. Many are near misses, with another axis or order, which is why all their sizes are alike. */
export const writtenAttentions = () =>
  drawn(120, (choices) => {
    const { below, pick } = choices;
    const dtype = pick([dtypes.float32, dtypes.float64]);
    const shape = pick([
      [2, 2],
      [2, 2, 2],
      [2, 1, 2, 2],
    ]);
    const operand = (name) =>
      broadcast(
        input(
          name,
          shape.map((size) => (below(8) === 0 ? 1 : size)),
          dtype,
        ),
        shape,
      );
    const turned = (x) => {
      if (below(8) > 0) return x;
      const order = [...shape.keys()];
      return pick([transposed(x), x.permute([...order.slice(1), 0]).reshape(shape)]);
    };
    const scalar = (name) => pick([UOp.const(dtype, -1.5), broadcast(input(name, [1], dtype), shape), operand(name)]);
    let scores = turned(productOf(choices, "s", operand("q"), transposed(operand("k"))));
    scores = pick([
      () => scores,
      () => scores.mul(scalar("a")),
      () => scalar("a").mul(scores),
      () => scores.div(UOp.const(dtype, 2)),
    ])();
    if (below(3) > 0) {
      const mask = broadcast(maskFor(choices, shape, dtype), shape);
      const fill = pick([UOp.const(dtype, -Infinity), UOp.const(dtype, -2), scalar("b")]);
      scores =
        mask.dtype === dtype
          ? pick([scores.add(mask), mask.add(scores), scores.sub(mask)])
          : pick([mask.where(scores, fill), mask.where(fill, scores)]);
    }
    const softmax = { kind: "softmax", axes: [shape.length - pick([1, 1, 1, 1, 1, 2])], isLog: below(10) === 0 };
    const weights = turned(UOp.of("COMPOSITE", dtype, [turned(scores)], softmax));
    return below(4) > 0
      ? productOf(choices, "w", weights, operand("v"))
      : matrixProduct(operand("v"), transposed(weights));
  });
