import { dtypes } from "@weft/dtype";
import { evaluate, freeVariables, print, UOp, verify } from "@weft/uop";
import { repeat, resultsOf } from "@weft/uop/internal";
import { expect, test } from "vitest";

const input = (name, shape, dtype = dtypes.float32) => UOp.of("INPUT", dtype, [], { name, shape });
const [n, i] = [UOp.variable("n", 1, 8), UOp.variable("i", 0, 7)];
const total = input("total", [1]);
const next = total.add(UOp.of("SHRINK", dtypes.float32, [input("xs", [n]).mul(2)], { starts: [i], shape: [1] }));
const carry = { input: total, first: input("first", [1]), next };
const running = { count: n, iteration: i, carries: [carry], parts: [{ value: next, starts: [i], shape: [n] }] };

test("a loop gives its last carries, and the tensors that its parts fill", () => {
  const results = resultsOf(repeat(running));
  for (const result of results) verify(result);
  expect(results.map((result) => evaluate(result, { n: 3, xs: [1, 2, 3], first: [10] }))).toEqual([[22], [12, 16, 22]]);
  expect(freeVariables(results[1]).map(({ arg }) => arg.name)).toEqual(["n"]);
});

test("a loop is printed with its body", () => {
  expect(print(resultsOf(repeat(running))[1])).toMatchInlineSnapshot(`
    "n: index = variable(1, 8)
    i: index = variable(0, 7)
    first: float32[1] = input
    xs: float32[n] = input
    $0: float32[n] = xs * 2.0
    $1 = repeat(first, $0) for i < n:
      total: float32[1] = input
      capture0: float32[n] = input
      $2: float32[1] = shrink(capture0, starts: [i], shape: [1])
      $3: float32[1] = total + $2
      next total = $3
      part $3 at [i] of [n]
    $4: float32[n] = output($1, 1)"
  `);
});

test("parts that leave a gap have no value", () => {
  const [, all] = resultsOf(repeat({ ...running, count: 2 }));
  expect(() => evaluate(all, { n: 3, xs: [1, 2, 3], first: [10] })).toThrow(/unwritten/);
});

test.each([
  ["the next shape of carry 0", { carries: [{ ...carry, next: input("other", [2]) }] }],
  ["the next value of carry 0", { carries: [{ ...carry, next: next.cast(dtypes.int32) }] }],
  ["a count or a condition", { count: undefined }],
  ["cannot count its iterations", { count: 9 }],
  ["must not depend on the iteration", { count: i }],
  ["a carry of one bool", { condition: 0 }],
])("the verifier asks for %s", (message, change) => {
  expect(() => verify(repeat({ ...running, ...change }))).toThrow(message);
});
