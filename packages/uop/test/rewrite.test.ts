import { dtypes } from "@weft/dtype";
import {
  fold,
  graphRewrite,
  graphRewriteMap,
  PatternMatcher,
  print,
  RewriteError,
  range,
  rule,
  UOp,
  UPat,
  verify,
} from "@weft/uop";
import { interning, rewriter } from "@weft/uop/internal";
import { describe, expect, test } from "vitest";
import { chain, diamond, repeat, x, y } from "./graphs.js";

const [a, b, c, d] = [UPat.var("a"), UPat.var("b"), UPat.cvar("c"), UPat.cvar("d")];
const addZero = rule("add-zero", a.add(0), ({ a }) => a);
const addTwice = rule("add-twice", a.add(c).add(d), ({ a, c, d }) => a.add(c.value + d.value));

describe.each(["bottom-up", "top-down"])("%s", (direction) => {
  const rewrite = (node, ...rules) => graphRewrite(node, new PatternMatcher(rules), { direction });

  test("reaches a fixed point, within what rules make too", () => {
    const subtract = rule("subtract", a.sub(c), ({ a, c }) => a.add(0).add(-c.value));
    expect(print(rewrite(x.add(2).sub(2).mul(y.add(0)), subtract, addZero, addTwice))).toBe("x * y");
  });

  test("equal nodes are one object, for rules and in the result", () => {
    const copy = () => UOp.variable("x", 0, 7).add(1);
    const identical = rule("identical", a.maximum(b), ({ a, b }) => (a === b ? a : undefined));
    const { src } = rewrite(copy().maximum(copy()).mul(copy()), identical);
    expect(src[0]).toBe(src[1]);
  });

  test("a graph that no rule fits comes back as it is", () => {
    const node = x.mul(y).add(1);
    expect(rewrite(node, addZero)).toBe(node);
  });

  test("the map says what each node became", () => {
    const [inner, twin] = [x.add(1).add(2), x.add(1).add(2)];
    const root = inner.mul(twin.add(0));
    const map = graphRewriteMap(root, new PatternMatcher([addZero, addTwice]), { direction });
    expect([root, inner, twin, x].map((node) => `${map.get(node)}`)).toEqual([
      "(x + 3) * (x + 3)",
      "x + 3",
      "x + 3",
      "x",
    ]);
    expect(map.get(root).src[0]).toBe(map.get(inner));
    expect(root.toposort()).toEqual(expect.arrayContaining([...map.keys()]));
  });

  test("a chain of 100,000 folds up", () => expect(print(rewrite(chain(), addTwice))).toBe("x + 100000"));

  test("a rule may work its way down a long chain", () => {
    const push = rule("push", a.add(c).neg(), ({ a, c }) => a.neg().sub(c));
    const [long, goal] = [repeat(x, 30_000, (n) => n.add(1)), repeat(x.neg(), 30_000, (n) => n.sub(1))];
    expect(rewrite(long.neg(), push).equals(goal)).toBe(true);
  });

  test("each node of a diamond is visited once", () => {
    let visits = 0;
    const count = rule("count", a, () => void visits++);
    rewrite(diamond(), count);
    expect(visits).toBe(122);
  });

  test("a binder keeps a range whose uses become constants", () => {
    const k = range("k", UOp.const(dtypes.index, 1));
    const once = rule("once", UPat.op("RANGE", { src: [1] }), () => UOp.const(dtypes.index, 0));
    const result = rewrite(fold([k], ["sum"], [x.add(k)])[0], once, addZero);
    verify(result);
    expect(result.src[0].src.map(String)).toEqual(["k", "x"]);
  });

  test("rules that undo each other are named", () => {
    const expand = rule("expand", a.add(1).mul(2), ({ a }) => a.mul(2).add(2));
    const factor = rule("factor", a.mul(2).add(2), ({ a }) => a.add(1).mul(2));
    expect(() => rewrite(x.add(1).mul(2).add(0), addZero, expand, factor)).toThrow(
      'no fixed point: "expand" and "factor" undo each other on (x + 1) * 2',
    );
  });

  test.each([
    rule("count-up", c, ({ c }) => UOp.const(c.dtype, c.value + 1)),
    rule("wrap", UPat.op("VARIABLE", { name: "v" }), ({ v }) => v.mul(1)),
    rule("grow", a.neg(), ({ a }) => a.abs().neg()),
  ])("$name never stops, and is named", (endless) => {
    const error = expect.objectContaining({ constructor: RewriteError, rules: [endless.name] });
    expect(() => rewrite(x.neg().add(1), endless)).toThrow(error);
  });
});

test("the direction decides which rule sees a node first", () => {
  const matcher = new PatternMatcher([addZero, rule("outer", a.add(0).neg(), () => y)]);
  expect(print(graphRewrite(x.add(0).neg(), matcher))).toBe("-x");
  expect(print(graphRewrite(x.add(0).neg(), matcher, { direction: "top-down" }))).toBe("y");
});

test("a rewriter passes its context, and remembers from call to call", () => {
  const seen = [];
  const rewrite = rewriter(new PatternMatcher([rule("log", a.neg(), ({ a }, log) => void log.push(`${a}`))]), seen);
  interning(() => expect(rewrite(x.neg().add(y.neg())).src[0]).toBe(rewrite(x.neg())));
  expect(seen).toEqual(["x", "y"]);
});

test("bad input is refused", () => {
  expect(() => graphRewrite(1, new PatternMatcher([]))).toThrow("expected a UOp");
  expect(() => graphRewrite(x, [addZero])).toThrow("must be a PatternMatcher");
  expect(() => graphRewrite(x, new PatternMatcher([]), { direction: "up" })).toThrow("but is up");
});
