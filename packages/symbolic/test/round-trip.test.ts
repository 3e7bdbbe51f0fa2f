import { dtypes } from "@weft/dtype";
import { simplify } from "@weft/symbolic";
import { simplifier } from "@weft/symbolic/internal";
import { range, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { Random } from "./expressions.js";

const constant = (value) => UOp.const(dtypes.index, value);
const product = (sizes) => sizes.reduce((a, b) => a.mul(b), constant(1));
const strideOf = (shape, axis) => product(shape.slice(axis + 1));

// The ways in which compilers write the two halves of a reshape.
const flattenings = [
  (indices, shape) => indices.reduce((sum, index, axis) => sum.mul(shape[axis]).add(index)),
  (indices, shape) => indices.reduce((sum, index, axis) => sum.add(index.mul(strideOf(shape, axis))), constant(0)),
];
const unflattenings = [
  (flat, shape, axis) => flat.floorDiv(strideOf(shape, axis)).floorMod(shape[axis]),
  (flat, shape, axis) => flat.mod(product(shape.slice(axis))).idiv(strideOf(shape, axis)),
  (flat, shape, axis) => {
    const rest = shape.slice(axis + 1).reduceRight((left, size) => left.floorDiv(size), flat);
    return axis === 0 ? rest : rest.floorMod(shape[axis]);
  },
  (flat, shape, axis) =>
    shape
      .slice(0, axis)
      .reduce((left, _, outer) => left.floorMod(strideOf(shape, outer)), flat)
      .floorDiv(strideOf(shape, axis)),
];

/** Some coordinates, and the same after reshapes and permutes and then their inverses. */
function roundTrip(random: Random, factors, steps: number) {
  const anyShape = () => {
    const shape = Array.from({ length: 1 + random.below(4) }, () => constant(1));
    for (const factor of factors) {
      const axis = random.below(shape.length);
      shape[axis] = simplify(shape[axis].mul(factor));
    }
    return shape;
  };
  const [flatten, digit] = [random.pick(flattenings), random.pick(unflattenings)];
  const reshape = (given, from, to) => to.map((_, axis) => digit(flatten(given, from), to, axis));
  const start = anyShape();
  const plain = start.map((size, axis) => (size.value === 1 ? constant(0) : range(`r${axis}`, size)));
  let [indices, shape] = [plain, start];
  const inverses = [];
  for (let step = 0; step < steps; step++) {
    const [from, to, order] = [shape, anyShape(), []];
    for (const axis of to.keys()) order.splice(random.below(axis + 1), 0, axis);
    const reshaped = reshape(indices, from, to);
    [indices, shape] = [order.map((axis) => reshaped[axis]), order.map((axis) => to[axis])];
    inverses.unshift((given) =>
      reshape(
        to.map((_, axis) => given[order.indexOf(axis)]),
        to,
        from,
      ),
    );
  }
  const back = inverses.reduce((given, inverse) => inverse(given), indices);
  return [plain, back].map((each) => UOp.of("SINK", dtypes.void, [...each, flatten(each, start)]));
}

const [n, m] = [UOp.variable("n", 1, 99), UOp.variable("m", 1, 99)];
const RUNS = effort(60, 1000);

test.each([
  ["mixed", [2, 2, 3, 3, 5, 7]],
  ["few and small", [2, 2, 2, 3, 3]],
  ["power-of-two", [2, 2, 2, 2, 4, 8]],
  ["large", [64, 3, 125, 7, 11, 1024]],
  ["variable", [2, 3, n, m]],
  ["repeated variable", [2, 2, 3, n, n, m]],
])("any chain of reshapes and permutes of %s sizes, and its inverse, give the plain index", (_, factors) => {
  const random = new Random(2);
  for (let run = 0; run < RUNS; run++) {
    const [plain, back] = roundTrip(random, factors, run % 40 === 0 ? 25 : 1 + (run % 8));
    expect(simplify(back).equals(simplify(plain)), `chain ${run}`).toBe(true);
  }
});

test("a reshape and a permute, and their inverses, need only the rules of `symbolic`", () => {
  const random = new Random(3);
  const floored = (node) => node.toposort().every(({ op }) => op !== "IDIV");
  const trips = Array.from({ length: 200 }, () => roundTrip(random, [2, 2, 3, 3, 5, 7], 1));
  for (const [plain, back] of trips.filter(([, back]) => floored(back))) {
    expect(simplifier()(back).equals(simplify(plain))).toBe(true);
  }
});
