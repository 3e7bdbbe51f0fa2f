import { simplify } from "@weft/symbolic";
import { evaluate } from "@weft/uop";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compileExpression } from "../src/compile/compile.js";
import { readExpression } from "../src/compile/expression.js";
import { tabulate } from "../src/compile/tabulate.js";

test.each([
  ["2 + 3 * x", 17],
  ["x - 2 - 1", 2],
  ["100 // x // 3", 6],
  ["-x // 2", -3],
  ["-x % 3", 1],
  ["x * 3 % 4", 3],
  ["where(x > 4 | x < 2 & x == 0, 1, 2)", 1],
  ["where(!(x >= 5), 1, min(x, max(3, 4)))", 4],
  ["\tx\u00a0+ 1 ", 6],
])("%s, with x at 5, is %d", (source, value) => {
  expect(evaluate(readExpression(source).node, { x: 5 })).toBe(value);
});

// What stands in brackets is what must be pointed at.
test.each([
  ["x + [*] 2", 'found "*"'],
  ["x * [(]y + 1 for x < 2", "nothing closes"],
  ["[x / 2]", "write //"],
  ["1 + [x // (2 - 2)]", "divides by zero"],
  ["[x & 1]", "has no AND of index"],
  ["[(x < 1) + (x < 2)]", "has no ADD of bool"],
  ["[float32(x)]", "has no CAST of index"],
  ["[x: index = variable(0, 99)]", "give a name its size at the end"],
  ["[2147483648]", "32 bits"],
  ["1 + [x * 2000000000]", "32 bits"],
  ["x for[]", "a size of 1 or more"],
  ["x for [x < 0]", "a size of 1 or more"],
  ["x for x < 2, [x < 3]", "has a size already"],
  ["x for x < 5000, [y < 5000]", "multiply to more than"],
  ["x + [y] for x < 5000000", "multiply to more than"],
  [`${"(".repeat(500)}[(]`, "at most 500 characters"],
])("%s is a mistake", (marked, words) => {
  expect(compileExpression(marked.replace(/[[\]]/g, ""))).toEqual({
    mistake: expect.stringContaining(words),
    span: { start: marked.indexOf("["), end: marked.indexOf("]") - 1 },
  });
});

test.each([
  ["7", "7"],
  ["x - x", "0"],
  ["x < 99", "true"],
  ["__proto__ for __proto__ < 3, unused < 2", "__proto__"],
  [`${"-".repeat(248)}x`, "x"],
])("%s comes to %s, and every renderer takes it", (source, text) => {
  const { simplified, renderings } = compileExpression(source);
  expect(simplified.text).toBe(text);
  expect(renderings.filter(({ kernels }) => !kernels?.length)).toEqual([]);
});

test("the program that is compiled has the values of what was typed", async () => {
  const join = (left, operators, right) =>
    fc.tuple(left, fc.constantFrom(...operators), right).map((parts) => `(${parts.join(" ")})`);
  const call = (name, ...operands) => fc.tuple(...operands).map((texts) => `${name}(${texts.join(", ")})`);
  const { number } = fc.letrec((tie) => ({
    number: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("x", "y", "x", "y", "-x", "1", "3", "-4"),
      join(tie("number"), ["+", "-", "*"], tie("number")),
      join(tie("number"), ["//", "%"], fc.constantFrom("2", "-3", "8", "y", "(x - 2)")),
      fc.constantFrom("min", "max").chain((name) => call(name, tie("number"), tie("number"))),
      call("where", tie("condition"), tie("number"), tie("number")),
    ),
    comparison: join(tie("number"), ["<", "<=", ">", ">=", "==", "!="], tie("number")),
    condition: fc.oneof(tie("comparison"), join(call("!", tie("comparison")), ["&", "|"], tie("comparison"))),
  }));
  const property = fc.asyncProperty(number, async (text) => {
    const { node, sizes } = readExpression(`${text} for x < 6, y < 5`);
    const wanted = Int32Array.from({ length: 30 }, (_, i) => evaluate(node, { x: Math.floor(i / 5), y: i % 5 }));
    expect(await tabulate({ node: simplify(node), sizes }).data()).toEqual(wanted);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
