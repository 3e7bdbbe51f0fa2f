import { convert, DTypeError, dtypes, limits } from "@weft/dtype";
import { arbitraryDType, arbitraryExpression, arbitraryMatch, arbitraryValue } from "@weft/fuzz";
import { evaluate, Ops, PatternMatcher, rule, UPat, verify } from "@weft/uop";
import { isAlu } from "@weft/uop/internal";
import fc from "fast-check";
import { expect, test } from "vitest";

const { float32, int64 } = dtypes;
const seed = 1;

test("a value is one of its type", () => {
  const typed = arbitraryDType().chain((dtype) => arbitraryValue(dtype).map((value) => ({ dtype, value })));
  fc.assert(
    fc.property(typed, ({ dtype, value }) => Object.is(convert(dtype, value), value)),
    { seed, numRuns: 1000 },
  );
});

test("the edges of a type are common", () => {
  const some = (dtype) => fc.sample(arbitraryValue(dtype), { seed, numRuns: 300 });
  expect(some(float32)).toEqual(expect.arrayContaining([Number.NaN, -0, Infinity, limits(float32).max]));
  expect(some(int64)).toEqual(expect.arrayContaining([0n, -1n, limits(int64).min, limits(int64).max]));
});

test("expressions are well formed, have a value, and between them use every operation", () => {
  const samples = fc.sample(arbitraryExpression(), { seed, numRuns: 500 });
  for (const { node, values } of samples) {
    verify(node);
    expect(evaluate(node, values)).toBeDefined();
  }
  const used = new Set(samples.flatMap(({ node }) => node.toposort().map(({ op }) => op)));
  expect(Object.values(Ops).filter((op) => isAlu(op) && !used.has(op))).toEqual([]);
});

test("a failure shrinks, and prints as an expression", () => {
  const hasNoProduct = ({ node }) => node.toposort().every(({ op }) => op !== "MUL");
  const { counterexample } = fc.check(fc.property(arbitraryExpression({ dtype: int64, depth: 5 }), hasNoProduct), {
    seed,
  });
  expect(counterexample[0].node.toposort().length).toBeLessThan(8);
  expect(fc.stringify(counterexample[0])).toMatch(/\*.*, with \{/s);
});

test("a match fits its pattern", () => {
  const pattern = UPat.var("x").add(UPat.cvar("c")).named("sum").neg();
  const matcher = new PatternMatcher([rule("r", pattern, ({ sum }) => sum)]);
  fc.assert(
    fc.property(arbitraryMatch(pattern), ({ node }) => matcher.match(node, undefined) !== undefined),
    { seed },
  );
});

test("bad input is refused", () => {
  expect(() => arbitraryValue(dtypes.void)).toThrow(DTypeError);
  expect(() => arbitraryExpression({ depth: -1 })).toThrow(/depth/);
  expect(() => arbitraryMatch("x")).toThrow(/expected a UPat/);
  expect(() => fc.sample(arbitraryMatch(UPat.var("x", float32).shl(1)), 1)).toThrow(/no well-formed node/);
});
