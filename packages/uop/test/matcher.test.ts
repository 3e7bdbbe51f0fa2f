import { dtypes, vectorOf } from "@weft/dtype";
import { buffer, load, PatternMatcher, RewriteError, rule, UOp, UPat } from "@weft/uop";
import { expect, test } from "vitest";
import { input, x, y } from "./graphs.js";

const { float32, int32, int64, uint8 } = dtypes;
const [a, b, c] = [UPat.var("a"), UPat.var("b"), UPat.cvar("c")];
const of = (dtype) => UOp.variable("v", 0, 1, dtype);

/** The captures of each way in which the pattern matches. */
function matches(pattern, node) {
  const found = [];
  const record = (captures) =>
    void found.push(
      Object.keys(captures)
        .sort()
        .map((name) => `${name}=${captures[name]}`)
        .join(" "),
    );
  new PatternMatcher([rule("record", pattern, record)]).match(node);
  return found;
}

test.each([
  ["a commutative op matches both ways", a.add(b), x.add(y), ["a=x b=y", "a=y b=x"]],
  ["another matches one way", a.sub(b), x.sub(y), ["a=x b=y"]],
  ["a constant on either side", a.mul(c), UOp.const(dtypes.index, 2).mul(x), ["a=x c=2"]],
  ["a name twice means equal nodes", a.sub(a), x.add(1).sub(x.add(1)), ["a=x + 1"]],
  ["and no others", a.sub(a), x.sub(y), []],
  ["a later part can turn an earlier one round", a.add(b).sub(a), x.add(y).sub(y), ["a=y b=x"]],
  ["0 is not -0", a.add(0), of(float32).add(-0), []],
  ["-0 is not 0", a.add(-0), of(float32).add(0), []],
  ["a number matches as its float type rounds it", a.mul(0.1), of(float32).mul(0.1), ["a=v"]],
  ["a number matches a bigint", a.mul(2), of(int64).mul(2), ["a=v"]],
  ["a number does not wrap", a.idiv(-1), of(uint8).idiv(255), []],
  ["NaN matches NaN", a.add(Number.NaN), of(float32).add(Number.NaN), ["a=v"]],
  ["a list of types", UPat.var("a", [int32, uint8]), of(uint8), ["a=v"]],
  ["another type", UPat.var("a", int32), x, []],
  ["a type matches its vectors", UPat.cvar("c", int32), UOp.const(vectorOf(int32, 4), 1), ["c=1"]],
  ["and not its pointers", UPat.var("a", int32), buffer("m", int32), []],
  ["a set of ops", UPat.op(["ADD", "SUB"], { name: "n", src: [1, a] }), x.sub(1), []],
  ["the number of sources", UPat.op("LOAD", { src: [a, b] }), load(buffer("m", int32), x, x.lt(1)), []],
  ["names for inner nodes", a.neg().named("n").cast(), x.neg().cast(int32), ["a=x n=-x"]],
])("%s", (_, pattern, node, expected) => expect(matches(pattern, node)).toEqual(expected));

test("what a matcher has met before does not change which rule fits", () => {
  const rules = [
    rule("zero", a.add(0), ({ a }) => a),
    rule("negated", a.neg().add(c), ({ a, c }) => c.sub(a)),
    rule("narrow", UPat.op(["ADD", "SUB"], { src: [UPat.var("a", int32), c] }), ({ a }) => a),
    rule("either", UPat.any(c.sub(a), a.neg().sub(b)), ({ a }) => a),
  ];
  const nodes = [x, of(int32)].flatMap((v) => {
    const operands = [v, v.neg(), UOp.const(v.dtype, 0), UOp.const(v.dtype, 1)];
    return operands.flatMap((left) => operands.flatMap((right) => [left.add(right), left.sub(right)]));
  });
  const fresh = nodes.map((node) => new PatternMatcher(rules).match(node)?.rule.name);
  expect(new Set(fresh).size).toBe(rules.length + 1);
  const matcher = new PatternMatcher(rules);
  expect(nodes.map((node) => matcher.match(node)?.rule.name)).toEqual(fresh);
});

test("the first rule that gives a different node wins, and matchers combine", () => {
  const inner = new PatternMatcher([rule("same", a.add(b), ({ a }) => (a === x ? x.add(y) : undefined))]);
  const matcher = new PatternMatcher([inner, rule("any", a, () => y), rule("late", a.add(b), () => x)]);
  expect(matcher.rules.map(({ name }) => name)).toEqual(["same", "any", "late"]);
  expect(matcher.match(x.add(y)).rule.name).toBe("any");
});

test.each([
  [x.add(1), ({ a }) => a.cast(int32), '"bad" changed the dtype from index to int32 on x + 1'],
  [input("t", [2]).add(1), ({ c }) => c, '"bad" changed the shape from [2] to [] on t + 1.0'],
  [x.add(1), () => 0, '"bad" returned 0, which is not a UOp, on x + 1'],
  [x.add(1), ({ a }) => a.add(0.5), '"bad" threw on x + 1: DTypeError'],
])("faulty rule %# is named with its node", (node, rewrite, message) => {
  const run = () => new PatternMatcher([rule("bad", a.add(c), rewrite)]).match(node);
  expect(run).toThrow(RewriteError);
  expect(run).toThrow(message);
});

test("bad input is refused", () => {
  expect(() => a.add(x)).toThrow("must be a pattern or a number, but is x");
  expect(() => rule(a, () => x)).toThrow("needs a name");
  expect(() => new PatternMatcher([a])).toThrow("item 0 is not a rule");
});
