import { bounds, simplify } from "@weft/symbolic";
import { print, range, UOp, verify } from "@weft/uop";
import { expect, test } from "vitest";
import { anyExpression, drawValues, indexExpression, Random, valueUnder } from "./expressions.js";

const COUNT = 3000;

test.each([
  ["of every operation and type", anyExpression],
  ["of indices", indexExpression],
])("random expressions %s stay within bounds, and keep their values when simplified", (_, generate) => {
  const random = new Random(1);
  let [compared, changed] = [0, 0];
  for (let run = 0; run < COUNT; run++) {
    const node = generate(random, 1 + (run % 5));
    const simple = simplify(node);
    verify(simple);
    if (!simple.equals(node)) changed++;
    if (!simplify(simple).equals(simple)) expect.fail(`not a fixed point: ${print(simple)}`);
    const { min, max, mayBeNaN } = bounds(node);
    for (let trial = 0; trial < 6; trial++) {
      const values = drawValues(random, node);
      const [before, after] = [node, simple].map((each) => values && valueUnder(each, values));
      if (before === undefined || after === undefined) continue;
      compared++;
      const isWithin = Number.isNaN(before) ? mayBeNaN : before >= min && before <= max;
      if (isWithin && Object.is(before, after)) continue;
      expect.fail(`${print(node)} is ${before} at ${Object.entries(values)}, in ${min}..${max}, and then ${after}`);
    }
  }
  expect(compared).toBeGreaterThan(COUNT * 3);
  expect(changed).toBeGreaterThan(COUNT / 4);
});

const flatten = (indices, shape) => indices.reduce((sum, index, axis) => sum.mul(shape[axis]).add(index));
const unflatten = (flat, shape) =>
  shape.map((size, axis) =>
    shape
      .slice(axis + 1)
      .reduce((rest, inner) => rest.floorDiv(inner), flat)
      .floorMod(size),
  );

/** Whether an index comes back plain from reshapes and permutes and then their inverses. */
function comesBack(random: Random, factors, steps: number) {
  const anyShape = () => {
    const shape = Array.from({ length: 1 + random.below(4) }, () => UOp.const(range("i", 1).dtype, 1));
    for (const factor of factors) {
      const axis = random.below(shape.length);
      shape[axis] = shape[axis].mul(factor);
    }
    return shape;
  };
  const start = anyShape();
  const ranges = start.map((size, axis) => range(`r${axis}`, size));
  let [indices, shape] = [ranges, start];
  const inverses = [];
  for (let step = 0; step < steps; step++) {
    const [from, to, order] = [shape, anyShape(), []];
    for (const axis of to.keys()) order.splice(random.below(axis + 1), 0, axis);
    const reshaped = unflatten(flatten(indices, from), to);
    [indices, shape] = [order.map((axis) => reshaped[axis]), order.map((axis) => to[axis])];
    const unpermute = (given) => to.map((_, axis) => given[order.indexOf(axis)]);
    inverses.unshift((given) => unflatten(flatten(unpermute(given), to), from));
  }
  const back = inverses.reduce((given, inverse) => inverse(given), indices);
  return simplify(flatten(back, start).sub(flatten(ranges, start))).value === 0;
}

test.each([
  { sizes: "mixed", factors: [2, 2, 3, 3, 5, 7], steps: 1 },
  { sizes: "mixed", factors: [2, 2, 3, 3, 5, 7], steps: 2 },
  { sizes: "power-of-two", factors: [2, 2, 2, 2, 4, 8], steps: 5 },
  { sizes: "variable", factors: [2, 3, UOp.variable("n", 1, 99), UOp.variable("m", 1, 99)], steps: 1 },
])("$steps reshapes and permutes of $sizes sizes, and their inverses, give the plain index", ({ factors, steps }) => {
  const random = new Random(2);
  const failures = Array.from({ length: 150 }, () => comesBack(random, factors, steps)).filter((ok) => !ok);
  expect(failures).toHaveLength(0);
});
