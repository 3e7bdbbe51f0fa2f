// Variables whose limits are expressions.
import { bounds, monotonicity, simplify } from "@weft/symbolic";
import { evaluate, parse, print, UOp } from "@weft/uop";
import fc from "fast-check";
import { expect, test } from "vitest";

const n = UOp.variable("n", 1, 6);
const i = UOp.variable("i", 0, n.sub(1));
const j = UOp.variable("j", i, n.mul(2));
const read = (text) => parse(text, { scope: [j] });

test.each([
  ["i < n", "true"],
  ["i <= j", "true"],
  ["j < 2 * n", "j < n * 2"],
  ["(j * n + i) // n", "j"],
  ["(j * n + i) % n", "i"],
  ["min(i, n)", "i"],
])("%s is %s", (text, goal) => expect(print(simplify(read(text)))).toBe(print(simplify(read(goal)))));

test("the bounds are those of the limits, and a variable stays put when its limit grows", () => {
  expect(bounds(j)).toEqual({ min: 0, max: 12, mayBeNaN: false });
  expect(monotonicity(i, n)).toBe("constant");
});

test("random expressions keep their values wherever the limits hold", () => {
  const { term } = fc.letrec((tie) => ({
    term: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("i", "j", "n", "i", "j", "n", "1", "2", "-3"),
      fc
        .tuple(tie("term"), fc.constantFrom(..."+ - * // %".split(" ")), tie("term"))
        .map((parts) => `(${parts.join(" ")})`),
      fc.tuple(tie("term"), tie("term")).map(([a, b]) => `where(${a} < ${b}, min(${a}, j), i)`),
    ),
  }));
  const upTo = (from, to) => Array.from({ length: to - from + 1 }, (_, k) => from + k);
  const points = [1, 2, 6].flatMap((n) => upTo(0, n - 1).flatMap((i) => [i, n, 2 * n].map((j) => ({ n, i, j }))));
  for (const text of fc.sample(term, { seed: 1, numRuns: import.meta.env.MODE === "full" ? 4000 : 100 })) {
    const [before, after] = [read(text), simplify(read(text))].map((node) =>
      points.map((point) => evaluate(node, point)),
    );
    expect(after, text).toEqual(before);
  }
});
