// Random graphs with loops in them. A loop's carries and its iteration also have values outside it, so a node of its body
// means something wherever a later step picks it up.
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { addSizes, broadcast, elementsOf, multiplySizes, repeat, resultsOf, sizeNode } from "@weft/uop/internal";
import { graphBuilder, small } from "../../../conformance/dist/random/graph.js";

const types = [dtypes.float32, dtypes.float32, dtypes.int32, dtypes.uint8];
const upTo = (count, make) => Array.from({ length: count }, (_, i) => make(i));

/** The first elements of `x`, with ones after them, in a shape and a type. */
function fitted(x, shape, dtype) {
  const flat = small(x)
    .cast(dtype)
    .reshape([elementsOf(x.shape)]);
  return flat
    .pad([0], [elementsOf(shape)], 1)
    .shrink([0], [elementsOf(shape)])
    .reshape(shape);
}

/** The computations of a random graph, and the loops in it as they were before they were closed. */
export function randomLoops(choices, runs) {
  const { below, pick } = choices;
  const { sizes, size, fresh, grow, finish } = graphBuilder(choices, { types, runs, maxElements: 600 });
  const shape = () => upTo(1 + below(2), size).map((each) => (each === 0 ? 2 : each));
  const last = (start) => grow(start, below(4)).findLast((node) => !node.shape.includes(0));
  const open = [];

  function nextOf(input, pool, iteration) {
    const kind = below(6);
    if (kind === 0) return input;
    const other = fitted(pick(pool), input.shape, input.dtype);
    if (kind > 2) return kind === 3 ? other : small(small(input).add(other));
    // It can be updated in place, unless something still reads it.
    const row = input.shape.with(0, 1);
    const where = broadcast(iteration.cast(dtypes.int32), row);
    return UOp.of("SCATTER", input.dtype, [input, where, fitted(pick(pool), row, input.dtype)], {
      axis: 0,
      mode: "set",
    });
  }

  function partOf(value, count, iteration) {
    const axis = below(value.shape.length);
    const length = value.shape[axis];
    const starts = value.shape.map((_, each) => (each === axis ? multiplySizes(iteration, length) : 0));
    const whole = multiplySizes(count, length);
    if (below(3) > 0 || typeof length !== "number" || length < 2)
      return { value, starts, shape: value.shape.with(axis, whole) };
    // The last part is shorter.
    const own = sizeNode(addSizes(whole, -1)).sub(starts[axis]).minimum(length);
    const cut = value.shrink(Array(starts.length).fill(0), value.shape.with(axis, own));
    return { value: cut, starts, shape: value.shape.with(axis, addSizes(whole, -1)) };
  }

  function loop(around, depth) {
    const count = below(12) === 0 ? 0 : sizes.draw(() => 1 + below(4), 1);
    const { arg } = sizes.variable(() => 0, 0);
    const iteration = UOp.variable(arg.name, 0, typeof count === "number" ? Math.max(0, count - 1) : count.arg.max - 1);
    const inputs = upTo(below(4), () => fresh(shape(), pick(types)));
    const rest = shape();
    const xs = fresh([count === 0 ? 1 : count, ...rest], pick(types));
    const rows = below(3) === 0 ? addSizes(iteration, 1) : 1;
    const zeros = rest.map(() => 0);
    // One row, or all those so far.
    const seen = xs.shrink([rows === 1 ? iteration : 0, ...zeros], [rows, ...rest]);
    const x =
      rows === 1 ? seen : UOp.of("SCAN", xs.dtype, [small(seen)], { reducer: "max", axis: 0 }).reduce("max", [0]);
    const pool = [x, ...inputs, pick(around)];
    for (let i = 0; i < 2; i++) pool.push(last(small(pick(pool)).cast(pick(types))));
    if (depth > 0 && below(3) === 0) pool.push(...loop(pool, depth - 1).filter((node) => !node.shape.includes(0)));
    const carries = inputs.map((input) => ({
      input,
      first: fitted(pick(around), input.shape, input.dtype),
      next: nextOf(input, pool, iteration),
    }));
    const own = { count, iteration, carries, parts: [], condition: undefined };
    if (below(4) === 0) {
      const first = fitted(pick(around), [1], dtypes.int32).reshape([]).lt(3);
      const next = fitted(pick(pool), [1], dtypes.int32).reshape([]).lt(2);
      own.condition = carries.push({ input: fresh([], dtypes.bool), first, next }) - 1;
    } else {
      const values = upTo(below(3) + Number(inputs.length === 0), () =>
        pick([...pool, ...carries.map(({ next }) => next)]),
      );
      own.parts = values
        .filter((value) => count !== 0 || value.shape.every((each) => typeof each === "number"))
        .map((value) => partOf(value, count === 0 ? 0 : count, iteration))
        .filter((part) => !part.shape.includes(-1));
    }
    open.push(own);
    return resultsOf(repeat(own)).filter((result) => result.shape.length > 0);
  }

  const made = [last(fresh(shape(), pick(types)))];
  for (let i = 1 + below(2); i > 0; i--) {
    const results = loop(
      made.filter((node) => !node.shape.includes(0)),
      1,
    );
    made.push(...results, ...results.filter((node) => below(2) && !node.shape.includes(0)).map(last));
  }
  return { computations: finish([made.at(-1), ...made.filter(() => below(2))]), open };
}
