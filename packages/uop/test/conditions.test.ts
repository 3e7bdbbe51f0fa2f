// Patterns that ask for more than operations, types and a fixed list of sources.
import { dtypes, vectorOf } from "@weft/dtype";
import { each, PatternMatcher, range, rule, UOp, UPat } from "@weft/uop";
import { expect, test } from "vitest";
import { x, y } from "./graphs.js";

const [a, b, c] = [UPat.var("a"), UPat.var("b"), UPat.cvar("c")];
const vector = (...lanes) => UOp.of("VECTOR", vectorOf(dtypes.index, lanes.length), lanes);
const [one, two] = [1, 2].map((value) => UOp.const(dtypes.index, value));
const followed = (rest, ...src) => UPat.op("VECTOR", { src, rest: each(rest) });

/** The captures of every match, in the order in which the rule is offered them. */
function matches(pattern, node) {
  const found = [];
  const note = (captures) =>
    void found.push(
      Object.keys(captures)
        .sort()
        .map((name) => `${name}=${captures[name]}`)
        .join(" "),
    );
  new PatternMatcher([rule("note", pattern, note)]).match(node, undefined);
  return found;
}

test.each([
  ["the first alternative", UPat.any(a.add(0), a.mul(1)), x.add(0), ["a=x"]],
  ["the second", UPat.any(a.add(0), a.mul(1)), one.mul(x), ["a=x"]],
  ["neither", UPat.any(a.add(0), a.mul(1)), x.mul(0), []],
  ["each in turn while the rule declines", UPat.any(a.neg(), a), x.neg(), ["a=x", "a=-x"]],
  ["numbers as alternatives, named", a.sub(UPat.any(1, 2).named("n")), x.sub(2), ["a=x n=2"]],
  [
    "alternatives that must agree on a name",
    UPat.any(a.neg(), a).sub(UPat.any(a.abs(), a)),
    x.neg().sub(x.abs()),
    ["a=x"],
  ],
  ["any number of constants", UPat.op("VECTOR", { rest: each(c) }), vector(one, two, one, two), [""]],
  ["and not a variable among them", UPat.op("VECTOR", { rest: each(c) }), vector(one, two, x, two), []],
  ["a first source and any others", followed(b, a), vector(x, y, one, two), ["a=x"]],
  ["no others", followed(c, a, b), vector(x, y), ["a=x b=y"]],
  ["too few", followed(c, a, b, c), vector(x, y), []],
  ["all equal to the first", followed(a, a), vector(x.neg(), x.neg(), x.neg(), x.neg()), ["a=-x"]],
  ["and not if one differs", followed(a, a), vector(x, x, x, y), []],
  ["alternatives among the others", followed(UPat.any(a, a.neg()), a), vector(x, x.neg(), x, x), ["a=x"]],
  [
    "the other operand of a commutative one",
    UPat.op("ADD", { src: [c], rest: each(b.neg()) }).sub(a),
    x.neg().add(1).sub(y),
    ["a=y c=1"],
  ],
  [
    "an argument",
    UPat.op("LANE", { arg: 0, src: [a] }),
    UOp.of("LANE", dtypes.index, [vector(x, y)], 0),
    ["a=vector(x, y)"],
  ],
  ["not another", UPat.op("LANE", { arg: 0 }), UOp.of("LANE", dtypes.index, [vector(x, y)], 1), []],
  [
    "some fields of an argument",
    UPat.op("RANGE", { arg: { kind: "lane" } }).named("r"),
    range("i", 4, "lane"),
    ["r=i"],
  ],
  ["not other values of them", UPat.op("RANGE", { arg: { kind: "lane" } }).named("r"), range("i", 4), []],
])("%s", (_, pattern, node, expected) => expect(matches(pattern, node)).toEqual(expected));

test("variants multiply the alternatives out", () => {
  const variants = UPat.any(a, a.neg()).add(UPat.any(1, 2)).variants();
  expect(variants.map(({ src }) => `${src[0].ops} ${src[1].value}`)).toEqual([
    "undefined 1",
    "undefined 2",
    "NEG 1",
    "NEG 2",
  ]);
  expect(() => UPat.any()).toThrow("at least one");
});

test("a pattern in place of each(pattern) is refused", () => {
  expect(() => UPat.op("VECTOR", { rest: c })).toThrow("write rest: each(pattern)");
});
